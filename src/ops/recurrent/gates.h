/* The functions that a recurrent cell may apply to its gates. */
#ifndef OL_OPS_RECURRENT_GATES_H
#define OL_OPS_RECURRENT_GATES_H

#include "ops/common.h"

typedef struct {
  int kind;
  float alpha, beta;
} ol_gate_function;

/* Reads `count` functions from the attribute "activations", which must be there, with their
 * "activation_alpha" and "activation_beta". */
void ol_attr_gate_functions(ol_attr_reader *reader, size_t count, ol_gate_function *functions);

extern const ol_gate_function ol_gate_sigmoid, ol_gate_tanh;

/* Of `n` float32 or float64 elements. `y` may be `x`. */
void ol_apply_gate_function(const ol_gate_function *function, const ol_kernels *kernels,
                            orlop_dtype dtype, size_t n, const void *x, void *y);

/* Multiplies `gradient` by the function's slope at `x`, where its value is `y`, or by 0 where `x`
 * was beyond `clip`. */
void ol_gate_function_grad(const ol_gate_function *function, float clip, orlop_dtype dtype,
                           size_t n, const void *x, const void *y, void *gradient);

#endif
