/* LinearAttention: each head keeps a matrix [key size, value size] in place of all past keys and
 * values. A task takes one head of one sample through all tokens, so its matrix stays cached. */
#include "ops/attention/linear.h"

#include <math.h>

#include "kernels/rows.h"

void ol_linear_parse(ol_attr_reader *reader, void *params) {
  enum { GATED_DELTA, GATED, DELTA, LINEAR };
  static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
  ol_linear_params *p = params;
  int rule = ol_attr_choice(reader, "update_rule", rules);
  p->decays = rule == GATED_DELTA || rule == GATED;
  p->corrects = rule == GATED_DELTA || rule == DELTA;
  p->scale = ol_attr_float(reader, "scale", 0);
  p->query_heads = ol_attr_required_count(reader, "q_num_heads");
  p->key_heads = ol_attr_required_count(reader, "kv_num_heads");
  int64_t value_heads = ol_attr_count(reader, "v_num_heads");
  p->state_heads = value_heads ? value_heads : p->key_heads;
  if (p->key_heads && (p->query_heads % p->key_heads || p->state_heads % p->key_heads)) {
    ol_attr_reject(reader, "the numbers of heads must be multiples of 'kv_num_heads'");
  }
  if (value_heads && p->query_heads != p->key_heads) {
    ol_attr_reject(reader, "with 'v_num_heads', 'q_num_heads' must equal 'kv_num_heads'");
  }
}

/* The state may have another type than the tokens, and keeps it. */
static void linear_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *in[BETA + 1] = {0};
  for (size_t i = Q; i <= BETA; i++) {
    int rank = i == PAST ? 4 : 3;
    if (!node->in[i] ||
        !ol_need_rank_in(b, ol_op_input(node->op, i)->name, node->in[i], rank, rank))
      continue;
    in[i] = ol_cast(b, node->in[i], ORLOP_FLOAT32);
  }
  ol_emit_like(b, &ol_op_linear_scan, node->opset, node, (ol_values){in, OL_COUNT(in)}, OL_NO_ATTRS,
               out);
  for (size_t i = OUTPUT; i <= STATES; i++) {
    const ol_value *like = i != OUTPUT && node->in[PAST] ? node->in[PAST] : node->in[Q];
    if (out[i]) out[i] = ol_cast(b, out[i], like->type.dtype);
  }
}

#define LINEAR_INPUTS(types)                                              \
  OL_INPUTS({"query", types}, {"key", OL_LIKE(Q)}, {"value", OL_LIKE(Q)}, \
            {"past_state", types, OL_OPTIONAL | OL_NOT_WEIGHT},           \
            {"decay", OL_LIKE(Q), OL_OPTIONAL}, {"beta", OL_LIKE(Q), OL_OPTIONAL})

const ol_op ol_op_linear_attention = {
    .name = "LinearAttention",
    .since = 27,
    .inputs = LINEAR_INPUTS(OL_F32_TYPE | OL_HALF_TYPES),
    .extra_outputs = 2,
    .expand = linear_expand,
};

static int64_t head_size(const ol_type *x, int64_t heads) {
  return ol_known(x->dims[2]) ? x->dims[2] / heads : OL_UNKNOWN;
}

static ol_status scan_types(ol_infer *c) {
  const ol_linear_params *p = c->params;
  if (p->decays != (c->in[DECAY] != NULL) || p->corrects != (c->in[BETA] != NULL)) {
    return OL_BAD_INPUT("its 'update_rule' takes %s 'decay' and %s 'beta'", p->decays ? "a" : "no",
                        p->corrects ? "a" : "no");
  }
  const int64_t *dims = c->in[Q]->dims;
  int64_t key_size = head_size(c->in[Q], p->query_heads);
  int64_t value_size = head_size(c->in[V], p->state_heads);
  int64_t width = OL_UNKNOWN;
  if (ol_known(value_size) &&
      !OL_CHECKED_MUL(value_size, OL_MAX(p->query_heads, p->state_heads), &width)) {
    return OL_BAD_INPUT("the output is too large");
  }
  c->out[OUTPUT] = (ol_type){ORLOP_FLOAT32, 3, {dims[0], dims[1], width}};
  c->out[PRESENT] = (ol_type){ORLOP_FLOAT32, 4, {dims[0], p->state_heads, key_size, value_size}};
  c->out[STATES] =
      (ol_type){ORLOP_FLOAT32, 5, {dims[0], dims[1], p->state_heads, key_size, value_size}};
  return NULL;
}

static ol_status scan_infer(ol_infer *c) {
  const ol_linear_params *p = c->params;
  const int64_t *state = c->out[PRESENT].dims;
  int64_t heads = p->state_heads;
  int64_t key_size = state[2];
  OL_TRY(ol_type_check_size(&c->out[PRESENT]));
  bool decays_by_head = c->in[DECAY] && c->in[DECAY]->dims[2] == heads;
  bool shares_beta = c->in[BETA] && c->in[BETA]->dims[2] == 1;
  const int64_t widths[] = {[Q] = p->query_heads * key_size,
                            [K] = p->key_heads * key_size,
                            [V] = heads * state[3],
                            [DECAY] = decays_by_head ? heads : heads * key_size,
                            [BETA] = shares_beta ? 1 : heads};
  for (size_t i = Q; i <= BETA; i++) {
    ol_int_list token_dims = OL_DIMS(state[0], c->in[Q]->dims[1], widths[i]);
    OL_TRY(ol_check_dims(ol_op_input(&ol_op_linear_attention, i)->name, c->in[i],
                         i == PAST ? (ol_int_list){state, 4} : token_dims));
  }
  return key_size ? NULL : OL_BAD_INPUT("the heads of 'query' are empty");
}

