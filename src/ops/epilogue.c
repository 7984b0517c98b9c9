#include "ops/epilogue.h"

#include "ops/math/clamp.h"

ol_epilogue_params ol_attr_epilogue(ol_attr_reader *reader) {
  ol_epilogue_params params = {.bounds = ol_attr_bounds(reader)};
  params.gate_bounds.min = ol_attr_float(reader, "gate_min", -INFINITY);
  params.gate_bounds.max = ol_attr_float(reader, "gate_max", INFINITY);
  params.activation = (ol_activation)ol_attr_int(reader, "activation", OL_NO_ACTIVATION);
  return params;
}

bool ol_epilogue_is_closed(const ol_node *node) {
  const ol_epilogue_params *params = node->params;
  return ol_bounded(params->bounds) || params->activation != OL_NO_ACTIVATION ||
         node->in[ol_epilogue_input(node, OL_GATE)];
}

bool ol_has_epilogue(const ol_node *node) {
  return node->in[ol_epilogue_input(node, OL_BIAS)] ||
         node->in[ol_epilogue_input(node, OL_ADDEND)] || ol_epilogue_is_closed(node);
}

ol_bound_epilogue ol_bind_epilogue(ol_bind *c) {
  const ol_epilogue_params *params = c->params;
  const ol_unary_kernels *unary = c->kernels->unary;
  ol_unary_fn *const activations[] = {
      [OL_NO_ACTIVATION] = NULL,     [OL_GELU] = unary->gelu, [OL_GELU_TANH] = unary->gelu_tanh,
      [OL_SIGMOID] = unary->sigmoid, [OL_TANH] = unary->tanh, [OL_HARD_SWISH] = unary->hard_swish};
  ol_bound_epilogue bound = {.first_input = c->input_count - OL_EPILOGUE_INPUT_COUNT};
  bound.fixed = (ol_epilogue){.activation = activations[params->activation],
                              .clamps = ol_bounded(params->bounds),
                              .bounds = params->bounds,
                              .gate_bounds = params->gate_bounds};
  c->may_overwrite |= (uint32_t)OL_BIT(bound.first_input + OL_ADDEND);
  return bound;
}

ol_epilogue ol_run_epilogue(const ol_bound_epilogue *bound, const ol_run *r) {
  ol_epilogue epilogue = bound->fixed;
  epilogue.bias = r->in[bound->first_input + OL_BIAS];
  epilogue.addend = r->in[bound->first_input + OL_ADDEND];
  epilogue.gate = r->in[bound->first_input + OL_GATE];
  return epilogue;
}
