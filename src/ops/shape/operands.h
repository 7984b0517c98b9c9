/* Reading the short lists of integers that decide shapes: dimensions, axes, bounds and pads. */
#ifndef OL_OPS_SHAPE_OPERANDS_H
#define OL_OPS_SHAPE_OPERANDS_H

#include "ops/common.h"

typedef struct {
  int count;  /* OL_UNKNOWN if even that is unknown */
  bool known; /* whether `items` are set */
  int64_t items[2 * OL_MAX_RANK];
} ol_list_operand;

/* The inputs of a node from some place on, which `infer` and `bind` see alike. */
typedef struct {
  const ol_type *const *types;
  const void *const *values;
} ol_operands;

#define OL_OPERANDS(context, first) \
  ((ol_operands){(context)->in + (first), (context)->values + (first)})

/* Reads a vector of at most `limit` integers. A scalar counts as one, and an input that is left out
 * as none. */
ol_status ol_read_list(ol_operands operands, size_t index, const char *name, int limit,
                       ol_list_operand *list);

/* Counts the known `axes` from the front, and fails if one is out of range or repeats. `set` gets a
 * bit for each. */
ol_status ol_resolve_axes(ol_list_operand *axes, int rank, uint64_t *set);

/* The list 0, 1, ..., count - 1. `count` may be OL_UNKNOWN. */
ol_list_operand ol_first_axes(int count);

/* Of two dimensions that must be equal, the one that says more. */
static inline int64_t ol_dims_merge(int64_t a, int64_t b) {
  return a == OL_UNKNOWN || ol_known(b) ? b : a;
}

/* For old opsets, which hold in attributes what is now an input: the list `name` of the node as a
 * constant, or NULL if it has none. */
ol_value *ol_attr_as_input(ol_builder *b, const ol_node *node, const char *name);

#endif