ol_linear_sizes ol_linear_measure(const ol_bind *c) {
  const ol_linear_params *p = c->params;
  ol_linear_sizes s = {.batch = (size_t)c->in[Q]->dims[0],
                       .tokens = (size_t)c->in[Q]->dims[1],
                       .heads = (size_t)p->state_heads,
                       .key_size = (size_t)head_size(c->in[Q], p->query_heads),
                       .value_size = (size_t)head_size(c->in[V], p->state_heads),
                       .heads_per_key = (size_t)(p->state_heads / p->key_heads),
                       .readers = (size_t)(p->query_heads / p->key_heads)};
  s.scale = p->scale != 0 ? p->scale : 1 / sqrtf((float)s.key_size);
  for (size_t i = Q; i <= BETA; i++) s.widths[i] = c->in[i] ? (size_t)c->in[i]->dims[2] : 0;
  return s;
}

static size_t thread_floats(const ol_linear_sizes *s) { /* a state, and the news for it */
  return ol_round_up((s->key_size + 1) * s->value_size, OL_LINE_FLOATS);
}

static ol_status scan_bind(ol_bind *c) {
  *(ol_linear_sizes *)c->args = ol_linear_measure(c);
  c->scratch_size = c->threads * thread_floats(c->args) * sizeof(float);
  return NULL;
}

size_t ol_linear_place(const ol_linear_sizes *s, int input, size_t token, size_t head) {
  size_t sharers = input == Q || input == K ? s->heads_per_key : 1;
  size_t part = s->widths[input] / (s->heads / sharers);
  return token * s->widths[input] + head / sharers * part;
}

static const float *part_of(const ol_run *r, int input, size_t token, size_t head) {
  return (const float *)r->in[input] + ol_linear_place(r->args, input, token, head);
}

void ol_linear_recall(const ol_linear_sizes *s, const float *state, const float *key, float factor,
                      float *y) {
  for (size_t row = 0; row < s->key_size; row++) {
    ol_row_add(s->value_size, factor * key[row], state + row * s->value_size, y);
  }
}

void ol_linear_write(const ol_linear_sizes *s, const float *key, const float *value, float factor,
                     float *state) {
  for (size_t row = 0; row < s->key_size; row++) {
    ol_row_add(s->value_size, factor * key[row], value, state + row * s->value_size);
  }
}

void ol_linear_decay(const ol_run *r, size_t token, size_t head, float *state) {
  if (!r->in[DECAY]) return;
  const ol_linear_sizes *s = r->args;
  const float *decay = part_of(r, DECAY, token, head);
  size_t parts = s->widths[DECAY] / s->heads;
  size_t part_size = s->key_size / parts * s->value_size;
  for (size_t i = 0; i < parts; i++) ol_row_scale(part_size, expf(decay[i]), state + i * part_size);
}

void ol_linear_news(const ol_run *r, size_t token, size_t head, const float *state, float *news) {
  const ol_linear_sizes *s = r->args;
  ol_row_set(s->value_size, part_of(r, V, token, head), news);
  if (r->in[BETA]) ol_linear_recall(s, state, part_of(r, K, token, head), -1, news);
}

float ol_linear_rate(const ol_run *r, size_t token, size_t head) {
  size_t width = ((const ol_linear_sizes *)r->args)->widths[BETA];
  return width ? ((const float *)r->in[BETA])[token * width + head % width] : 1;
}

void ol_linear_advance(const ol_run *r, size_t token, size_t head, float *state, float *news) {
  ol_linear_decay(r, token, head, state);
  ol_linear_news(r, token, head, state, news);
  ol_linear_write(r->args, part_of(r, K, token, head), news, ol_linear_rate(r, token, head), state);
}

static void read_state(const ol_run *r, size_t token, size_t head, const float *state) {
  const ol_linear_sizes *s = r->args;
  const float *queries = part_of(r, Q, token, head);
  float *y = (float *)r->out[OUTPUT] + (token * s->heads + head) * s->readers * s->value_size;
  ol_row_clear(s->readers * s->value_size, y);
  for (size_t i = 0; i < s->readers; i++) {
    ol_linear_recall(s, state, queries + i * s->key_size, s->scale, y + i * s->value_size);
  }
}

static void scan_head(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_linear_sizes *s = r->args;
  const float *past = r->in[PAST];
  float *states = r->out[STATES];
  size_t count = s->key_size * s->value_size;
  size_t head = task % s->heads;
  size_t first_token = task / s->heads * s->tokens;
  float *state = (float *)r->scratch + thread * thread_floats(s);
  ol_row_set(count, past ? past + task * count : NULL, state);
  for (size_t token = first_token; token < first_token + s->tokens; token++) {
    ol_linear_advance(r, token, head, state, state + count);
    read_state(r, token, head, state);
    if (states) ol_row_set(count, state, states + (token * s->heads + head) * count);
  }
  if (r->out[PRESENT]) ol_row_set(count, state, (float *)r->out[PRESENT] + task * count);
}

static ol_status scan_run(const ol_run *r) {
  const ol_linear_sizes *s = r->args;
  ol_parallel_tasks(r->pool, s->batch * s->heads, scan_head, r);
  return NULL;
}

const ol_op ol_op_linear_scan = {
    .name = "LinearScan",
    .domain = OL_INTERNAL,
    .inputs = LINEAR_INPUTS(OL_F32_TYPE),
    .extra_outputs = 2,
    .params_size = sizeof(ol_linear_params),
    .parse = ol_linear_parse,
    .types = scan_types,
    .infer = scan_infer,
    .args_size = sizeof(ol_linear_sizes),
    .bind = scan_bind,
    .run = scan_run,
    .grad = ol_linear_grad,
};
