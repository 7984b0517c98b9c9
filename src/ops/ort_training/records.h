/* What the operators of ONNX Runtime's training graphs share. Those graphs spell their backward
 * pass out, and its nodes expand into what Orlop's own gradient rules emit. */
#ifndef OL_OPS_ORT_TRAINING_RECORDS_H
#define OL_OPS_ORT_TRAINING_RECORDS_H

#include "ops/contrib/contrib.h"
#include "ops/shape/operands.h"

#define OL_ORT_RECORD(op_name) .name = (op_name), .domain = OL_CONTRIB_DOMAIN, .since = 1

#define OL_BACKWARD_REASON "it is part of a backward pass"
#define OL_ORT_BACKWARD_RECORD(op_name) OL_ORT_RECORD(op_name), .no_gradient = OL_BACKWARD_REASON

/* What the gradient rule of `op` gives its first input. The rule must read only `in`, which has a
 * place for each input or is NULL for all absent, the output `y`, and that output's gradient. */
static inline ol_value *ol_apply_gradient_rule(ol_builder *b, const ol_op *op, ol_value *const *in,
                                               ol_value *y, ol_value *dy) {
  ol_value **d_in = ol_builder_alloc(b, op->inputs.count, sizeof(ol_value *));
  if (!in) in = ol_builder_alloc(b, op->inputs.count, sizeof(ol_value *));
  if (!d_in || !in) return &b->placeholder;
  op->grad(b, &(ol_grad){.in = in, .out = &y, .d_out = &dy, .d_in = d_in});
  return d_in[0];
}

#endif
