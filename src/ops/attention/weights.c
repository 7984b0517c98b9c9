/* AttentionWeights masks scores and takes their softmax in one pass; see ol_attention_mask. It
 * builds no mask, and spends no exponential on the hidden keys at either end of a row. */
#include <math.h>
#include <string.h>

#include "kernels/binary.h"
#include "kernels/softmax.h"
#include "ops/attention/formula.h"

enum { SCORES, BIAS, OFFSETS, LENGTHS, SINKS };

/* Beyond any length, and small enough to add up. */
#define FAR (OL_MAX_ELEMENTS * 16)

typedef struct {
  int64_t left, right;
  bool normalizes;
} weights_params;

static int64_t read_reach(ol_attr_reader *reader, const char *name) {
  int64_t reach = ol_attr_int(reader, name, OL_ANY_DISTANCE);
  return reach < 0 || reach > FAR ? 4 * FAR : reach;
}

static void weights_parse(ol_attr_reader *reader, void *params) {
  weights_params *p = params;
  p->left = read_reach(reader, "left");
  p->right = read_reach(reader, "right");
  p->normalizes = ol_attr_bool(reader, "normalizes", true);
}

static bool may_broadcast(int64_t from, int64_t to) {
  return from == 1 || !ol_dims_differ(from, to);
}

static bool bias_fits(const ol_type *bias, const ol_type *scores) {
  if (bias->rank < 1 || bias->rank > 4) return false;
  for (int back = 2; back <= bias->rank; back++) {
    if (!may_broadcast(bias->dims[bias->rank - back], scores->dims[4 - back])) return false;
  }
  return !ol_known(scores->dims[3]) || bias->dims[bias->rank - 1] <= scores->dims[3];
}

static ol_status check_list(const char *name, const ol_type *type, int64_t length) {
  return type && type->rank == 1 && type->dims[0] == 1 ? NULL : ol_check_vector(name, type, length);
}

static ol_status weights_infer(ol_infer *c) {
  const ol_type *scores = c->in[SCORES];
  OL_TRY(ol_check_dims("scores", scores, OL_DIMS(OL_UNKNOWN, OL_UNKNOWN, OL_UNKNOWN, OL_UNKNOWN)));
  if (c->in[BIAS] && !bias_fits(c->in[BIAS], scores)) {
    return OL_BAD_INPUT("a mask of %s does not fit scores of %s", ol_describe(c->in[BIAS]).text,
                        ol_describe(scores).text);
  }
  OL_TRY(check_list("sequence lengths", c->in[OFFSETS], scores->dims[0]));
  OL_TRY(check_list("sequence lengths", c->in[LENGTHS], scores->dims[0]));
  OL_TRY(check_list("head_sink", c->in[SINKS], scores->dims[1]));
  return ol_infer_same_shape(c);
}

typedef struct {
  weights_params params;
  const ol_kernels *kernels;
  orlop_dtype dtype;
  size_t element_size, batch, heads, queries, keys;
  size_t bias_strides[3], bias_keys;
  size_t list_strides[SINKS + 1]; /* 0 for a list with one item for all */
} weights_args;

static ol_status weights_bind(ol_bind *c) {
  weights_args *a = c->args;
  const int64_t *dims = c->in[SCORES]->dims;
  *a = (weights_args){.params = *(const weights_params *)c->params,
                      .kernels = c->kernels,
                      .dtype = c->out[0].dtype,
                      .element_size = ol_dtype_size(c->out[0].dtype),
                      .batch = (size_t)dims[0],
                      .heads = (size_t)dims[1],
                      .queries = (size_t)dims[2],
                      .keys = (size_t)dims[3]};
  const ol_type *bias = c->in[BIAS];
  a->bias_keys = bias ? (size_t)bias->dims[bias->rank - 1] : a->keys;
  for (int i = 0; bias && i < bias->rank - 1; i++) {
    if (bias->dims[i] > 1)
      a->bias_strides[i + 4 - bias->rank] = ol_type_span(bias, i + 1, bias->rank);
  }
  for (int i = OFFSETS; i <= SINKS; i++) a->list_strides[i] = c->in[i] && c->in[i]->dims[0] > 1;
  c->may_overwrite = OL_BIT(SCORES);
  return NULL;
}

