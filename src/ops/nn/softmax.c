/* Softmax and LogSoftmax, on kernels that work along the last axis. */
#include "ops/nn/softmax.h"

#include <math.h>
#include <string.h>

#include "ops/common.h"
#include "ops/linear/matrices.h"
#include "ops/offer.h"

ol_softmax_params ol_attr_softmax(ol_attr_reader *reader, bool flattens) {
  return (ol_softmax_params){ol_attr_int(reader, "axis", flattens ? 1 : -1), flattens};
}

static void softmax_parse(ol_attr_reader *reader, void *params) {
  *(ol_softmax_params *)params = ol_attr_softmax(reader, reader->opset < 13);
}

static bool has_rows(const ol_softmax_params *p, const ol_value *x) {
  return p->axis == -1 || (x->type.rank > 0 && p->axis == x->type.rank - 1);
}

ol_value *ol_to_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *x) {
  if (has_rows(p, x)) return x;
  if (p->flattens) return ol_flatten(b, x, p->axis);
  int axis;
  return ol_need_axis(b, x, p->axis, &axis) ? ol_move_axis(b, x, axis, -1) : &b->placeholder;
}

ol_value *ol_from_softmax_rows(ol_builder *b, const ol_softmax_params *p, ol_value *rows,
                               ol_value *x) {
  if (has_rows(p, x)) return rows;
  return p->flattens ? ol_reshape_like(b, rows, x) : ol_move_axis(b, rows, -1, (int)p->axis);
}

typedef ol_value *row_formula(ol_builder *b, ol_value *rows);

static ol_value *along_axis(ol_builder *b, const ol_node *node, row_formula *formula) {
  ol_value *rows = ol_to_softmax_rows(b, node->params, node->in[0]);
  return ol_from_softmax_rows(b, node->params, formula(b, rows), node->in[0]);
}

/* Float64 has no kernels, and spells the formulas out. */
static ol_value *minus_largest(ol_builder *b, ol_value *rows) {
  return ol_sub(b, rows, ol_reduce_axis(b, &ol_op_reduce_max, rows, -1));
}

static ol_value *softmax_rows(ol_builder *b, ol_value *rows) {
  if (rows->type.dtype == ORLOP_FLOAT32) return ol_unary(b, &ol_op_row_softmax, rows);
  ol_value *powers = ol_unary(b, &ol_op_exp, minus_largest(b, rows));
  return ol_div(b, powers, ol_reduce_axis(b, &ol_op_reduce_sum, powers, -1));
}

static ol_value *log_softmax_rows(ol_builder *b, ol_value *rows) {
  if (rows->type.dtype == ORLOP_FLOAT32) return ol_unary(b, &ol_op_row_log_softmax, rows);
  ol_value *shifted = minus_largest(b, rows);
  ol_value *powers = ol_unary(b, &ol_op_exp, shifted);

  /* The largest powers are 1, and would swallow tiny ones, so the two kinds are summed apart. What
   * rounding then takes from the total comes back as the logarithm's first-order term. */
  ol_value *ones = ol_unary(b, &ol_op_floor, powers);
  ol_value *whole = ol_reduce_axis(b, &ol_op_reduce_sum, ones, -1);
  ol_value *rest = ol_reduce_axis(b, &ol_op_reduce_sum, ol_sub(b, powers, ones), -1);
  ol_value *total = ol_add(b, whole, rest);
  ol_value *lost = ol_sub(b, rest, ol_sub(b, total, whole));
  return ol_sub(b, shifted, ol_add(b, ol_unary(b, &ol_op_log, total), ol_div(b, lost, total)));
}

static void softmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = along_axis(b, node, softmax_rows);
}

static void log_softmax_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = along_axis(b, node, log_softmax_rows);
}

const ol_op ol_op_softmax = {
    .name = "Softmax",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_softmax_params),
    .parse = softmax_parse,
    .expand = softmax_expand,
};

