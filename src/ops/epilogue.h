/* An operator with OL_HAS_EPILOGUE can do the work of the nodes after it. Its last three inputs are
 * these, its last axis is the one that the bias runs along, and its parameters start with
 * ol_epilogue_params. Gradient rules run before anything is fused, so they can ignore all this. */
#ifndef OL_OPS_EPILOGUE_H
#define OL_OPS_EPILOGUE_H

#include "graph/op.h"
#include "kernels/epilogue.h"

enum { OL_BIAS, OL_ADDEND, OL_GATE, OL_EPILOGUE_INPUT_COUNT };

#define OL_EPILOGUE_INPUTS                                                  \
  {"bias", OL_LIKE(0), OL_OPTIONAL}, {"addend", OL_LIKE(0), OL_OPTIONAL}, { \
    "gate", OL_LIKE(0), OL_OPTIONAL                                         \
  }

/* From the attributes "min", "max", "gate_min", "gate_max" and "activation". */
ol_epilogue_params ol_attr_epilogue(ol_attr_reader *reader);

static inline size_t ol_epilogue_input(const ol_node *node, int which) {
  return node->input_count - OL_EPILOGUE_INPUT_COUNT + (size_t)which;
}

/* Whether the node clamps, activates or gates, after which nothing more can be added. */
bool ol_epilogue_is_closed(const ol_node *node);

/* Whether it does anything at all. */
bool ol_has_epilogue(const ol_node *node);

typedef struct {
  ol_epilogue fixed; /* all but the pointers to tensors */
  size_t first_input;
} ol_bound_epilogue;

/* Also lets the output be written over the addend. */
ol_bound_epilogue ol_bind_epilogue(ol_bind *c);

ol_epilogue ol_run_epilogue(const ol_bound_epilogue *bound, const ol_run *r);

#endif