static int64_t clamp(int64_t x, int64_t low, int64_t high) {
  return OL_MIN(OL_MAX(x, low), high);
}

static int64_t list_item(const ol_run *r, int input, size_t sample, int64_t fallback) {
  const weights_args *a = r->args;
  const int64_t *items = r->in[input];
  return items ? clamp(items[sample * a->list_strides[input]], -FAR, FAR) : fallback;
}

typedef struct {
  size_t begin, end;
} key_range;

static bool hides(const weights_args *a, const void *bias, size_t key) {
  if (a->dtype == ORLOP_FLOAT32) return ((const float *)bias)[key] == -INFINITY;
  return ((const double *)bias)[key] == -INFINITY;
}

static key_range visible_keys(const ol_run *r, size_t sample, size_t query, const void *bias) {
  const weights_args *a = r->args;
  int64_t position = list_item(r, OFFSETS, sample, 0) + (int64_t)query;
  int64_t limit = clamp(list_item(r, LENGTHS, sample, FAR), 0, (int64_t)a->bias_keys);
  int64_t end = clamp(position + a->params.right + 1, 0, limit);
  key_range keys = {(size_t)clamp(position - a->params.left, 0, end), (size_t)end};
  while (bias && keys.begin < keys.end && hides(a, bias, keys.end - 1)) keys.end--;
  while (bias && keys.begin < keys.end && hides(a, bias, keys.begin)) keys.begin++;
  return keys;
}

static void weigh_floats(const weights_args *a, size_t n, const float *x, const float *bias,
                         const float *sink, float *y) {
  if (!a->params.normalizes) {
    if (bias) a->kernels->binary->add(n, (const void *[]){x, bias}, y, NULL);
    if (!bias) memmove(y, x, n * sizeof(float));
    return;
  }
  ol_softmax_norm norm = a->kernels->softmax->row(n, x, bias, y);
  if (!sink) return;
  float share = norm.sum / (norm.sum + expf(*sink - norm.largest));
  for (size_t i = 0; i < n; i++) y[i] *= share;
}

static void weigh_doubles(const weights_args *a, size_t n, const double *x, const double *bias,
                          const double *sink, double *y) {
  double largest = -INFINITY;
  for (size_t i = 0; i < n; i++) {
    y[i] = bias ? x[i] + bias[i] : x[i];
    largest = OL_MAX(largest, y[i]);
  }
  if (!a->params.normalizes) return;
  double sum = sink ? exp(*sink - largest) : 0;
  for (size_t i = 0; i < n; i++) {
    y[i] = exp(y[i] - largest);
    sum += y[i];
  }
  for (size_t i = 0; i < n; i++) y[i] /= sum;
}

static void hide(const weights_args *a, char *row, size_t begin, size_t end) {
  if (a->params.normalizes) {
    memset(row + begin * a->element_size, 0, (end - begin) * a->element_size);
  } else if (a->dtype == ORLOP_FLOAT32) {
    for (size_t i = begin; i < end; i++) ((float *)row)[i] = -INFINITY;
  } else {
    for (size_t i = begin; i < end; i++) ((double *)row)[i] = -INFINITY;
  }
}

/* NULL if the input is left out. */
static const void *element_at(const ol_run *r, int input, size_t index) {
  const weights_args *a = r->args;
  return r->in[input] ? (const char *)r->in[input] + index * a->element_size : NULL;
}

