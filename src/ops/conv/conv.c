#include "ops/conv/conv.h"

#include <inttypes.h>

#include "ops/common.h"
#include "ops/offer.h"
#include "ops/shape/transpose.h"

void ol_conv_parse(ol_attr_reader *reader, void *params) {
  ol_conv_params *p = params;
  p->window = ol_attr_window(reader);
  p->groups = ol_attr_int(reader, "group", 1);
  if (p->groups < 1) ol_attr_reject(reader, "attribute 'group' must be at least 1");
}

static ol_perm depthwise_perm(int rank) {
  ol_perm perm = {.rank = rank};
  for (int i = 0; i < rank; i++) perm.axes[i] = i + 2 < rank ? i + 2 : rank - 1 - i;
  return perm;
}

ol_value *ol_conv_weights(ol_builder *b, ol_value *weights, int64_t groups, bool *depthwise) {
  const ol_type *w = &weights->type;
  *depthwise = w->dtype != ORLOP_FLOAT64 && groups > 1 && w->dims[0] == groups && w->dims[1] == 1;
  if (!*depthwise) return ol_channels_last(b, weights, w->rank);
  return ol_transpose(b, weights, depthwise_perm(w->rank).axes, w->rank);
}

ol_value *ol_conv_weights_as_written(ol_builder *b, ol_value *weights, bool depthwise) {
  if (!ol_need_rank(b, weights)) return &b->placeholder;
  int rank = weights->type.rank;
  if (!depthwise) return ol_channels_first(b, weights, rank);
  ol_perm perm = depthwise_perm(rank);
  return ol_transpose(b, weights, ol_perm_inverse(&perm).axes, rank);
}

bool ol_check_conv_ranks(ol_builder *b, const ol_value *x, const ol_value *weights) {
  if (!ol_need_rank(b, weights)) return false;
  const ol_type *w = &weights->type;
  ol_builder_fail(b, ol_check_image_rank(w->rank));
  if (x->type.rank >= 0 && x->type.rank != w->rank) {
    ol_builder_fail(b, OL_BAD_INPUT("the input is %s, but the weights are %s",
                                    ol_describe(&x->type).text, ol_describe(w).text));
  }
  return !b->status;
}

bool ol_lower_conv(ol_builder *b, const ol_node *node, ol_value *x, ol_value *weights,
                   ol_lowered_conv *conv) {
  const ol_conv_params *p = node->params;
  if (!ol_check_conv_ranks(b, x, weights)) return false;
  conv->op = x->type.dtype == ORLOP_FLOAT64 ? &ol_op_convolve_float64 : &ol_op_convolve;
  conv->in[OL_DATA] = ol_channels_last(b, x, weights->type.rank);
  conv->in[OL_WEIGHTS] = ol_conv_weights(b, weights, p->groups, &conv->depthwise);
  conv->attrs = ol_window_attrs(
      b, node, OL_ATTRS(OL_INT("group", p->groups), OL_INT("depthwise", conv->depthwise)));
  return !b->status;
}

static void conv_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *bias = node->in[2];
  const ol_type *w = &node->in[1]->type;
  ol_lowered_conv conv;
  if (!ol_lower_conv(b, node, node->in[0], node->in[1], &conv)) return;
  if (bias) ol_builder_fail(b, ol_check_vector("B", &bias->type, w->dims[0]));
  ol_value *y = ol_emit(b, conv.op, (ol_values){conv.in, OL_COUNT(conv.in)}, conv.attrs);
  out[0] = ol_channels_first(b, bias ? ol_add(b, y, bias) : y, w->rank);
}

const ol_op ol_op_conv = {
    .name = "Conv",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT},
                        {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(ol_conv_params),
    .parse = ol_conv_parse,
    .expand = conv_expand,
};

static void convolve_parse(ol_attr_reader *reader, void *params) {
  ol_conv_params *p = params;
  ol_conv_parse(reader, params);
  p->epilogue = ol_attr_epilogue(reader);
  p->depthwise = ol_attr_bool(reader, "depthwise", false);
  p->allows_winograd = ol_attr_bool(reader, "winograd", false);
}

static ol_status resolve(const ol_conv_params *p, const ol_type *x, const ol_type *weights,
                         ol_conv_shape *shape, ol_type *output) {
  int last = x->rank - 1;
  int64_t channels = x->dims[last];
  int64_t filters = p->depthwise ? p->groups : weights->dims[0];
  int64_t group_channels = p->depthwise ? 1 : weights->dims[last];
  if (ol_known(channels) && ol_known(group_channels) &&
      (channels % p->groups || channels / p->groups != group_channels)) {
    return OL_BAD_INPUT("the input has %" PRId64 " channels, but the weights take %" PRId64
                        " in each of %" PRId64 " groups",
                        channels, group_channels, p->groups);
  }
  if (ol_known(filters) && filters % p->groups) {
    return OL_BAD_INPUT("%" PRId64 " filters do not divide into %" PRId64 " groups", filters,
                        p->groups);
  }
  OL_TRY(ol_resolve_window(&p->window, x, weights->dims + !p->depthwise, &shape->window, output));
  output->dims[last] = filters;
  shape->groups = (size_t)p->groups;
  shape->filters = (size_t)filters;
  return NULL;
}