const ol_op ol_op_log_softmax = {
    .name = "LogSoftmax",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_softmax_params),
    .parse = softmax_parse,
    .expand = log_softmax_expand,
};

typedef struct {
  size_t rows, length;
  const ol_softmax_kernels *kernels;
} row_args;

static ol_status rows_infer(ol_infer *c) {
  if (c->in[0]->rank == 0) return OL_BAD_INPUT("the input is a scalar, which has no axis");
  return ol_infer_same_shape(c);
}

static ol_status rows_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  row_args *a = c->args;
  *a = (row_args){.rows = ol_type_span(x, 0, x->rank - 1),
                  .length = (size_t)x->dims[x->rank - 1],
                  .kernels = c->kernels->softmax};
  c->may_overwrite = OL_BIT(0);
  OL_OFFER(c, c->node->op == &ol_op_row_log_softmax ? OL_DO_LOG_SOFTMAX : OL_DO_SOFTMAX_GRAD,
           {OL_WRITES(0), OL_READS(0), OL_READS(1)}, .rows = {a->rows, a->length});
  return NULL;
}

void ol_softmax_row(const ol_softmax_rows *rows, const float *x, const float *bias, float *y) {
  if (bias && (rows->x_repeats || rows->bias_repeats)) {
    for (size_t i = 0; i < rows->length; i++) {
      y[i] = x[rows->x_repeats ? 0 : i] + bias[rows->bias_repeats ? 0 : i];
    }
    x = y;
    bias = NULL;
  }
  ol_softmax_norm norm = rows->kernels->row(rows->length, x, bias, y);
  if (rows->clears_nan && isnan(norm.sum)) memset(y, 0, rows->length * sizeof(float));
}

static void row_softmax_parse(ol_attr_reader *reader, void *clears_nan) {
  *(bool *)clears_nan = ol_attr_bool(reader, "clears_nan", false);
}

static ol_status row_softmax_infer(ol_infer *c) {
  if (!c->in[OL_SOFTMAX_SUM]) return rows_infer(c);
  c->out[0] = *c->in[OL_SOFTMAX_SUM];
  return NULL;
}

typedef struct {
  ol_softmax_rows rows;
  size_t row_count;
  ol_matrices x, bias, y;
} row_softmax_args;

static void offer_softmax(ol_bind *c, const row_softmax_args *a) {
  ol_rows_command rows = {a->row_count, a->rows.length, .clears_nan = a->rows.clears_nan};
  ol_walk *walk = &rows.walk;
  if (!ol_walk_broadcast(c, 2, c->out->rank - 1, walk) || walk->rank == OL_WALK_AXES) return;
  walk->axes[walk->rank].size = a->rows.length;
  walk->axes[walk->rank].strides[0] = 1;
  walk->axes[walk->rank].strides[1] = !a->rows.x_repeats;
  walk->axes[walk->rank++].strides[2] = !a->rows.bias_repeats;
  OL_OFFER(c, OL_DO_SOFTMAX, {OL_WRITES(0), OL_READS(OL_SOFTMAX_X), OL_READS(OL_SOFTMAX_BIAS)},
           .rows = rows);
}

static ol_status row_softmax_bind(ol_bind *c) {
  row_softmax_args *a = c->args;
  a->x = ol_view_matrices(c->in[OL_SOFTMAX_X], NULL);
  a->y = ol_view_matrices(&c->out[0], NULL);
  if (c->in[OL_SOFTMAX_BIAS]) a->bias = ol_view_matrices(c->in[OL_SOFTMAX_BIAS], NULL);
  size_t length = a->y.sizes[OL_COLUMNS];
  a->rows = (ol_softmax_rows){c->kernels->softmax, length, a->x.sizes[OL_COLUMNS] < length,
                              a->bias.sizes[OL_COLUMNS] < length, *(const bool *)c->params};
  a->row_count = ol_type_count(&c->out[0]) / length;
  c->may_overwrite = OL_BIT(OL_SOFTMAX_X);
  if (c->offer) offer_softmax(c, a);
  return NULL;
}

