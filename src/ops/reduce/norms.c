/* Reductions and normalizations that are formulas in sums and means. */
#include "ops/math/elementwise.h"

/* Another reduction with the node's axes and attributes. */
static ol_value *reduce(ol_builder *b, const ol_node *node, const ol_op *op, ol_value *x,
                        ol_attrs changes) {
  ol_value *y;
  ol_emit_like(b, op, node->opset, node, OL_IN(x, node->in[1]), changes, &y);
  return y;
}

static ol_value *sum(ol_builder *b, const ol_node *node, ol_value *x) {
  return reduce(b, node, &ol_op_reduce_sum, x, OL_NO_ATTRS);
}

/* The first input, in float64 if it holds integers. */
static ol_value *real_input(ol_builder *b, const ol_node *node) {
  ol_value *x = node->in[0];
  return ol_dtype_in(x->type.dtype, OL_FLOAT_TYPES) ? x : ol_cast(b, x, ORLOP_FLOAT64);
}

static void l1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = sum(b, node, ol_unary(b, &ol_op_abs, node->in[0]));
}

static void sum_square_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = sum(b, node, ol_mul(b, node->in[0], node->in[0]));
}

static void l2_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = real_input(b, node);
  ol_value *y = ol_unary(b, &ol_op_norm_root, sum(b, node, ol_mul(b, x, x)));
  out[0] = ol_cast(b, y, node->in[0]->type.dtype);
}

static void log_sum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *y = ol_unary(b, &ol_op_log, sum(b, node, real_input(b, node)));
  out[0] = ol_cast(b, y, node->in[0]->type.dtype);
}

/* The largest element is taken out so that nothing overflows, unless it is infinite. */
static void log_sum_exp_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = real_input(b, node);
  ol_value *largest = reduce(b, node, &ol_op_reduce_max, x, OL_ATTRS(OL_INT("keepdims", 1)));
  ol_value *size = ol_unary(b, &ol_op_abs, largest);
  ol_value *finite = ol_binary(b, &ol_op_less, size, ol_number_like(b, x, INFINITY));
  ol_value *shift = ol_where(b, finite, largest, ol_number_like(b, x, 0));
  ol_value *total = sum(b, node, ol_unary(b, &ol_op_exp, ol_sub(b, x, shift)));
  ol_value *y = ol_unary(b, &ol_op_log, total);
  out[0] = ol_cast(b, ol_add(b, y, ol_reshape_like(b, shift, y)), node->in[0]->type.dtype);
}

#define REDUCTION(op_name, expansion)                                                             \
  {                                                                                               \
      .name = (op_name),                                                                          \
      .since = 1,                                                                                 \
      .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES}, {"axes", OL_BIT(ORLOP_INT64), OL_OPTIONAL}), \
      .expand = (expansion),                                                                      \
  }

const ol_op ol_op_reduce_l1 = REDUCTION("ReduceL1", l1_expand);
const ol_op ol_op_reduce_l2 = REDUCTION("ReduceL2", l2_expand);
const ol_op ol_op_reduce_sum_square = REDUCTION("ReduceSumSquare", sum_square_expand);
const ol_op ol_op_reduce_log_sum = REDUCTION("ReduceLogSum", log_sum_expand);
const ol_op ol_op_reduce_log_sum_exp = REDUCTION("ReduceLogSumExp", log_sum_exp_expand);

typedef struct {
  int64_t axis, order;
} lp_params;

static void lp_parse(ol_attr_reader *reader, void *params) {
  lp_params *p = params;
  p->axis = ol_attr_int(reader, "axis", -1);
  p->order = ol_attr_int(reader, "p", 2);
  if (p->order != 1 && p->order != 2) ol_attr_reject(reader, "attribute 'p' must be 1 or 2");
}

static void lp_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const lp_params *p = node->params;
  ol_value *x = node->in[0];
  const ol_op *reduction = p->order == 1 ? &ol_op_reduce_l1 : &ol_op_reduce_sum_square;
  ol_value *total = ol_reduce_axis(b, reduction, x, p->axis);
  ol_value *is_zero = ol_binary(b, &ol_op_equal, total, ol_number_like(b, x, 0));
  total = ol_where(b, is_zero, ol_number_like(b, x, 1), total);
  out[0] = ol_div(b, x, p->order == 1 ? total : ol_unary(b, &ol_op_sqrt, total));
}

const ol_op ol_op_lp_normalization = {
    .name = "LpNormalization",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .params_size = sizeof(lp_params),
    .parse = lp_parse,
    .expand = lp_expand,
};

typedef struct {
  ol_int_list axes;
  float epsilon;
} standardize_params;

static void standardize_parse(ol_attr_reader *reader, void *params) {
  static const int64_t all_but_channels[] = {0, 2, 3};
  standardize_params *p = params;
  p->axes = ol_attr_find(reader->attrs, "axes")
                ? ol_attr_ints(reader, "axes")
                : (ol_int_list){all_but_channels, OL_COUNT(all_but_channels)};
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-9f);
}

static void standardize_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const standardize_params *p = node->params;
  ol_value *x = node->in[0], *axes = ol_int_vector(b, p->axes.items, p->axes.count);
  ol_value *centered = ol_sub(b, x, ol_binary(b, &ol_op_reduce_mean, x, axes));
  ol_value *variance = ol_binary(b, &ol_op_reduce_mean, ol_mul(b, centered, centered), axes);
  out[0] = ol_div(b, centered, ol_plus(b, ol_unary(b, &ol_op_norm_root, variance), p->epsilon));
}

const ol_op ol_op_mean_variance_normalization = {
    .name = "MeanVarianceNormalization",
    .since = 9,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(standardize_params),
    .parse = standardize_parse,
    .expand = standardize_expand,
};
