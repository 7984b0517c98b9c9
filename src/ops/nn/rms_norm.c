/* RMSNormalization, which ONNX Runtime's optimizer writes as SimplifiedLayerNormalization. */
#include <math.h>

#include "kernels/rows.h"
#include "ops/dimensions.h"
#include "ops/misfits.h"

typedef struct {
  float epsilon;
  int64_t axis;
} rms_params;

static void rms_parse(ol_attr_reader *reader, void *params) {
  rms_params *p = params;
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-5f);
  p->axis = ol_attr_int(reader, "axis", -1);
}

static ol_value *inverse_rms(ol_builder *b, const rms_params *p, ol_value *x) {
  ol_value *mean_square = ol_reduce_from(b, &ol_op_reduce_mean, ol_mul(b, x, x), p->axis);
  return ol_inverse_deviation(b, mean_square, p->epsilon);
}

/* The usual case: float32 rows, and a scale for each column. */
static bool suits_kernel(const rms_params *p, const ol_type *x, const ol_type *scale) {
  bool along_last = x->rank > 0 && (p->axis == -1 || p->axis == x->rank - 1);
  return x->dtype == ORLOP_FLOAT32 && along_last && scale->rank == 1 && scale->dims[0] > 1;
}

/* The result has the type of the scale. */
static void rms_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const rms_params *p = node->params;
  ol_forbid_widening(b, "scale", node->in[1], node->in[0]);
  orlop_dtype result = node->in[1]->type.dtype;
  bool wide = node->in[0]->type.dtype == ORLOP_FLOAT64 || result == ORLOP_FLOAT64;
  orlop_dtype dtype = wide ? ORLOP_FLOAT64 : ORLOP_FLOAT32;
  ol_value *x = ol_cast(b, node->in[0], dtype);
  ol_value *scale = ol_cast(b, node->in[1], dtype);
  ol_value *y = suits_kernel(p, &x->type, &scale->type)
                    ? ol_emit(b, &ol_op_row_rms_norm, OL_IN(x, scale),
                              OL_ATTRS(OL_FLOAT("epsilon", p->epsilon)))
                    : ol_mul(b, ol_mul(b, x, inverse_rms(b, p, x)), scale);
  out[0] = ol_cast(b, y, result);
  if (node->output_count > 1 && node->out[1])
    out[1] = ol_cast(b, inverse_rms(b, p, x), ORLOP_FLOAT32);
}

const ol_op ol_op_rms_normalization = {
    .name = "RMSNormalization",
    .since = 23,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_OR_HALF_TYPES}, {"scale", OL_FLOAT_OR_HALF_TYPES, OL_WEIGHT}),
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .expand = rms_expand,
};

const ol_op ol_op_simplified_layer_normalization = {
    .name = "SimplifiedLayerNormalization",
    .since = 1,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_OR_HALF_TYPES}, {"scale", OL_FLOAT_OR_HALF_TYPES, OL_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .expand = rms_expand,
};

static ol_status rows_infer(ol_infer *c) {
  OL_TRY(ol_check_vector("scale", c->in[1], c->in[0]->dims[c->in[0]->rank - 1]));
  return ol_infer_same_shape(c);
}

typedef struct {
  size_t rows, length;
  float epsilon;
} rows_args;

static ol_status rows_bind(ol_bind *c) {
  size_t length = ol_type_count(c->in[1]);
  *(rows_args *)c->args = (rows_args){ol_type_count(c->in[0]) / length, length,
                                      ((const rms_params *)c->params)->epsilon};
  return NULL;
}

static float row_inverse(const rows_args *a, const float *x) {
  return 1 / sqrtf(ol_row_dot(a->length, x, x) / (float)a->length + a->epsilon);
}

static void normalize_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const rows_args *a = r->args;
  const float *scale = r->in[1];
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    const float *x = (const float *)r->in[0] + at;
    float *y = (float *)r->out[0] + at;
    float inverse = row_inverse(a, x);
    for (size_t i = 0; i < a->length; i++) y[i] = x[i] * inverse * scale[i];
  }
}

static ol_status rows_run(const ol_run *r) {
  const rows_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->length * 2), normalize_rows, r);
  return NULL;
}

static void rows_grad(ol_builder *b, ol_grad *g) {
  ol_emit_outputs(b, &ol_op_row_rms_norm_grad, OL_IN(g->in[0], g->in[1], g->d_out[0]),
                  g->node->attrs, g->d_in, g->wanted[1] ? 2 : 1);
  if (g->wanted[1]) g->d_in[1] = ol_sum_like(b, g->d_in[1], g->in[1]);
}

const ol_op ol_op_row_rms_norm = {
    .name = "RowRmsNorm",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"scale", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .infer = rows_infer,
    .args_size = sizeof(rows_args),
    .bind = rows_bind,
    .run = rows_run,
    .grad = rows_grad,
};

/* RowRmsNormGrad gives the gradient of x, and on request each row's share of the scale's. */
static ol_status rows_grad_infer(ol_infer *c) {
  OL_TRY(rows_infer(c));
  c->out[1] = c->out[0];
  return ol_check_same_shape(c->in[2], c->in[0]);
}

static void backward_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const rows_args *a = r->args;
  const float *scale = r->in[1];
  for (size_t at = begin * a->length; at < end * a->length; at += a->length) {
    const float *x = (const float *)r->in[0] + at;
    const float *dy = (const float *)r->in[2] + at;
    float *dx = (float *)r->out[0] + at;
    float inverse = row_inverse(a, x);
    for (size_t i = 0; i < a->length; i++) dx[i] = dy[i] * scale[i] * inverse;
    float along = ol_row_dot(a->length, dx, x) * inverse / (float)a->length;
    ol_row_add(a->length, -along * inverse, x, dx);
    if (!r->out[1]) continue;
    float *share = (float *)r->out[1] + at;
    for (size_t i = 0; i < a->length; i++) share[i] = dy[i] * x[i] * inverse;
  }
}

static ol_status rows_grad_run(const ol_run *r) {
  const rows_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->length * 4), backward_rows, r);
  return NULL;
}

const ol_op ol_op_row_rms_norm_grad = {
    .name = "RowRmsNormGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"scale", OL_LIKE(0)}, {"dy", OL_LIKE(0)}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .infer = rows_grad_infer,
    .args_size = sizeof(rows_args),
    .bind = rows_bind,
    .run = rows_grad_run,
};
