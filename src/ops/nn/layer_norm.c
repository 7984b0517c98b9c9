/* LayerNormalization expands into RowNorm, a Mul and an Add. Where the scale and bias are plain
 * vectors, a rewrite moves them into RowNorm, as it does for models that spell the formula out. */
#include "ops/nn/layer_norm.h"

#include <string.h>

#include "kernels/matrix.h"
#include "kernels/norm.h"
#include "ops/dimensions.h"
#include "ops/misfits.h"
#include "ops/offer.h"

typedef struct {
  float epsilon;
  int64_t axis;
  orlop_dtype statistics_dtype;
} norm_params;

static void norm_parse(ol_attr_reader *reader, void *params) {
  norm_params *p = params;
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-5f);
  p->axis = ol_attr_int(reader, "axis", -1);
  int64_t stash = ol_attr_int(reader, "stash_type", ORLOP_FLOAT32);
  if (ol_dtype_valid(stash) && ol_dtype_in((orlop_dtype)stash, OL_FLOAT_TYPES | OL_HALF_TYPES)) {
    p->statistics_dtype = (orlop_dtype)stash;
  } else {
    ol_attr_reject(reader, "attribute 'stash_type' must name a floating-point type");
  }
}

ol_value *ol_normalize_rows(ol_builder *b, ol_value *rows, float epsilon) {
  if (rows->type.dtype == ORLOP_FLOAT32) {
    return ol_emit(b, &ol_op_row_norm, OL_IN(rows), OL_ATTRS(OL_FLOAT("epsilon", epsilon)));
  }
  ol_value *centred = ol_sub(b, rows, ol_reduce_axis(b, &ol_op_reduce_mean, rows, -1));
  ol_value *variance = ol_reduce_axis(b, &ol_op_reduce_mean, ol_mul(b, centred, centred), -1);
  return ol_div(b, centred, ol_unary(b, &ol_op_sqrt, ol_plus(b, variance, epsilon)));
}

/* The optional outputs: the mean and the inverse deviation. */
static void emit_statistics(ol_builder *b, const norm_params *p, ol_value *x, ol_value **out) {
  out[0] = ol_reduce_from(b, &ol_op_reduce_mean, x, p->axis);
  ol_value *centred = ol_sub(b, x, out[0]);
  ol_value *variance = ol_reduce_from(b, &ol_op_reduce_mean, ol_mul(b, centred, centred), p->axis);
  out[1] = ol_inverse_deviation(b, variance, p->epsilon);
  for (size_t i = 0; i < 2; i++) out[i] = ol_cast(b, out[i], p->statistics_dtype);
}

static void layer_norm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const norm_params *p = node->params;
  ol_value *x = node->in[0];
  int axis;
  if (x->type.rank >= 0 && !ol_need_axis(b, x, p->axis, &axis)) return;
  ol_forbid_widening(b, "Scale", node->in[1], x);
  ol_forbid_widening(b, "B", node->in[2], x);
  bool along_last = p->axis == -1 || (x->type.rank > 0 && p->axis == x->type.rank - 1);
  ol_value *rows = along_last ? x : ol_flatten(b, x, p->axis);
  ol_value *y = ol_normalize_rows(b, rows, p->epsilon);
  y = ol_mul(b, along_last ? y : ol_reshape_like(b, y, x), node->in[1]);
  out[0] = node->in[2] ? ol_add(b, y, node->in[2]) : y;
  if (node->out[1] || node->out[2]) emit_statistics(b, p, x, out + 1);
}

const ol_op ol_op_layer_normalization = {
    .name = "LayerNormalization",
    .since = 1, /* ONNX Runtime's optimizer wrote it into models before the standard had it */
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"Scale", OL_LIKE(0), OL_WEIGHT},
                        {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .extra_outputs = 2,
    .float32_outputs = OL_BIT(1) | OL_BIT(2),
    .params_size = sizeof(norm_params),
    .parse = norm_parse,
    .expand = layer_norm_expand,
};

/* The gradient's scratch holds each chunk's share of dgamma, and then of dbeta. */
typedef struct {
  size_t rows, length, chunk_rows, chunks;
  float epsilon;
  const ol_kernels *kernels;
} row_args;

static ol_status row_norm_infer(ol_infer *c) {
  if (c->in[0]->rank == 0) return OL_BAD_INPUT("the input is a scalar, which has no axis");
  return ol_infer_same_shape(c);
}

