/* Rewrites of a working graph. A rule looks at one node and at the producers of its inputs, and
 * either declines or emits an equivalent. The driver owns the order, the repetition and the removal
 * of what is left unused. */
#ifndef OL_PASSES_REWRITE_H
#define OL_PASSES_REWRITE_H

#include "graph/builder.h"

typedef enum {
  OL_STAGE_SIMPLIFY, /* emits only nodes that have gradient rules */
  OL_STAGE_FUSE,
  OL_STAGE_FINISH,
  OL_STAGE_CHAIN /* joins what no other rule wanted */
} ol_rule_stage;

typedef struct {
  const char *name;    /* by which users switch it off; related rules share one */
  ol_rule_stage stage; /* the first in which it runs */
  const ol_op *op;     /* of the node that it looks at; NULL for any */

  /* Returns the replacement of the node's first output, or NULL, having emitted nothing. It
   * replaces any other outputs itself. */
  ol_value *(*apply)(ol_builder *b, const ol_node *node);
} ol_rule;

/* A set of rewrites, by their indices for ol_rewrite_name. */
typedef uint64_t ol_rewrites;

/* NULL past the last. */
const char *ol_rewrite_name(size_t index);

/* The one of that name, or with "all", every one. Empty if there is none. */
ol_rewrites ol_rewrites_named(const char *name);

/* Runs each stage up to `last` until nothing changes. Errors go to the builder. */
void ol_rewrite(ol_builder *b, ol_rule_stage last, ol_rewrites disabled);

/* For rules. */

/* Moves the readers of `old` to `replacement`, which must be defined before them. */
void ol_replace(ol_value *old, ol_value *replacement);

/* The node that computes `value` if it is an `op`, and otherwise NULL. `value` may be NULL. */
const ol_node *ol_producer_if(const ol_value *value, const ol_op *op);

/* The same, if the caller's node is the value's only reader. */
const ol_node *ol_sole_producer_if(const ol_value *value, const ol_op *op);

/* A copy of the node's inputs that a rule can change. NULL if the builder has failed. */
ol_value **ol_copy_inputs(ol_builder *b, const ol_node *node);

#endif
