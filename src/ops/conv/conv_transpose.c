/* ConvTranspose is the gradient of a convolution's input, and its own gradients are that
 * convolution's other two passes. It expands into the channels-last Deconvolve, whose weights are
 * laid out as that convolution's. */
#include <inttypes.h>

#include "ops/common.h"
#include "ops/conv/conv.h"

/* Each phase of the strides has a plan of its own, which is far larger than a pixel. */
#define MOST_PHASES 65536

void ol_conv_transpose_parse(ol_attr_reader *reader, void *params) {
  ol_conv_transpose_params *p = params;
  ol_conv_parse(reader, &p->conv);
  p->output_padding = ol_attr_sizes(reader, "output_padding", 0);
  p->output_shape = ol_attr_ints(reader, "output_shape");
}

bool ol_lower_conv_transpose(ol_builder *b, const ol_node *node, ol_value *x, ol_value *weights,
                             ol_lowered_conv *conv) {
  const ol_conv_transpose_params *p = node->params;
  if (!ol_check_conv_ranks(b, x, weights)) return false;
  conv->op = x->type.dtype == ORLOP_FLOAT64 ? &ol_op_deconvolve_float64 : &ol_op_deconvolve;
  conv->in[OL_WEIGHTS] = ol_conv_weights(b, weights, p->conv.groups, &conv->depthwise);
  conv->in[OL_DATA] = ol_channels_last(b, x, weights->type.rank);
  conv->attrs = ol_window_attrs(
      b, node,
      OL_ATTRS(OL_INT("group", p->conv.groups), OL_INT("depthwise", conv->depthwise),
               OL_INTS("output_padding", p->output_padding.items, p->output_padding.count),
               OL_INTS("output_shape", p->output_shape.items, p->output_shape.count)));
  return !b->status;
}

static void conv_transpose_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *bias = node->in[2];
  int rank = node->in[1]->type.rank;
  ol_lowered_conv conv;
  if (!ol_lower_conv_transpose(b, node, node->in[0], node->in[1], &conv)) return;
  ol_value *y = ol_emit(b, conv.op, (ol_values){conv.in, OL_COUNT(conv.in)}, conv.attrs);
  if (b->status) return;
  if (bias) {
    int64_t channels = y->type.rank > 0 ? y->type.dims[rank - 1] : OL_UNKNOWN;
    ol_builder_fail(b, ol_check_vector("B", &bias->type, channels));
    y = ol_add(b, y, bias);
  }
  out[0] = ol_channels_first(b, y, rank);
}

const ol_op ol_op_conv_transpose = {
    .name = "ConvTranspose",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT},
                        {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = ol_conv_transpose_parse,
    .expand = conv_transpose_expand,
};

static void deconvolve_parse(ol_attr_reader *reader, void *params) {
  ol_conv_transpose_params *p = params;
  ol_conv_transpose_parse(reader, params);
  p->conv.epilogue = ol_attr_epilogue(reader);
  p->conv.depthwise = ol_attr_bool(reader, "depthwise", false);
}

/* The axis is the convolution's, so its `input` is the result that is sized here. */
static ol_status size_axis(const ol_conv_transpose_params *p, size_t index, size_t spatial,
                           ol_window_axis *axis) {
  ol_auto_pad mode = p->conv.window.auto_pad;
  int64_t strided;
  OL_TRY(ol_check_kernel_side(axis->kernel));
  if (!OL_CHECKED_MUL(axis->output, axis->stride, &strided) || strided > OL_MAX_ELEMENTS) {
    return OL_BAD_INPUT("the result is too large");
  }
  int64_t unpadded = strided - axis->stride + (axis->kernel - 1) * axis->dilation + 1;
  if (p->output_padding.count) unpadded += p->output_padding.items[index];
  if (mode == OL_PAD_VALID) axis->pad = axis->end_pad = 0;

  /* 'output_shape' may start with the batch and the channels. */
  const ol_int_list *shape = &p->output_shape;
  if (shape->count || mode == OL_PAD_SAME_UPPER || mode == OL_PAD_SAME_LOWER) {
    axis->input = shape->count ? shape->items[shape->count - spatial + index] : strided;
    int64_t padding = OL_MAX(unpadded - OL_MAX(axis->input, 0), 0);
    axis->pad = (mode == OL_PAD_SAME_UPPER ? padding : padding + 1) / 2;
    axis->end_pad = padding - axis->pad;
  } else {
    axis->input = unpadded - axis->pad - axis->end_pad;
  }
  if (axis->input > 0 && axis->input <= OL_MAX_ELEMENTS && axis->output > 0) return NULL;
  return OL_BAD_INPUT("a side of %" PRId64 " would become %" PRId64, axis->output, axis->input);
}

static ol_status count_channels(const ol_conv_params *p, const ol_type *x, const ol_type *weights,
                                int64_t *channels) {
  int last = x->rank - 1;
  int64_t filters = p->depthwise ? p->groups : weights->dims[0];
  int64_t group_channels = p->depthwise ? 1 : weights->dims[last];
  *channels = OL_UNKNOWN;
  if (ol_dims_differ(x->dims[last], filters) || (ol_known(filters) && filters % p->groups)) {
    return OL_BAD_INPUT("the input has %" PRId64 " channels, but the weights take %" PRId64
                        " in %" PRId64 " groups",
                        x->dims[last], filters, p->groups);
  }
  if (ol_known(group_channels) && !OL_CHECKED_MUL(group_channels, p->groups, channels)) {
    return OL_BAD_INPUT("the result is too large");
  }
  return NULL;
}

