/* LinearScanGrad takes the gradient of a head's state back through the tokens. The states are not
 * kept from the forward pass: it saves one for each stretch of sqrt(tokens), and replays a stretch
 * when it gets there. A task has all heads that share a key, since they add to the same sums. */
#include <math.h>

#include "kernels/rows.h"
#include "ops/attention/linear.h"

enum { D_OUTPUT = OL_SCAN_INPUTS, D_PRESENT, D_STATES };

void ol_linear_grad(ol_builder *b, ol_grad *g) {
  ol_value *const *in = g->in;
  ol_emit_outputs(b, &ol_op_linear_scan_grad,
                  OL_IN(in[Q], in[K], in[V], in[PAST], in[DECAY], in[BETA], g->d_out[OUTPUT],
                        g->d_out[PRESENT], g->d_out[STATES]),
                  g->node->attrs, g->d_in, OL_SCAN_INPUTS);
  if (in[BETA]) g->d_in[BETA] = ol_sum_like(b, g->d_in[BETA], in[BETA]);
}

/* The gradient of an input that is left out is empty. That of beta is for each head. */
static ol_status grad_infer(ol_infer *c) {
  for (size_t i = Q; i <= BETA; i++) {
    c->out[i] = c->in[i] ? *c->in[i] : (ol_type){ORLOP_FLOAT32, 1, {0}};
  }
  if (c->in[BETA]) c->out[BETA].dims[2] = ((const ol_linear_params *)c->params)->state_heads;
  return NULL;
}

typedef struct {
  ol_linear_sizes sizes;
  size_t state_size, stretch, stretches, thread_floats;
} grad_args;

/* One thread's scratch. */
typedef struct {
  float *saved;  /* the state before each stretch */
  float *states; /* before the first token of a stretch, and after each */
  float *decayed, *d_state;
  float *news, *d_written;
} workspace;

static workspace workspace_of(const ol_run *r, size_t thread) {
  const grad_args *a = r->args;
  workspace w = {.saved = (float *)r->scratch + thread * a->thread_floats};
  w.states = w.saved + a->stretches * a->state_size;
  w.decayed = w.states + (a->stretch + 1) * a->state_size;
  w.d_state = w.decayed + a->state_size;
  w.news = w.d_state + a->state_size;
  w.d_written = w.news + a->sizes.value_size;
  return w;
}

static ol_status grad_bind(ol_bind *c) {
  grad_args *a = c->args;
  a->sizes = ol_linear_measure(c);
  a->state_size = a->sizes.key_size * a->sizes.value_size;
  a->stretch = (size_t)sqrt((double)a->sizes.tokens) + 1;
  a->stretches = (a->sizes.tokens + a->stretch - 1) / a->stretch;
  size_t states = a->stretches + a->stretch + 3;
  a->thread_floats = ol_round_up(states * a->state_size + 2 * a->sizes.value_size, OL_LINE_FLOATS);
  c->scratch_size = c->threads * a->thread_floats * sizeof(float);
  return NULL;
}

/* y += factor * state * value */
static void add_row_dots(const ol_linear_sizes *s, const float *state, const float *value,
                         float factor, float *y) {
  for (size_t row = 0; row < s->key_size; row++) {
    y[row] += factor * ol_row_dot(s->value_size, state + row * s->value_size, value);
  }
}

static void undo_reading(const ol_run *r, size_t token, size_t head, const float *state,
                         float *d_state) {
  const ol_linear_sizes *s = r->args;
  for (size_t reader = 0; reader < s->readers; reader++) {
    size_t at = ol_linear_place(s, Q, token, head) + reader * s->key_size;
    const float *dy = (const float *)r->in[D_OUTPUT] +
                      ((token * s->heads + head) * s->readers + reader) * s->value_size;
    add_row_dots(s, state, dy, s->scale, (float *)r->out[Q] + at);
    ol_linear_write(s, (const float *)r->in[Q] + at, dy, s->scale, d_state);
  }
}

static void undo_writing(const ol_run *r, size_t token, size_t head, const workspace *w) {
  const ol_linear_sizes *s = r->args;
  const float *key = (const float *)r->in[K] + ol_linear_place(s, K, token, head);
  float *d_key = (float *)r->out[K] + ol_linear_place(s, K, token, head);
  float *d_value = (float *)r->out[V] + ol_linear_place(s, V, token, head);
  float rate = ol_linear_rate(r, token, head);
  ol_linear_news(r, token, head, w->decayed, w->news);
  add_row_dots(s, w->d_state, w->news, rate, d_key);
  ol_row_clear(s->value_size, w->d_written);
  ol_linear_recall(s, w->d_state, key, 1, w->d_written);
  ol_row_set(s->value_size, w->d_written, d_value);
  if (!r->in[BETA]) return;

  float *d_beta = r->out[BETA];
  d_beta[token * s->heads + head] = ol_row_dot(s->value_size, w->d_written, w->news);
  ol_row_scale(s->value_size, rate, d_value);
  add_row_dots(s, w->decayed, d_value, -1, d_key);
  ol_linear_write(s, key, d_value, -1, w->d_state);
}

