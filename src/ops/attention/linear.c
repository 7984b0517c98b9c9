/* LinearAttention: each head keeps a matrix [key size, value size] in place of all past keys and
 * values. A task takes one head of one sample through all tokens, so its matrix stays cached. */
#include <math.h>
#include <string.h>

#include "ops/dimensions.h"

enum { Q, K, V, PAST, DECAY, BETA };
enum { OUTPUT, PRESENT, STATES };

typedef struct {
  int64_t query_heads, key_heads, state_heads;
  float scale;
  bool decays, corrects;
} linear_params;

static void linear_parse(ol_attr_reader *reader, void *params) {
  enum { GATED_DELTA, GATED, DELTA, LINEAR };
  static const char *const rules[] = {"gated_delta", "gated", "delta", "linear", NULL};
  linear_params *p = params;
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

#define LINEAR_INPUTS(types)                                                        \
  OL_INPUTS({"query", types}, {"key", OL_LIKE(Q)}, {"value", OL_LIKE(Q)},           \
            {"past_state", types, OL_OPTIONAL}, {"decay", OL_LIKE(Q), OL_OPTIONAL}, \
            {"beta", OL_LIKE(Q), OL_OPTIONAL})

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
  const linear_params *p = c->params;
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
  const linear_params *p = c->params;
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

typedef struct {
  size_t batch, tokens, heads, key_size, value_size;
  size_t heads_per_key, readers; /* the latter: query heads for each state */
  size_t widths[BETA + 1];
  float scale;
} scan_args;

static size_t thread_floats(const scan_args *a) { /* a state, and the value to write into it */
  return ol_round_up((a->key_size + 1) * a->value_size, OL_LINE_FLOATS);
}

static ol_status scan_bind(ol_bind *c) {
  const linear_params *p = c->params;
  const int64_t *dims = c->out[STATES].dims;
  scan_args *a = c->args;
  *a = (scan_args){.batch = (size_t)dims[0],
                   .tokens = (size_t)dims[1],
                   .heads = (size_t)dims[2],
                   .key_size = (size_t)dims[3],
                   .value_size = (size_t)dims[4],
                   .heads_per_key = (size_t)(p->state_heads / p->key_heads),
                   .readers = (size_t)(p->query_heads / p->key_heads),
                   .scale = p->scale != 0 ? p->scale : 1 / sqrtf((float)dims[3])};
  for (size_t i = Q; i <= BETA; i++) a->widths[i] = c->in[i] ? (size_t)c->in[i]->dims[2] : 0;
  c->scratch_size = c->threads * thread_floats(a) * sizeof(float);
  return NULL;
}

static void add_multiple(size_t n, float factor, const float *restrict x, float *restrict y) {
  for (size_t i = 0; i < n; i++) y[i] += factor * x[i];
}

static void multiply(size_t n, float factor, float *y) {
  for (size_t i = 0; i < n; i++) y[i] *= factor;
}

/* y += factor * key * state */
static void recall(const scan_args *a, const float *state, const float *key, float factor,
                   float *y) {
  for (size_t row = 0; row < a->key_size; row++) {
    add_multiple(a->value_size, factor * key[row], state + row * a->value_size, y);
  }
}

static const float *token_of(const ol_run *r, int input, size_t token) {
  return (const float *)r->in[input] + token * ((const scan_args *)r->args)->widths[input];
}

static void decay_state(const scan_args *a, const float *decay, size_t head, float *state) {
  size_t parts = a->widths[DECAY] / a->heads;
  size_t part_size = a->key_size / parts * a->value_size;
  for (size_t i = 0; i < parts; i++) {
    multiply(part_size, expf(decay[head * parts + i]), state + i * part_size);
  }
}

static void take_token(const ol_run *r, size_t token, size_t head, float *state, float *value) {
  const scan_args *a = r->args;
  size_t n = a->value_size;
  size_t key_head = head / a->heads_per_key;
  const float *key = token_of(r, K, token) + key_head * a->key_size;
  if (r->in[DECAY]) decay_state(a, token_of(r, DECAY, token), head, state);
  memcpy(value, token_of(r, V, token) + head * n, n * sizeof(float));
  if (r->in[BETA]) {
    recall(a, state, key, -1, value);
    multiply(n, token_of(r, BETA, token)[head % a->widths[BETA]], value);
  }
  for (size_t row = 0; row < a->key_size; row++) add_multiple(n, key[row], value, state + row * n);

  for (size_t reader = 0; reader < a->readers; reader++) {
    const float *query = token_of(r, Q, token) + (key_head * a->readers + reader) * a->key_size;
    float *y = (float *)r->out[OUTPUT] + ((token * a->heads + head) * a->readers + reader) * n;
    memset(y, 0, n * sizeof(float));
    recall(a, state, query, a->scale, y);
  }
}

static void scan_head(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const scan_args *a = r->args;
  size_t count = a->key_size * a->value_size;
  size_t size = count * sizeof(float);
  size_t head = task % a->heads;
  size_t first_token = task / a->heads * a->tokens;
  float *state = (float *)r->scratch + thread * thread_floats(a);
  memset(state, 0, size);
  if (r->in[PAST]) memcpy(state, (const float *)r->in[PAST] + task * count, size);
  for (size_t token = first_token; token < first_token + a->tokens; token++) {
    take_token(r, token, head, state, state + count);
    if (!r->out[STATES]) continue;
    memcpy((float *)r->out[STATES] + (token * a->heads + head) * count, state, size);
  }
  if (r->out[PRESENT]) memcpy((float *)r->out[PRESENT] + task * count, state, size);
}

static ol_status scan_run(const ol_run *r) {
  const scan_args *a = r->args;
  ol_parallel_tasks(r->pool, a->batch * a->heads, scan_head, r);
  return NULL;
}

const ol_op ol_op_linear_scan = {
    .name = "LinearScan",
    .domain = OL_INTERNAL,
    .inputs = LINEAR_INPUTS(OL_F32_TYPE),
    .extra_outputs = 2,
    .params_size = sizeof(linear_params),
    .parse = linear_parse,
    .types = scan_types,
    .infer = scan_infer,
    .args_size = sizeof(scan_args),
    .bind = scan_bind,
    .run = scan_run,
};