/* `shape` is the convolution that leads from `output` back to `x`. */
static ol_status resolve(const ol_conv_transpose_params *p, const ol_type *x,
                         const ol_type *weights, ol_conv_shape *shape, ol_type *output) {
  size_t spatial = (size_t)x->rank - 2;
  ol_window *window = &shape->window;
  *output = *x;
  OL_TRY(ol_describe_window(&p->conv.window, x, weights->dims + !p->conv.depthwise, window));
  OL_TRY(ol_check_attr_length("output_padding", p->output_padding, spatial));
  if (p->output_shape.count != spatial + 2) {
    OL_TRY(ol_check_attr_length("output_shape", p->output_shape, spatial));
  }
  OL_TRY(count_channels(&p->conv, x, weights, &output->dims[x->rank - 1]));
  shape->groups = (size_t)p->conv.groups;
  shape->filters = window->channels;
  window->channels = (size_t)output->dims[x->rank - 1];
  for (size_t i = 0; i < spatial; i++) {
    ol_window_axis *axis = &window->axes[OL_WINDOW_AXES - spatial + i];
    axis->output = axis->input;
    axis->input = OL_UNKNOWN;
    if (ol_known(axis->output) && ol_known(axis->kernel)) OL_TRY(size_axis(p, i, spatial, axis));
    output->dims[1 + i] = axis->input;
  }
  return ol_finish_window(window, ol_type_concrete(output));
}

static ol_status deconvolve_infer(ol_infer *c) {
  ol_conv_shape shape;
  return resolve(c->params, c->in[OL_DATA], c->in[OL_WEIGHTS], &shape, &c->out[0]);
}

static ol_status deconvolve_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[OL_DATA], c->in[OL_WEIGHTS], &shape, &output));
  if (ol_window_phase_count(&shape.window) > MOST_PHASES) {
    return ol_error(ORLOP_UNSUPPORTED, "the strides multiply to more than %d", MOST_PHASES);
  }
  return ol_bind_conv(c, OL_DO_CONV_INPUT_GRAD, &shape);
}

static void deconvolve_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[OL_DATA];
  ol_value *weights = g->in[OL_WEIGHTS];
  ol_value *dy = g->d_out[0];
  g->d_in[OL_WEIGHTS] =
      ol_emit(b, &ol_op_deconvolve_weight_grad, OL_IN(x, dy, weights), g->node->attrs);
  const ol_op *input_grad = g->node->op == &ol_op_deconvolve ? &ol_op_deconvolve_input_grad
                                                             : &ol_op_deconvolve_input_grad_float64;
  g->d_in[OL_DATA] = ol_emit(b, input_grad, OL_IN(dy, weights, NULL, x), g->node->attrs);
}

const ol_op ol_op_deconvolve = {
    .name = "Deconvolve",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"weights", OL_LIKE(0)}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = deconvolve_parse,
    .infer = deconvolve_infer,
    .bind = deconvolve_bind,
    .grad = deconvolve_grad,
};

const ol_op ol_op_deconvolve_float64 = {
    .name = "DeconvolveFloat64",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_BIT(ORLOP_FLOAT64)}, {"weights", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = deconvolve_parse,
    .infer = deconvolve_infer,
    .bind = deconvolve_bind,
    .grad = deconvolve_grad,
};

enum { FORWARD_X = OL_UNPACKED + 1 };

static ol_status input_grad_infer(ol_infer *c) {
  c->out[0] = *c->in[FORWARD_X];
  return NULL;
}

static ol_status input_grad_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[FORWARD_X], c->in[OL_WEIGHTS], &shape, &output));
  OL_TRY(ol_check_same_shape(c->in[0], &output));
  return ol_bind_conv(c, OL_DO_CONV, &shape);
}

const ol_op ol_op_deconvolve_input_grad = {
    .name = "DeconvolveInputGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"weights", OL_LIKE(0)},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = deconvolve_parse,
    .infer = input_grad_infer,
    .bind = input_grad_bind,
};

const ol_op ol_op_deconvolve_input_grad_float64 = {
    .name = "DeconvolveInputGradFloat64",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_BIT(ORLOP_FLOAT64)}, {"weights", OL_LIKE(0)},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = deconvolve_parse,
    .infer = input_grad_infer,
    .bind = input_grad_bind,
};

static ol_status weight_grad_infer(ol_infer *c) {
  c->out[0] = *c->in[2];
  return NULL;
}

static ol_status weight_grad_bind(ol_bind *c) {
  ol_conv_shape shape;
  ol_type output;
  OL_TRY(resolve(c->params, c->in[0], c->in[2], &shape, &output));
  OL_TRY(ol_check_same_shape(c->in[1], &output));
  return ol_bind_conv(c, OL_DO_CONV_WEIGHT_GRAD, &shape);
}

const ol_op ol_op_deconvolve_weight_grad = {
    .name = "DeconvolveWeightGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"dy", OL_LIKE(0)},
                        {"weights", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_conv_transpose_params),
    .parse = deconvolve_parse,
    .infer = weight_grad_infer,
    .bind = weight_grad_bind,
};