static void offer_conv(ol_bind *c, ol_command_kind pass, const ol_conv_shape *shape) {
  const ol_conv_params *p = c->params;
  if (pass == OL_DO_CONV && c->in[OL_UNPACKED]) return;
  ol_command command = {pass,
                        {OL_WRITES(0), OL_READS(0), OL_READS(1)},
                        .window = {shape->window, shape->groups, shape->filters, p->depthwise}};
  ol_offer_with_epilogue(c, &command);
}

ol_status ol_bind_conv(ol_bind *c, ol_command_kind pass, const ol_conv_shape *shape) {
  const ol_conv_params *p = c->params;
  size_t depth = ol_window_taps(&shape->window) * (shape->window.channels / shape->groups);
  c->multiplications = (double)(ol_window_pixels(&shape->window) * shape->filters) * (double)depth;
  if (c->offer) offer_conv(c, pass, shape);
  const ol_conv_method *method = p->depthwise ? &ol_conv_depthwise : &ol_conv_by_gemm;
  if (c->in[0]->dtype == ORLOP_FLOAT64) method = &ol_conv_float64;
  if (pass == OL_DO_CONV) return method->forward(c, shape);
  return pass == OL_DO_CONV_INPUT_GRAD ? method->input_grad(c, shape)
                                       : method->weight_grad(c, shape);
}

static ol_status convolve_infer(ol_infer *c) {
  ol_conv_shape shape;
  return resolve(c->params, c->in[OL_DATA], ol_weights_type(c->in), &shape, &c->out[0]);
}

static ol_status convolve_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[OL_DATA], ol_weights_type(c->in), &shape, &output));
  return ol_bind_conv(c, OL_DO_CONV, &shape);
}

static void convolve_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[OL_DATA];
  ol_value *weights = g->in[OL_WEIGHTS];
  ol_value *dy = g->d_out[0];
  g->d_in[OL_WEIGHTS] =
      ol_emit(b, &ol_op_convolve_weight_grad, OL_IN(dy, x, weights), g->node->attrs);
  const ol_op *input_grad = g->node->op == &ol_op_convolve ? &ol_op_convolve_input_grad
                                                           : &ol_op_convolve_input_grad_float64;
  g->d_in[OL_DATA] = ol_emit(b, input_grad, OL_IN(dy, weights, x), g->node->attrs);
}

const ol_op ol_op_convolve = {
    .name = "Convolve",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"weights", OL_LIKE(0)},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .infer = convolve_infer,
    .bind = convolve_bind,
    .grad = convolve_grad,
};

const ol_op ol_op_convolve_float64 = {
    .name = "ConvolveFloat64",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_BIT(ORLOP_FLOAT64)}, {"weights", OL_LIKE(0)},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .infer = convolve_infer,
    .bind = convolve_bind,
    .grad = convolve_grad,
};

/* Each gradient has the shape of its third input. */
static ol_status gradient_infer(ol_infer *c) {
  c->out[0] = *c->in[2];
  return NULL;
}

static ol_status input_grad_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[2], c->in[1], &shape, &output));
  OL_TRY(ol_check_same_shape(c->in[0], &output));
  return ol_bind_conv(c, OL_DO_CONV_INPUT_GRAD, &shape);
}

const ol_op ol_op_convolve_input_grad = {
    .name = "ConvolveInputGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"weights", OL_LIKE(0)},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .infer = gradient_infer,
    .bind = input_grad_bind,
};

const ol_op ol_op_convolve_input_grad_float64 = {
    .name = "ConvolveInputGradFloat64",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_BIT(ORLOP_FLOAT64)}, {"weights", OL_LIKE(0)},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .infer = gradient_infer,
    .bind = input_grad_bind,
};

static ol_status weight_grad_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[1], c->in[2], &shape, &output));
  OL_TRY(ol_check_same_shape(c->in[0], &output));
  return ol_bind_conv(c, OL_DO_CONV_WEIGHT_GRAD, &shape);
}

const ol_op ol_op_convolve_weight_grad = {
    .name = "ConvolveWeightGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"x", OL_LIKE(0)},
                        {"weights", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .infer = gradient_infer,
    .bind = weight_grad_bind,
};
