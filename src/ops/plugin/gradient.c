/* The gradient of a user's operator. Unlike other rules it is given the very types that the forward
 * node had, since the operator may know no others. */
#include <string.h>

#include "ops/formulas.h"
#include "ops/gradients.h"
#include "ops/plugin/hooks.h"

static orlop_dtype gradient_dtype(orlop_dtype dtype) {
  return ol_dtype_in(dtype, OL_HALF_TYPES) ? dtype : ol_gradient_dtype(dtype);
}

/* Zeros for a float output that leads nowhere, so that the operator need not ask. */
static ol_value *output_gradient(ol_builder *b, ol_value *output, ol_value *gradient) {
  if (!output) return NULL;
  orlop_dtype dtype = output->type.dtype;
  if (!gradient && ol_dtype_in(dtype, OL_DIFFERENTIABLE_TYPES)) {
    gradient = ol_zero_gradient(b, output);
  }
  return gradient ? ol_cast(b, gradient, gradient_dtype(dtype)) : NULL;
}

void ol_user_grad(ol_builder *b, ol_grad *g) {
  const ol_node *node = g->node;
  size_t count = node->input_count + 2 * node->output_count;
  ol_value **in = ol_builder_alloc(b, count, sizeof(ol_value *));
  if (!in) return;
  ol_value **out = in + node->input_count, **d_out = out + node->output_count;
  for (size_t i = 0; i < node->input_count; i++) in[i] = node->in[i];
  for (size_t i = 0; i < node->output_count; i++) {
    out[i] = node->out[i];
    d_out[i] = output_gradient(b, node->out[i], g->d_out[i]);
  }
  ol_emit_input_gradients(b, g, ol_user_record_of(node)->gradient, (ol_values){in, count});
  for (size_t i = 0; i < node->input_count; i++) {
    if (g->wanted[i]) g->d_in[i] = ol_cast(b, g->d_in[i], ol_gradient_dtype(in[i]->type.dtype));
  }
}

ol_status ol_user_infer_gradient(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) {
    c->out[i] = (ol_type){ORLOP_UNDEFINED};
    if (!c->node->out[i]) continue;
    c->out[i] = *c->in[i];
    c->out[i].dtype = gradient_dtype(c->in[i]->dtype);
  }
  return NULL;
}

ol_status ol_user_compute_gradient(const ol_run *r) {
  const ol_user_args *a = r->args;
  size_t inputs = a->node->output_count;
  size_t outputs = (a->node->input_count - inputs) / 2;
  for (size_t i = 0; i < inputs; i++) {
    const ol_type *type = &a->types[a->node->input_count + i];
    if (type->dtype && ol_type_size(type)) memset(r->out[i], 0, ol_type_size(type));
  }
  orlop_operand *operands = ol_user_operands(r);
  orlop_call call = {.inputs = operands,
                     .input_count = inputs,
                     .outputs = operands + inputs,
                     .output_count = outputs,
                     .output_gradients = operands + inputs + outputs,
                     .input_gradients = operands + inputs + 2 * outputs};
  ol_status status = ol_user_call(ol_user_record_of(a->node)->definition->gradient, a->node, call);
  return OL_ANNOTATE(status, "its gradient");
}
