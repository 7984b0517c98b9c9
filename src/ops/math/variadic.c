/* Sum, Mean, Min and Max, which become chains of nodes with two inputs. */
#include "ops/math/elementwise.h"

static ol_value *chain(ol_builder *b, const ol_op *op, const ol_node *node) {
  ol_value *result = node->in[0];
  for (size_t i = 1; i < node->input_count; i++) result = ol_binary(b, op, result, node->in[i]);
  return result;
}

static void sum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = chain(b, &ol_op_add, node);
}

const ol_op ol_op_sum = {
    .name = "Sum",
    .since = 6,
    .inputs = OL_INPUTS({"data", OL_FLOAT_TYPES, OL_VARIADIC}),
    .expand = sum_expand,
};

static void mean_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *sum = chain(b, &ol_op_add, node);
  out[0] = ol_div(b, sum, ol_number_like(b, sum, (double)node->input_count));
}

const ol_op ol_op_mean = {
    .name = "Mean",
    .since = 6,
    .inputs = OL_INPUTS({"data", OL_FLOAT_TYPES, OL_VARIADIC}),
    .expand = mean_expand,
};

static void extremum_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (node->input_count != 2) out[0] = chain(b, node->op, node);
}

/* Equal inputs share the gradient. */
static void extremum_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0];
  ol_value *tied = ol_binary(b, &ol_op_equal, g->in[0], g->in[1]);
  ol_value *share = ol_where(b, tied, ol_times(b, dy, 0.5), dy);
  for (size_t i = 0; i < 2; i++) {
    ol_value *chosen = ol_binary(b, &ol_op_equal, g->in[i], g->out[0]);
    g->d_in[i] = ol_where(b, chosen, share, ol_number_like(b, dy, 0));
  }
}

OL_BINARY_LOOP(min_f64, double, double, a < b || isnan(a) ? a : b)
OL_BINARY_LOOP(min_i64, int64_t, int64_t, OL_MIN(a, b))
OL_BINARY_LOOP(min_u64, uint64_t, uint64_t, OL_MIN(a, b))

static ol_status min_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->min, .f64 = min_f64, .i64 = min_i64, .u64 = min_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_min = {
    .name = "Min",
    .since = 6,
    .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES, OL_VARIADIC}),
    .expand = extremum_expand,
    OL_ELEMENTWISE_RECORD,
    .bind = min_bind,
    .grad = extremum_grad,
};

OL_BINARY_LOOP(max_f64, double, double, a > b || isnan(a) ? a : b)
OL_BINARY_LOOP(max_i64, int64_t, int64_t, OL_MAX(a, b))
OL_BINARY_LOOP(max_u64, uint64_t, uint64_t, OL_MAX(a, b))

static ol_status max_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->max, .f64 = max_f64, .i64 = max_i64, .u64 = max_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_max = {
    .name = "Max",
    .since = 6,
    .inputs = OL_INPUTS({"data", OL_NUMBER_TYPES, OL_VARIADIC}),
    .expand = extremum_expand,
    OL_ELEMENTWISE_RECORD,
    .bind = max_bind,
    .grad = extremum_grad,
};
