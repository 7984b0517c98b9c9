/* What many operators' files share. */
#ifndef OL_OPS_COMMON_H
#define OL_OPS_COMMON_H

#include "ops/formulas.h"
#include "ops/ops.h"

/* An error about the shapes or elements that a node was given. */
#define OL_BAD_INPUT(...) ol_error(ORLOP_INVALID_ARGUMENT, __VA_ARGS__)

/* For a record that takes half floats as they are, and not as float32 between Casts. */
#define OL_FLOAT_OR_HALF_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES)

/* Checks that `axis` lies in [-rank, rank), and counts it from the front. */
ol_status ol_resolve_axis(int64_t axis, int rank, int *resolved);

/* For expansions and gradient rules. If the rank of `value` is unknown, the builder fails. */
bool ol_need_rank(ol_builder *b, const ol_value *value);

/* ol_resolve_axis for them, likewise. */
bool ol_need_axis(ol_builder *b, const ol_value *value, int64_t axis, int *resolved);

/* The builder fails if the node has only one of these two optional inputs. */
void ol_need_together(ol_builder *b, const ol_node *node, size_t first, size_t second);

/* An `infer` that gives the first output the first input's shape. */
ol_status ol_infer_same_shape(ol_infer *c);

/* A `types` for outputs of which nothing is known before a run. */
ol_status ol_types_unknown(ol_infer *c);

/* A `bind` for an operator that only gives its first input another shape. */
ol_status ol_bind_alias(ol_bind *c);

/* A `grad` for an operator that passes its first input on unchanged. */
void ol_pass_gradient(ol_builder *b, ol_grad *g);

/* Fails unless two shapes may be equal. */
ol_status ol_check_same_shape(const ol_type *a, const ol_type *b);

/* Fails unless `type` is NULL or may be a vector of `length` elements. */
ol_status ol_check_vector(const char *name, const ol_type *type, int64_t length);

/* Fails if `rank` is more than a type can hold. */
ol_status ol_check_rank(int rank);

/* Fails unless `type` is NULL or may have exactly one element. */
ol_status ol_check_single(const char *name, const ol_type *type);

/* A `types` that gives the first output the shape of the second input. */
ol_status ol_types_like_second(ol_infer *c);

#endif
