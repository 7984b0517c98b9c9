/* ONNX Runtime's GroupQueryAttention, in which each sample has a cache of its own length. */
#include "ops/attention/formula.h"
#include "ops/attention/rotary.h"
#include "ops/contrib/contrib.h"

enum {
  Q,
  K,
  V,
  PAST_KEY,
  PAST_VALUE,
  LAST_POSITIONS,
  TOTAL_LENGTH,
  COSINES,
  SINES,
  POSITIONS,
  SCORE_BIAS,
  SINKS,
  FIRST_UNSUPPORTED
};

typedef struct {
  int64_t heads, shared_heads, window;
  float scale, cap;
  bool causal, rotates, interleaved, smooths;
} group_params;

static void group_parse(ol_attr_reader *reader, void *params) {
  group_params *p = params;
  p->heads = ol_attr_required_count(reader, "num_heads");
  p->shared_heads = ol_attr_required_count(reader, "kv_num_heads");
  p->window = ol_attr_int(reader, "local_window_size", OL_ANY_DISTANCE);
  if (p->window == 0) ol_attr_reject(reader, "attribute 'local_window_size' is 0");
  p->scale = ol_attr_attention_scale(reader);
  p->cap = ol_attr_float(reader, "softcap", 0);
  p->causal = ol_attr_bool(reader, "causal", true);
  p->rotates = ol_attr_bool(reader, "do_rotary", false);
  p->interleaved = ol_attr_bool(reader, "rotary_interleaved", false);
  p->smooths = ol_attr_int(reader, "smooth_softmax", 0) == 1;
  ol_attr_refuse(reader, "sliding_window_cache");
  ol_attr_refuse(reader, "kv_cache_bit_width");
}

static void split_operands(ol_builder *b, const ol_node *node, ol_value **operands) {
  const group_params *p = node->params;
  int64_t heads[] = {p->heads, p->shared_heads, p->shared_heads};
  if (node->in[K]) {
    for (int i = Q; i <= V; i++) operands[i] = ol_split_heads(b, node->in[i], heads[i]);
    return;
  }
  ol_value *all = ol_reshape(b, node->in[Q], (int64_t[]){0, 0, heads[Q] + 2 * heads[K], -1}, 4);
  ol_split_axis(b, all, 2, ol_int_vector(b, heads, 3), operands, 3);
  for (int i = Q; i <= V; i++) operands[i] = ol_move_axis(b, operands[i], 2, 1);
}

static void rotate_operands(ol_builder *b, const ol_node *node, ol_value *starts,
                            ol_value **operands) {
  ol_rotation rotation = {.width = OL_ROTATE_AS_TABLES,
                          .interleaved = ((const group_params *)node->params)->interleaved};
  ol_value *positions = node->in[POSITIONS];
  if (!positions) positions = ol_positions_from(b, starts, operands[Q], 2);
  for (int i = Q; i <= K; i++) {
    operands[i] =
        ol_rotate(b, operands[i], node->in[COSINES], node->in[SINES], positions, rotation);
  }
}

static bool check_inputs(ol_builder *b, const ol_node *node) {
  ol_value *const *in = node->in;
  for (size_t i = FIRST_UNSUPPORTED; i < node->input_count; i++) ol_refuse_input(b, node, i);
  for (size_t i = Q; i <= V; i++) ol_need_rank_in(b, ol_op_input(node->op, i)->name, in[i], 3, 3);
  ol_need_together(b, node, K, V);
  ol_need_together(b, node, PAST_KEY, PAST_VALUE);
  if (((const group_params *)node->params)->rotates && (!in[COSINES] || !in[SINES])) {
    ol_builder_fail(b, OL_BAD_INPUT("'do_rotary' needs 'cos_cache' and 'sin_cache'"));
  }
  return !b->status;
}

static void group_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const group_params *p = node->params;
  if (!check_inputs(b, node)) return;
  ol_value *operands[V + 1];
  split_operands(b, node, operands);

  ol_attention_mask mask = {.bias = node->in[SCORE_BIAS],
                            .sinks = node->in[SINKS],
                            .left = p->window > 0 ? p->window - 1 : OL_ANY_DISTANCE,
                            .right = p->causal ? 0 : OL_ANY_DISTANCE};
  ol_value *last = ol_reshape(b, node->in[LAST_POSITIONS], (int64_t[]){-1}, 1);
  mask.lengths = ol_plus(b, ol_cast(b, last, ORLOP_INT64), 1);

  /* A sample that is shorter than the queries is a padded prompt, and has no past. */
  ol_value *before = ol_sub(b, mask.lengths, ol_axis_size(b, operands[Q], 2));
  mask.offsets = ol_binary(b, &ol_op_max, before, ol_scalar(b, ORLOP_INT64, 0));
  if (p->smooths && !mask.sinks)
    mask.sinks = ol_emit_data(b, &(ol_type){ORLOP_FLOAT32, 1, {1}}, NULL);
  if (p->rotates) rotate_operands(b, node, mask.offsets, operands);
  for (int i = K; i <= V; i++) {
    ol_value *past = node->in[i == K ? PAST_KEY : PAST_VALUE];
    out[i] = ol_emit(b, &ol_op_extend_cache,
                     OL_IN(operands[i], past, mask.offsets, node->in[TOTAL_LENGTH]), OL_NO_ATTRS);
  }
  ol_value *scores =
      ol_cap_scores(b, ol_attention_scores(b, operands[Q], out[K], p->scale), p->cap);
  out[0] = ol_merge_heads(b, ol_weigh_values(b, ol_attention_weights(b, scores, &mask), out[V]));
}

const ol_op ol_op_group_query_attention = {
    .name = "GroupQueryAttention",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS(
        {"query", OL_F32_TYPE}, {"key", OL_LIKE(0), OL_OPTIONAL},
        {"value", OL_LIKE(0), OL_OPTIONAL}, {"past_key", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
        {"past_value", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT}, {"seqlens_k", OL_BIT(ORLOP_INT32)},
        {"total_sequence_length", OL_BIT(ORLOP_INT32)},
        {"cos_cache", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
        {"sin_cache", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
        {"position_ids", OL_BIT(ORLOP_INT64), OL_OPTIONAL},
        {"attention_bias", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
        {"head_sink", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}, {"k_scale", OL_ANY_TYPE, OL_OPTIONAL},
        {"v_scale", OL_ANY_TYPE, OL_OPTIONAL}, {"q_norm_weight", OL_ANY_TYPE, OL_OPTIONAL},
        {"k_norm_weight", OL_ANY_TYPE, OL_OPTIONAL}, {"query_seqlens", OL_ANY_TYPE, OL_OPTIONAL}),
    .extra_outputs = 3,
    .params_size = sizeof(group_params),
    .parse = group_parse,
    .expand = group_expand,
};
