/* Which commands the kernels can do, and how. */
#ifndef OL_GPU_LOWER_COMMANDS_H
#define OL_GPU_LOWER_COMMANDS_H

#include "gpu/lower/lowering.h"
#include "tensor/dtype.h"

/* These two are as `supports` and `prepare` in ol_backend. */
bool ol_can_lower(const ol_command *command);
ol_status ol_lower_commands(ol_context *context, const ol_command *commands, size_t count,
                            ol_routine **routine, size_t *scratch_size);

/* The rest is shared among the files of this folder. */

typedef bool ol_can_lower_fn(const ol_command *c);
typedef void ol_lower_fn(ol_lowering *l, const ol_command *c);

/* map.c */
ol_can_lower_fn ol_can_map;
ol_lower_fn ol_lower_map;

/* The operand as floats: itself, or a copy in the scratch memory. */
bool ol_can_convert(orlop_dtype dtype);
ol_ref ol_as_floats(ol_lowering *l, const ol_command_operand *operand);

/* moves.c */
ol_can_lower_fn ol_can_move;
ol_lower_fn ol_lower_zero, ol_lower_move, ol_lower_copy, ol_lower_gather, ol_lower_gather_grad;

/* reduce.c */
ol_lower_fn ol_lower_reduce;

/* [outer, length, inner] to [outer, inner], divided by `divisor`. */
typedef struct {
  ol_reduce_kind kind;
  size_t outer, length, inner;
  float divisor;
} ol_axis_reduction;

void ol_reduce_one_axis(ol_lowering *l, ol_axis_reduction reduction, ol_ref y, ol_ref x);

/* product.c */
ol_lower_fn ol_lower_product;

void ol_multiply(ol_lowering *l, ol_blas_product product, ol_ref y, ol_ref a, ol_ref b);

/* A library must add to a result that lies over the epilogue's addend, or that would be lost. */
bool ol_overwrites_addend(const ol_command *c);

/* Does what is left of the epilogue after that. */
void ol_finish(ol_lowering *l, const ol_command *c);

/* windows.c */
ol_can_lower_fn ol_can_pool, ol_can_convolve;
ol_lower_fn ol_lower_pool, ol_lower_convolution;

/* norms.c */
ol_lower_fn ol_lower_column_moments, ol_lower_column_norm, ol_lower_column_norm_grad,
    ol_lower_row_norm, ol_lower_row_norm_grad;

/* softmax.c */
ol_lower_fn ol_lower_softmax;

/* dropout.c */
ol_lower_fn ol_lower_dropout_mask;

/* losses.c */
ol_can_lower_fn ol_can_score;
ol_lower_fn ol_lower_cross_entropy, ol_lower_pointwise_loss;

/* updates.c */
ol_lower_fn ol_lower_adam, ol_lower_sgd, ol_lower_blend, ol_lower_sum_of_squares;

#endif
