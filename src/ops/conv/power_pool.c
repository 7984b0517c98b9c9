/* LpPool, GlobalLpPool and LRN, which are sums of powers over a window. */
#include "ops/common.h"
#include "ops/conv/pool.h"
#include "ops/shape/regroup.h"

typedef struct {
  ol_window_params window;
  double order;
} lp_params;

static ol_value *power(ol_builder *b, ol_value *x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == 2) return ol_mul(b, x, x);
  if (exponent == 0.5) return ol_unary(b, &ol_op_sqrt, x);
  if (exponent == 0.75) { /* LRN's usual one */
    ol_value *root = ol_unary(b, &ol_op_sqrt, x);
    return ol_mul(b, root, ol_unary(b, &ol_op_sqrt, root));
  }
  return ol_binary(b, &ol_op_pow, x, ol_scalar(b, x->type.dtype, exponent));
}

static void lp_parse(ol_attr_reader *reader, void *params) {
  lp_params *p = params;
  p->window = ol_attr_window(reader);
  p->order =
      reader->opset < 2 ? ol_attr_float(reader, "p", 2) : (double)ol_attr_int(reader, "p", 2);
  if (!(p->order > 0)) ol_attr_reject(reader, "attribute 'p' must be positive");
}

static void flat_at_zero_grad(ol_builder *b, ol_grad *g) {
  ol_value *zero = ol_scalar(b, g->in[0]->type.dtype, 0);
  ol_value *is_zero = ol_binary(b, &ol_op_equal, g->in[0], zero);
  g->d_in[0] = ol_where(b, is_zero, zero, g->d_out[0]);
}

/* The identity, but for letting no gradient reach a zero. */
const ol_op ol_op_flat_at_zero = {
    .name = "FlatAtZero",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}),
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .infer = ol_infer_same_shape,
    .bind = ol_bind_alias,
    .grad = flat_at_zero_grad,
};

/* A root is infinitely steep at zero, and windows of zeros are common after a Relu. Their norm gets
 * the gradient 0, and not NaN. */
static ol_value *norm_power(ol_builder *b, ol_value *x, double exponent) {
  return power(b, exponent < 1 ? ol_unary(b, &ol_op_flat_at_zero, x) : x, exponent);
}

static ol_value *magnitude_powers(ol_builder *b, ol_value *x, double order) {
  return norm_power(b, order == 2 ? x : ol_unary(b, &ol_op_abs, x), order);
}

static void lp_pool_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const lp_params *p = node->params;
  ol_value *x = node->in[0];
  int rank = ol_pooled_rank(b, &p->window, x);
  if (b->status) return;
  ol_value *powers = magnitude_powers(b, ol_channels_last(b, x, rank), p->order);
  ol_attrs attrs = ol_window_attrs(
      b, node, OL_ATTRS(OL_INT("kind", OL_POOL_SUM), OL_INT("ceil_mode", p->window.ceil_mode)));
  out[0] = ol_channels_first(b, norm_power(b, ol_emit_pool(b, powers, attrs), 1 / p->order), rank);
}

static void global_lp_pool_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const lp_params *p = node->params;
  ol_value *powers = magnitude_powers(b, node->in[0], p->order);
  ol_value *sums = ol_reduce_image(b, &ol_op_reduce_sum, powers);
  out[0] = norm_power(b, sums, 1 / p->order);
}

const ol_op ol_op_lp_pool = {
    .name = "LpPool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(lp_params),
    .parse = lp_parse,
    .expand = lp_pool_expand,
};

const ol_op ol_op_global_lp_pool = {
    .name = "GlobalLpPool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(lp_params),
    .parse = lp_parse,
    .expand = global_lp_pool_expand,
};

typedef struct {
  float alpha, beta, bias;
  int64_t size;
} lrn_params;

static void lrn_parse(ol_attr_reader *reader, void *params) {
  lrn_params *p = params;
  p->alpha = ol_attr_float(reader, "alpha", 1e-4f);
  p->beta = ol_attr_float(reader, "beta", 0.75f);
  p->bias = ol_attr_float(reader, "bias", 1);
  p->size = ol_attr_int(reader, "size", 0);
  if (p->size < 1 || p->size > OL_LARGEST_WINDOW_SIZE) {
    ol_attr_reject(reader, "attribute 'size' is missing or out of range");
  }
}

/* To the pooling kernel, the channels are a line and the pixels are its channels. */
static void lrn_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const lrn_params *p = node->params;
  ol_value *x = node->in[0];
  int channel_axis;
  if (!ol_need_axis(b, x, 1, &channel_axis)) return;
  ol_value *lines = ol_regroup(b, x, 2, x->type.rank, OL_DIMS(-1));
  int64_t pads[] = {(p->size - 1) / 2, p->size / 2};
  ol_value *sums = ol_emit_pool(b, power(b, lines, 2),
                                OL_ATTRS(OL_INT("kind", OL_POOL_SUM), OL_INTS("pads", pads, 2),
                                         OL_INTS("kernel_shape", &p->size, 1)));
  ol_value *base = ol_plus(b, ol_times(b, sums, p->alpha / (double)p->size), p->bias);
  out[0] = ol_reshape_like(b, ol_div(b, lines, power(b, base, p->beta)), x);
}

const ol_op ol_op_lrn = {
    .name = "LRN",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(lrn_params),
    .parse = lrn_parse,
    .expand = lrn_expand,
};