static void bind_rows(ol_bind *c) {
  row_args *a = c->args;
  const ol_type *x = c->in[0];
  a->rows = ol_type_span(x, 0, x->rank - 1);
  a->length = (size_t)x->dims[x->rank - 1];
  a->chunk_rows = ol_grain(a->length * 4);
  a->epsilon = ((const norm_params *)c->params)->epsilon;
  a->kernels = c->kernels;
  c->may_overwrite = OL_BIT(0);
}

static ol_status row_norm_bind(ol_bind *c) {
  const row_args *a = c->args;
  bind_rows(c);
  OL_OFFER(c, OL_DO_ROW_NORM, {OL_WRITES(0), OL_READS(0), OL_READS(1), OL_READS(2)},
           .rows = {a->rows, a->length, a->epsilon});
  return NULL;
}

static void normalize_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const row_args *a = r->args;
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    a->kernels->norm->normalize_row(a->length, a->epsilon, (const float *)r->in[0] + at, r->in[1],
                                    r->in[2], (float *)r->out[0] + at);
  }
}

static ol_status row_norm_run(const ol_run *r) {
  const row_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, a->chunk_rows, normalize_rows, r);
  return NULL;
}

static void row_norm_grad(ol_builder *b, ol_grad *g) {
  ol_emit_outputs(b, &ol_op_row_norm_grad, OL_IN(g->d_out[0], g->in[0], g->in[1]), g->node->attrs,
                  g->d_in, 3);
  for (size_t i = 1; i < 3; i++)
    g->d_in[i] = g->in[i] ? ol_reshape_like(b, g->d_in[i], g->in[i]) : NULL;
}

const ol_op ol_op_row_norm = {
    .name = "RowNorm",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"gamma", OL_LIKE(0), OL_OPTIONAL},
                        {"beta", OL_LIKE(0), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(norm_params),
    .parse = norm_parse,
    .infer = row_norm_infer,
    .args_size = sizeof(row_args),
    .bind = row_norm_bind,
    .run = row_norm_run,
    .grad = row_norm_grad,
};

static ol_status row_norm_grad_infer(ol_infer *c) {
  const ol_type *x = c->in[1];
  c->out[0] = *x;
  c->out[1] = c->out[2] = (ol_type){x->dtype, 1, {x->dims[x->rank - 1]}};
  if (c->in[2] && c->in[2]->rank == 1)
    OL_TRY(ol_check_vector("scale", c->in[2], x->dims[x->rank - 1]));
  return ol_check_same_shape(c->in[0], x);
}

static ol_status row_norm_grad_bind(ol_bind *c) {
  const size_t most_chunks = 64;
  row_args *a = c->args;
  bind_rows(c);
  OL_OFFER(c, OL_DO_ROW_NORM_GRAD,
           {OL_WRITES(0), OL_WRITES(1), OL_WRITES(2), OL_READS(0), OL_READS(1), OL_READS(2)},
           .rows = {a->rows, a->length, a->epsilon});
  a->chunk_rows = OL_MAX(a->chunk_rows, ol_ceil_div(a->rows, most_chunks));
  a->chunks = ol_ceil_div(a->rows, a->chunk_rows);
  c->scratch_size = a->chunks * 2 * a->length * sizeof(float);
  return NULL;
}

static void row_grad_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const row_args *a = r->args;
  float *d_gamma = (float *)r->scratch + begin / a->chunk_rows * 2 * a->length;
  memset(d_gamma, 0, 2 * a->length * sizeof(float));
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    a->kernels->norm->row_grad(a->length, a->epsilon, (const float *)r->in[1] + at, r->in[2],
                               (const float *)r->in[0] + at, (float *)r->out[0] + at, d_gamma,
                               d_gamma + a->length);
  }
}

static ol_status row_norm_grad_run(const ol_run *r) {
  const row_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, a->chunk_rows, row_grad_chunk, r);
  for (size_t i = 0; i < 2; i++) {
    a->kernels->matrix->sum_rows(a->length, a->chunks, (const float *)r->scratch + i * a->length,
                                 2 * a->length, &(ol_epilogue){0}, r->out[1 + i]);
  }
  return NULL;
}

const ol_op ol_op_row_norm_grad = {
    .name = "RowNormGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"x", OL_LIKE(0)}, {"gamma", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = 2,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(norm_params),
    .parse = norm_parse,
    .infer = row_norm_grad_infer,
    .args_size = sizeof(row_args),
    .bind = row_norm_grad_bind,
    .run = row_norm_grad_run,
};