static void undo_decay(const ol_run *r, size_t token, size_t head, const workspace *w) {
  const grad_args *a = r->args;
  float *d_decay = (float *)r->out[DECAY] + ol_linear_place(&a->sizes, DECAY, token, head);
  size_t parts = a->sizes.widths[DECAY] / a->sizes.heads;
  size_t part_size = a->state_size / parts;
  for (size_t i = 0; i < parts; i++) {
    d_decay[i] = ol_row_dot(part_size, w->d_state + i * part_size, w->decayed + i * part_size);
  }
  ol_linear_decay(r, token, head, w->d_state);
}

/* The state after the token lies behind `before`. */
static void undo_token(const ol_run *r, size_t token, size_t head, const float *before,
                       const workspace *w) {
  const grad_args *a = r->args;
  const float *d_states = r->in[D_STATES];
  size_t n = a->state_size;
  if (d_states) ol_row_add(n, 1, d_states + (token * a->sizes.heads + head) * n, w->d_state);
  if (r->in[D_OUTPUT]) undo_reading(r, token, head, before + n, w->d_state);
  ol_row_set(n, before, w->decayed);
  ol_linear_decay(r, token, head, w->decayed);
  undo_writing(r, token, head, w);
  if (r->in[DECAY]) undo_decay(r, token, head, w);
}

static void undo_stretch(const ol_run *r, size_t sample, size_t head, size_t stretch,
                         const workspace *w) {
  const grad_args *a = r->args;
  size_t n = a->state_size;
  size_t first = sample * a->sizes.tokens + stretch * a->stretch;
  size_t count = OL_MIN(a->stretch, a->sizes.tokens - stretch * a->stretch);
  ol_row_set(n, w->saved + stretch * n, w->states);
  for (size_t i = 0; i < count; i++) {
    ol_row_set(n, w->states + i * n, w->states + (i + 1) * n);
    ol_linear_advance(r, first + i, head, w->states + (i + 1) * n, w->news);
  }
  for (size_t i = count; i-- > 0;) undo_token(r, first + i, head, w->states + i * n, w);
}

static void undo_head(const ol_run *r, size_t sample, size_t head, const workspace *w) {
  const grad_args *a = r->args;
  const float *past = r->in[PAST];
  const float *d_present = r->in[D_PRESENT];
  size_t n = a->state_size;
  size_t at = (sample * a->sizes.heads + head) * n;
  size_t token = sample * a->sizes.tokens;
  ol_row_set(n, past ? past + at : NULL, w->saved);
  for (size_t stretch = 1; stretch < a->stretches; stretch++) {
    float *state = w->saved + stretch * n;
    ol_row_set(n, state - n, state);
    for (size_t i = 0; i < a->stretch; i++) ol_linear_advance(r, token++, head, state, w->news);
  }
  ol_row_set(n, d_present ? d_present + at : NULL, w->d_state);
  for (size_t stretch = a->stretches; stretch-- > 0;) undo_stretch(r, sample, head, stretch, w);
  if (past) ol_row_set(n, w->d_state, (float *)r->out[PAST] + at);
}

static void undo_key_head(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_linear_sizes *s = r->args;
  size_t sample = task * s->heads_per_key / s->heads;
  size_t head = task * s->heads_per_key % s->heads;
  for (size_t token = sample * s->tokens; token < (sample + 1) * s->tokens; token++) {
    ol_row_clear(s->readers * s->key_size, (float *)r->out[Q] + ol_linear_place(s, Q, token, head));
    ol_row_clear(s->key_size, (float *)r->out[K] + ol_linear_place(s, K, token, head));
  }
  workspace w = workspace_of(r, thread);
  for (size_t i = 0; i < s->heads_per_key; i++) undo_head(r, sample, head + i, &w);
}

static ol_status grad_run(const ol_run *r) {
  const ol_linear_sizes *s = r->args;
  ol_parallel_tasks(r->pool, s->batch * s->heads / s->heads_per_key, undo_key_head, r);
  return NULL;
}

const ol_op ol_op_linear_scan_grad = {
    .name = "LinearScanGrad",
    .domain = OL_INTERNAL,
    .inputs =
        OL_INPUTS({"query", OL_F32_TYPE}, {"key", OL_LIKE(Q)}, {"value", OL_LIKE(Q)},
                  {"past_state", OL_LIKE(Q), OL_OPTIONAL}, {"decay", OL_LIKE(Q), OL_OPTIONAL},
                  {"beta", OL_LIKE(Q), OL_OPTIONAL}, {"d_output", OL_LIKE(Q), OL_OPTIONAL},
                  {"d_present", OL_LIKE(Q), OL_OPTIONAL}, {"d_states", OL_LIKE(Q), OL_OPTIONAL}),
    .extra_outputs = OL_SCAN_INPUTS - 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_linear_params),
    .parse = ol_linear_parse,
    .infer = grad_infer,
    .args_size = sizeof(grad_args),
    .bind = grad_bind,
    .run = grad_run,
};
