/* The standard's Attention. */
#include <math.h>

#include "ops/attention/formula.h"

enum { Q, K, V, MASK, PAST_KEY, PAST_VALUE, LENGTHS };

/* What the last output shows. */
enum { SHOWS_PRODUCT, SHOWS_CAPPED, SHOWS_MASKED, SHOWS_WEIGHTS };

typedef struct {
  int64_t heads, shared_heads, left, right, shows;
  float scale, cap;
  orlop_dtype softmax_dtype; /* ORLOP_UNDEFINED if it is not stated */
} attention_params;

static int64_t read_window(ol_attr_reader *reader, const char *name) {
  int64_t size = ol_attr_int(reader, name, OL_ANY_DISTANCE);
  if (size < OL_ANY_DISTANCE) ol_attr_reject(reader, "attribute '%s' must be at least -1", name);
  return size;
}

static void attention_parse(ol_attr_reader *reader, void *params) {
  attention_params *p = params;
  p->heads = ol_attr_count(reader, "q_num_heads");
  p->shared_heads = ol_attr_count(reader, "kv_num_heads");
  p->left = read_window(reader, "left_window_size");
  p->right = read_window(reader, "right_window_size");
  if (ol_attr_bool(reader, "is_causal", false)) p->right = 0;
  p->scale = ol_attr_float(reader, "scale", NAN);
  p->cap = ol_attr_float(reader, "softcap", 0);
  p->shows = ol_attr_count(reader, "qk_matmul_output_mode");
  if (p->shows > SHOWS_WEIGHTS) ol_attr_reject(reader, "'qk_matmul_output_mode' must be 0 to 3");
  p->softmax_dtype = ol_attr_softmax_precision(reader);
}

static orlop_dtype working_dtype(const ol_node *node) {
  const attention_params *p = node->params;
  return ol_attention_dtype(node->in[Q]->type.dtype, p->softmax_dtype);
}

static ol_value *with_heads(ol_builder *b, const ol_node *node, size_t input) {
  const attention_params *p = node->params;
  ol_value *x = node->in[input];
  int rank = node->in[Q]->type.rank;
  if (!ol_need_rank_in(b, node->op->inputs.items[input].name, x, rank, rank) || rank == 4) return x;
  if (p->heads && p->shared_heads)
    return ol_split_heads(b, x, input == Q ? p->heads : p->shared_heads);
  return ol_builder_fail(b, OL_BAD_INPUT("inputs of 3 axes need 'q_num_heads' and 'kv_num_heads'"));
}

static ol_value *mask_as_bias(ol_builder *b, const ol_node *node, ol_value *keys) {
  orlop_dtype dtype = working_dtype(node);
  ol_value *mask = node->in[MASK];
  if (mask->type.dtype == ORLOP_BOOL) {
    mask = ol_where(b, mask, ol_scalar(b, dtype, 0), ol_scalar(b, dtype, -INFINITY));
  }
  /* From opset 24 on, a short last axis hides the other keys. Before, it broadcasts. */
  int rank = mask->type.rank;
  if (rank < 1 || (node->opset < 24 && mask->type.dims[rank - 1] <= 1)) {
    mask = ol_span_keys(b, mask, keys);
  }
  return ol_cast(b, mask, dtype);
}

static ol_attention_mask make_mask(ol_builder *b, const ol_node *node, ol_value *q, ol_value *k) {
  const attention_params *p = node->params;
  ol_attention_mask mask = {.lengths = node->in[LENGTHS], .left = p->left, .right = p->right};
  if (node->in[MASK]) mask.bias = mask_as_bias(b, node, k);
  if (node->in[PAST_KEY]) {
    mask.offsets = ol_axis_size(b, node->in[PAST_KEY], 2);
  } else if (mask.lengths) {
    mask.offsets = ol_sub(b, mask.lengths, ol_axis_size(b, q, 2));
  }
  return mask;
}

static void attention_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const attention_params *p = node->params;
  if (!ol_need_rank_in(b, "Q", node->in[Q], 3, 4)) return;
  ol_need_together(b, node, PAST_KEY, PAST_VALUE);
  orlop_dtype result = node->in[Q]->type.dtype;
  orlop_dtype dtype = working_dtype(node);
  ol_value *q = ol_cast(b, with_heads(b, node, Q), dtype);
  ol_value *k = out[1] = ol_after_past(b, node->in[PAST_KEY], with_heads(b, node, K));
  ol_value *v = out[2] = ol_after_past(b, node->in[PAST_VALUE], with_heads(b, node, V));
  ol_attention_mask mask = make_mask(b, node, q, k);

  ol_value *stages[SHOWS_WEIGHTS + 1];
  stages[SHOWS_PRODUCT] = ol_attention_scores(b, q, ol_cast(b, k, dtype), p->scale);
  stages[SHOWS_CAPPED] = ol_cap_scores(b, stages[SHOWS_PRODUCT], p->cap);
  stages[SHOWS_MASKED] = ol_mask_scores(b, stages[SHOWS_CAPPED], &mask);
  stages[SHOWS_WEIGHTS] = ol_attention_weights(b, stages[SHOWS_CAPPED], &mask);
  ol_value *y = ol_weigh_values(b, stages[SHOWS_WEIGHTS], ol_cast(b, v, dtype));
  out[0] = ol_cast(b, node->in[Q]->type.rank == 3 ? ol_merge_heads(b, y) : y, result);
  if (node->out[3]) out[3] = ol_cast(b, stages[p->shows], result);
}

const ol_op ol_op_attention = {
    .name = "Attention",
    .since = 23,
    .inputs =
        OL_INPUTS({"Q", OL_FLOAT_OR_HALF_TYPES}, {"K", OL_LIKE(Q)}, {"V", OL_FLOAT_OR_HALF_TYPES},
                  {"attn_mask", OL_FLOAT_OR_HALF_TYPES | OL_INTEGER_TYPES | OL_BOOL_TYPE,
                   OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"past_key", OL_LIKE(Q), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"past_value", OL_LIKE(V), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"nonpad_kv_seqlen", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .extra_outputs = 3,
    .float32_outputs = UINT32_MAX, /* the expansion gives each output its type */
    .params_size = sizeof(attention_params),
    .parse = attention_parse,
    .expand = attention_expand,
};