static void weigh_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const weights_args *a = r->args;
  for (size_t row = begin; row < end; row++) {
    size_t query = row % a->queries;
    size_t head = row / a->queries % a->heads;
    size_t sample = row / a->queries / a->heads;
    size_t bias_row =
        sample * a->bias_strides[0] + head * a->bias_strides[1] + query * a->bias_strides[2];
    key_range keys = visible_keys(r, sample, query, element_at(r, BIAS, bias_row));
    char *out = (char *)r->out[0] + row * a->keys * a->element_size;
    hide(a, out, 0, keys.begin);
    hide(a, out, keys.end, a->keys);
    if (keys.begin == keys.end) continue;

    const void *x = element_at(r, SCORES, row * a->keys + keys.begin);
    const void *bias = element_at(r, BIAS, bias_row + keys.begin);
    const void *sink = element_at(r, SINKS, head * a->list_strides[SINKS]);
    void *y = out + keys.begin * a->element_size;
    if (a->dtype == ORLOP_FLOAT32) {
      weigh_floats(a, keys.end - keys.begin, x, bias, sink, y);
    } else {
      weigh_doubles(a, keys.end - keys.begin, x, bias, sink, y);
    }
  }
}

static ol_status weights_run(const ol_run *r) {
  const weights_args *a = r->args;
  ol_parallel_ranges(r->pool, a->batch * a->heads * a->queries, ol_grain(a->keys * 4), weigh_rows,
                     r);
  return NULL;
}

/* Hidden keys have a weight of 0, so they get no gradient, even where all keys are hidden. */
static ol_value *softmax_grad(ol_builder *b, ol_value *dy, ol_value *y) {
  if (y->type.dtype == ORLOP_FLOAT32) return ol_binary(b, &ol_op_row_softmax_grad, dy, y);
  return ol_mul(b, y, ol_sub(b, dy, ol_reduce_axis(b, &ol_op_reduce_sum, ol_mul(b, dy, y), -1)));
}

/* The bias may end before the keys do. */
static ol_value *bias_grad(ol_builder *b, ol_value *d_scores, ol_value *bias) {
  int last = bias->type.rank - 1;
  if (!ol_dims_equal(bias->type.dims[last], d_scores->type.dims[3])) {
    d_scores = ol_emit(b, &ol_op_slice,
                       OL_IN(d_scores, ol_int_vector(b, (int64_t[]){0}, 1),
                             ol_axis_size(b, bias, last), ol_int_vector(b, (int64_t[]){3}, 1)),
                       OL_NO_ATTRS);
  }
  return ol_sum_like(b, d_scores, bias);
}

static void weights_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0];
  ol_value *y = g->out[0];
  bool normalizes = ((const weights_params *)g->params)->normalizes;
  if (normalizes) {
    g->d_in[SCORES] = softmax_grad(b, dy, y);
  } else {
    ol_value *hidden = ol_unary(b, &ol_op_is_inf, y);
    g->d_in[SCORES] = ol_where(b, hidden, ol_scalar(b, y->type.dtype, 0), dy);
  }
  if (g->wanted[BIAS]) g->d_in[BIAS] = bias_grad(b, g->d_in[SCORES], g->in[BIAS]);
  if (!g->wanted[SINKS] || !normalizes) return;

  /* Shifting a row's scores and its sink together changes nothing. */
  ol_value *by_head = ol_sum_like(b, ol_move_axis(b, g->d_in[SCORES], 1, 3), g->in[SINKS]);
  g->d_in[SINKS] = ol_unary(b, &ol_op_neg, by_head);
}

const ol_op ol_op_attention_weights = {
    .name = "AttentionWeights",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"scores", OL_FLOAT_TYPES}, {"bias", OL_LIKE(0), OL_OPTIONAL},
                        {"offsets", OL_BIT(ORLOP_INT64), OL_OPTIONAL},
                        {"lengths", OL_BIT(ORLOP_INT64), OL_OPTIONAL},
                        {"sinks", OL_LIKE(0), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(weights_params),
    .parse = weights_parse,
    .infer = weights_infer,
    .args_size = sizeof(weights_args),
    .bind = weights_bind,
    .run = weights_run,
    .grad = weights_grad,
};
