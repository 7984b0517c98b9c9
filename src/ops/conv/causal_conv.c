/* CausalConvWithState: a depthwise convolution over time, which carries the inputs that it still
 * needs from one call to the next. Its rows are short or few, so it works on them as they lie. */
#include "kernels/rows.h"
#include "kernels/unary.h"
#include "ops/dimensions.h"

enum { INPUT, WEIGHT, BIAS, PAST };

typedef struct {
  int64_t dilation;
  bool swishes;
} causal_params;

static void causal_parse(ol_attr_reader *reader, void *params) {
  static const char *const activations[] = {"none", "silu", "swish", NULL};
  causal_params *p = params;
  p->swishes = ol_attr_choice(reader, "activation", activations) != 0;
  p->dilation = ol_attr_int(reader, "dilation", 1);
  if (p->dilation < 1) ol_attr_reject(reader, "attribute 'dilation' must be positive");
}

static ol_status causal_infer(ol_infer *c) {
  const int64_t *dims = c->in[INPUT]->dims;
  OL_TRY(ol_check_dims("input", c->in[INPUT], OL_DIMS(OL_UNKNOWN, OL_UNKNOWN, OL_UNKNOWN)));
  OL_TRY(ol_check_dims("weight", c->in[WEIGHT], OL_DIMS(dims[1], 1, OL_UNKNOWN)));
  OL_TRY(ol_check_vector("bias", c->in[BIAS], dims[1]));
  int64_t taps = c->in[WEIGHT]->dims[2];
  int64_t dilation = ((const causal_params *)c->params)->dilation;
  int64_t history = OL_UNKNOWN;
  if (taps == 0) return OL_BAD_INPUT("'weight' has no taps");
  if (ol_known(taps) && !OL_CHECKED_MUL(taps - 1, dilation, &history)) {
    return OL_BAD_INPUT("the dilated filter is too long");
  }
  c->out[0] = *c->in[INPUT];
  c->out[1] = (ol_type){ORLOP_FLOAT32, 3, {dims[0], dims[1], history}};
  return ol_check_dims("past_state", c->in[PAST], OL_DIMS(dims[0], dims[1], history));
}

typedef struct {
  size_t rows, channels, length, taps, dilation, history;
  ol_unary_fn *sigmoid; /* NULL for no activation */
} causal_args;

static ol_status causal_bind(ol_bind *c) {
  const causal_params *p = c->params;
  const ol_type *x = c->in[INPUT];
  *(causal_args *)c->args =
      (causal_args){.rows = ol_type_span(x, 0, 2),
                    .channels = (size_t)x->dims[1],
                    .length = (size_t)x->dims[2],
                    .taps = (size_t)c->in[WEIGHT]->dims[2],
                    .dilation = (size_t)p->dilation,
                    .history = (size_t)((c->in[WEIGHT]->dims[2] - 1) * p->dilation),
                    .sigmoid = p->swishes ? c->kernels->unary->sigmoid : NULL};
  return NULL;
}

/* `past` is NULL for zeros. */
static void convolve_row(const causal_args *a, const float *past, const float *x,
                         const float *weights, float bias, float *restrict y) {
  for (size_t t = 0; t < a->length; t++) y[t] = bias;
  for (size_t tap = 0; tap < a->taps; tap++) {
    size_t start = tap * a->dilation;
    size_t delay = OL_MIN(a->history - start, a->length);
    for (size_t t = 0; past && t < delay; t++) y[t] += weights[tap] * past[start + t];
    for (size_t t = delay; t < a->length; t++) y[t] += weights[tap] * x[t - delay];
  }
}

static void keep_history(const causal_args *a, const float *past, const float *x, float *present) {
  for (size_t i = 0; i < a->history; i++) {
    size_t t = a->length + i;
    present[i] = t >= a->history ? x[t - a->history] : past ? past[t] : 0;
  }
}

static void swish(const causal_args *a, float *y, size_t count) {
  float gates[256];
  for (size_t done = 0; done < count; done += OL_COUNT(gates)) {
    size_t n = OL_MIN(count - done, OL_COUNT(gates));
    a->sigmoid(n, y + done, gates);
    for (size_t i = 0; i < n; i++) y[done + i] *= gates[i];
  }
}

static void convolve_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const causal_args *a = r->args;
  const float *biases = r->in[BIAS];
  float *y = r->out[0];
  for (size_t row = begin; row < end; row++) {
    size_t channel = row % a->channels;
    const float *x = (const float *)r->in[INPUT] + row * a->length;
    const float *past = r->in[PAST] ? (const float *)r->in[PAST] + row * a->history : NULL;
    convolve_row(a, past, x, (const float *)r->in[WEIGHT] + channel * a->taps,
                 biases ? biases[channel] : 0, y + row * a->length);
    if (r->out[1]) keep_history(a, past, x, (float *)r->out[1] + row * a->history);
  }
  if (a->sigmoid) swish(a, y + begin * a->length, (end - begin) * a->length);
}

static ol_status causal_run(const ol_run *r) {
  const causal_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain((a->length + 1) * a->taps), convolve_rows, r);
  return NULL;
}