static void forward_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const row_softmax_args *a = r->args;
  const size_t height = a->y.sizes[OL_ROWS];
  for (size_t matrix = begin / height; begin < end; matrix++) {
    const float *x = (const float *)r->in[OL_SOFTMAX_X] + ol_matrix_start(&a->x, &a->y, matrix);
    const float *bias = r->in[OL_SOFTMAX_BIAS];
    if (bias) bias += ol_matrix_start(&a->bias, &a->y, matrix);
    for (size_t row = begin - matrix * height; row < height && begin < end; row++, begin++) {
      ol_softmax_row(&a->rows, x + row * ol_broadcast_stride(&a->x, OL_ROWS),
                     bias ? bias + row * ol_broadcast_stride(&a->bias, OL_ROWS) : NULL,
                     (float *)r->out[0] + begin * a->rows.length);
    }
  }
}

static ol_status row_softmax_run(const ol_run *r) {
  const row_softmax_args *a = r->args;
  ol_parallel_ranges(r->pool, a->row_count, ol_grain(a->rows.length * 4), forward_rows, r);
  return NULL;
}

static void row_softmax_grad(ol_builder *b, ol_grad *g) {
  ol_value *d_sum = ol_binary(b, &ol_op_row_softmax_grad, g->d_out[0], g->out[0]);
  ol_value *bias = g->in[OL_SOFTMAX_BIAS];
  g->d_in[OL_SOFTMAX_X] = bias ? ol_sum_like(b, d_sum, g->in[OL_SOFTMAX_X]) : d_sum;
  if (bias) g->d_in[OL_SOFTMAX_BIAS] = ol_sum_like(b, d_sum, bias);
}

const ol_op ol_op_row_softmax = {
    .name = "RowSoftmax",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"bias", OL_LIKE(0), OL_OPTIONAL},
                        {"sum", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = row_softmax_parse,
    .infer = row_softmax_infer,
    .args_size = sizeof(row_softmax_args),
    .bind = row_softmax_bind,
    .run = row_softmax_run,
    .grad = row_softmax_grad,
};

static void logarithm_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const row_args *a = r->args;
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    a->kernels->log_row(a->length, (const float *)r->in[0] + at, (float *)r->out[0] + at);
  }
}

static ol_status row_log_softmax_run(const ol_run *r) {
  const row_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->length * 4), logarithm_rows, r);
  return NULL;
}

static void row_log_softmax_grad(ol_builder *b, ol_grad *g) { /* dx = dy - exp(y) * sum(dy) */
  ol_value *total = ol_reduce_axis(b, &ol_op_reduce_sum, g->d_out[0], -1);
  g->d_in[0] = ol_sub(b, g->d_out[0], ol_mul(b, ol_unary(b, &ol_op_exp, g->out[0]), total));
}

const ol_op ol_op_row_log_softmax = {
    .name = "RowLogSoftmax",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = rows_infer,
    .args_size = sizeof(row_args),
    .bind = rows_bind,
    .run = row_log_softmax_run,
    .grad = row_log_softmax_grad,
};

static ol_status row_softmax_grad_infer(ol_infer *c) {
  OL_TRY(ol_check_same_shape(c->in[0], c->in[1]));
  return rows_infer(c);
}

static void backward_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const row_args *a = r->args;
  const float *dy = r->in[0];
  const float *y = r->in[1];
  float *dx = r->out[0];
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    a->kernels->row_grad(a->length, dy + at, y + at, dx + at);
  }
}

static ol_status row_softmax_grad_run(const ol_run *r) {
  const row_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->length * 2), backward_rows, r);
  return NULL;
}

const ol_op ol_op_row_softmax_grad = {
    .name = "RowSoftmaxGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"y", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = row_softmax_grad_infer,
    .args_size = sizeof(row_args),
    .bind = rows_bind,
    .run = row_softmax_grad_run,
};
