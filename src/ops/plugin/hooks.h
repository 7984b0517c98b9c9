/* The hooks that the records of all users' operators share. */
#ifndef OL_OPS_PLUGIN_HOOKS_H
#define OL_OPS_PLUGIN_HOOKS_H

#include "graph/builder.h"

/* A tensor of numbers. */
#define OL_OPERAND_TYPES (OL_TENSOR_TYPES & ~OL_STRING_TYPE)

/* The record of an operator, or of its gradient. A gradient's node reads the inputs, the outputs
 * and the outputs' gradients of the operator's node, and writes the inputs' gradients. */
typedef struct {
  ol_op op;
  const orlop_operator *definition;
  const ol_op *gradient; /* NULL if it has none, or is one */
} ol_user_record;

static inline const ol_user_record *ol_user_record_of(const ol_node *node) {
  return (const ol_user_record *)node->op;
}

typedef struct {
  const orlop_attribute *attributes;
  size_t count;
} ol_user_params;

typedef struct {
  const ol_node *node;
  const ol_type *types; /* of the node's inputs and then its outputs; undefined if left out */
} ol_user_args;

void ol_user_parse(ol_attr_reader *reader, void *params);
ol_status ol_user_infer(ol_infer *c);
ol_status ol_user_bind(ol_bind *c);
ol_status ol_user_compute(const ol_run *r);

void ol_user_grad(ol_builder *b, ol_grad *g);
ol_status ol_user_infer_gradient(ol_infer *c);
ol_status ol_user_compute_gradient(const ol_run *r);

/* For the hooks themselves. */

/* Calls one of the operator's functions, with the node's attributes added to `operands`. */
ol_status ol_user_call(orlop_operator_fn *function, const ol_node *node, orlop_call operands);

/* Describes the inputs and then the outputs of a run, in its scratch. */
orlop_operand *ol_user_operands(const ol_run *r);

#endif