/* The slope of z * sigmoid(z) needs z, which is cheaper to compute again than to keep. */
static ol_value *before_swish(ol_builder *b, const ol_grad *g) {
  ol_value *z = ol_emit_copy(b, g->node, (ol_values){g->in, PAST + 1},
                             OL_ATTRS(OL_STRING("activation", "none")));
  ol_value *gate = ol_unary(b, &ol_op_sigmoid, z);
  ol_value *y = ol_mul(b, z, gate);
  return ol_mul(b, g->d_out[0], ol_add(b, gate, ol_sub(b, y, ol_mul(b, y, gate))));
}

static void causal_grad(ol_builder *b, ol_grad *g) {
  const causal_params *p = g->params;
  ol_value *const *in = g->in;
  ol_value *dy = g->d_out[0] && p->swishes ? before_swish(b, g) : g->d_out[0];
  ol_emit_outputs(b, &ol_op_causal_conv_grad,
                  OL_IN(in[INPUT], in[WEIGHT], in[BIAS], in[PAST], dy, g->d_out[1]),
                  OL_ATTRS(OL_INT("dilation", p->dilation)), g->d_in, PAST + 1);
}

const ol_op ol_op_causal_conv_with_state = {
    .name = "CausalConvWithState",
    .since = 27,
    .inputs = OL_INPUTS({"input", OL_F32_TYPE}, {"weight", OL_LIKE(0), OL_WEIGHT},
                        {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                        {"past_state", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(causal_params),
    .parse = causal_parse,
    .infer = causal_infer,
    .args_size = sizeof(causal_args),
    .bind = causal_bind,
    .run = causal_run,
    .grad = causal_grad,
};

/* CausalConvGrad gives the gradients of all four inputs, and an empty one for each that is left
 * out. A task takes a channel through all samples, so no sum is shared. */
enum { D_OUTPUT = PAST + 1, D_PRESENT };

static ol_status grad_infer(ol_infer *c) {
  for (size_t i = INPUT; i <= PAST; i++) {
    c->out[i] = c->in[i] ? *c->in[i] : (ol_type){ORLOP_FLOAT32, 1, {0}};
  }
  return NULL;
}

static void return_history(const ol_run *r, size_t row, float *d_past, float *dx) {
  const causal_args *a = r->args;
  const float *d_present = (const float *)r->in[D_PRESENT] + row * a->history;
  for (size_t i = 0; i < a->history; i++) {
    size_t t = a->length + i;
    if (t >= a->history) {
      dx[t - a->history] = d_present[i];
    } else if (d_past) {
      d_past[t] = d_present[i];
    }
  }
}

static void add_row_gradients(const ol_run *r, size_t row, float *d_past, float *dx) {
  const causal_args *a = r->args;
  size_t channel = row % a->channels;
  const float *dy = (const float *)r->in[D_OUTPUT] + row * a->length;
  const float *x = (const float *)r->in[INPUT] + row * a->length;
  const float *weights = (const float *)r->in[WEIGHT] + channel * a->taps;
  float *d_weights = (float *)r->out[WEIGHT] + channel * a->taps;
  for (size_t tap = 0; tap < a->taps; tap++) {
    size_t start = tap * a->dilation;
    size_t delay = OL_MIN(a->history - start, a->length);
    ol_row_add(a->length - delay, weights[tap], dy + delay, dx);
    d_weights[tap] += ol_row_dot(a->length - delay, dy + delay, x);
    if (!d_past) continue;
    ol_row_add(delay, weights[tap], dy, d_past + start);
    d_weights[tap] += ol_row_dot(delay, dy, (const float *)r->in[PAST] + row * a->history + start);
  }
  if (!r->in[BIAS]) return;
  double sum = 0;
  for (size_t t = 0; t < a->length; t++) sum += dy[t];
  ((float *)r->out[BIAS])[channel] += (float)sum;
}

static void grad_channels(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const causal_args *a = r->args;
  bool has_elements = a->length || (r->in[PAST] && a->history); /* empty rows can be countless */
  for (size_t channel = begin; channel < end; channel++) {
    ol_row_clear(a->taps, (float *)r->out[WEIGHT] + channel * a->taps);
    if (r->in[BIAS]) ((float *)r->out[BIAS])[channel] = 0;
    for (size_t row = channel; has_elements && row < a->rows; row += a->channels) {
      float *dx = (float *)r->out[INPUT] + row * a->length;
      float *d_past = r->in[PAST] ? (float *)r->out[PAST] + row * a->history : NULL;
      ol_row_clear(a->length, dx);
      if (d_past) ol_row_clear(a->history, d_past);
      if (r->in[D_PRESENT]) return_history(r, row, d_past, dx);
      if (r->in[D_OUTPUT]) add_row_gradients(r, row, d_past, dx);
    }
  }
}

static ol_status grad_run(const ol_run *r) {
  const causal_args *a = r->args;
  size_t grain = ol_grain(a->rows / a->channels * (a->length + 1) * a->taps * 2);
  ol_parallel_ranges(r->pool, a->channels, grain, grad_channels, r);
  return NULL;
}

const ol_op ol_op_causal_conv_grad = {
    .name = "CausalConvGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_F32_TYPE}, {"weight", OL_LIKE(0)},
                        {"bias", OL_LIKE(0), OL_OPTIONAL}, {"past_state", OL_LIKE(0), OL_OPTIONAL},
                        {"dy", OL_LIKE(0), OL_OPTIONAL}, {"d_present", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = 3,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(causal_params),
    .parse = causal_parse,
    .infer = grad_infer,
    .args_size = sizeof(causal_args),
    .bind = causal_bind,
    .run = grad_run,
};
