/* ONNX Runtime's Attention and QAttention, which project their own queries, keys and values, and
 * its MultiHeadAttention, which is given them. */
#include "ops/attention/formula.h"
#include "ops/contrib/contrib.h"
#include "ops/quant/integer.h"

enum { Q, K, V, OPERANDS };

typedef struct {
  int64_t heads;
  float scale, filler;
  bool causal;
  ol_int_list sizes;
} heads_params;

static void heads_parse(ol_attr_reader *reader, void *params) {
  heads_params *p = params;
  p->heads = ol_attr_required_count(reader, "num_heads");
  p->scale = ol_attr_attention_scale(reader);
  p->filler = ol_attr_float(reader, "mask_filter_value", -10000);
  p->causal = ol_attr_bool(reader, "unidirectional", false);
  p->sizes = ol_attr_ints(reader, "qkv_hidden_sizes");
  ol_attr_refuse(reader, "do_rotary");
  ol_attr_refuse(reader, "past_present_share_buffer");
}

/* All but the operands may be NULL. */
typedef struct {
  ol_value *operands[OPERANDS]; /* split into heads; `attend` puts the past before them */
  ol_value *past[OPERANDS];
  ol_value *padding, *bias;
} attention_inputs;

/* Where the causal mask puts the first query. A lone query sees every key. */
static ol_value *first_position(ol_builder *b, const attention_inputs *in) {
  ol_value *one = ol_scalar(b, ORLOP_INT64, 1);
  ol_value *alone = ol_binary(b, &ol_op_equal, ol_axis_size(b, in->operands[Q], 2), one);
  ol_value *past = in->past[K] ? ol_axis_size(b, in->past[K], 2) : ol_scalar(b, ORLOP_INT64, 0);
  return ol_where(b, alone, ol_axis_size(b, in->operands[K], 2), past);
}

static ol_value *attend(ol_builder *b, const heads_params *p, attention_inputs *in) {
  for (int i = K; i <= V; i++) in->operands[i] = ol_after_past(b, in->past[i], in->operands[i]);
  ol_value *scores = ol_attention_scores(b, in->operands[Q], in->operands[K], p->scale);
  ol_attention_mask mask = OL_NO_MASK;
  if (p->causal) {
    mask.right = 0;
    mask.offsets = first_position(b, in);
  }
  if (in->padding) {
    mask.bias = ol_emit(b, &ol_op_padding_bias, OL_IN(in->padding, scores),
                        OL_ATTRS(OL_FLOAT("filler", p->filler)));
  }
  if (in->bias) {
    ol_need_dims(b, "attention_bias", in->bias,
                 OL_DIMS(OL_UNKNOWN, OL_UNKNOWN, scores->type.dims[2], scores->type.dims[3]));
    mask.bias = ol_add_optional(b, ol_span_keys(b, in->bias, in->operands[K]), mask.bias);
  }
  ol_value *weights = ol_attention_weights(b, scores, &mask);
  return ol_merge_heads(b, ol_weigh_values(b, weights, in->operands[V]));
}

/* Cuts the last axis into its parts for the queries, keys and values. */
static void split_operands(ol_builder *b, const heads_params *p, ol_value *x, ol_value **parts) {
  ol_value *sizes = p->sizes.count ? ol_int_vector(b, p->sizes.items, p->sizes.count) : NULL;
  ol_split_axis(b, x, -1, sizes, parts, OPERANDS);
}

/* For the operators whose past and present are keys and values in one tensor. */
static void self_attend(ol_builder *b, const ol_node *node, attention_inputs *in, ol_value *past,
                        ol_value **out) {
  const heads_params *p = node->params;
  ol_value *first_axis = ol_int_vector(b, (int64_t[]){0}, 1);
  for (int i = Q; i <= V; i++) in->operands[i] = ol_split_heads(b, in->operands[i], p->heads);
  if (past &&
      ol_need_dims(b, "past", past, OL_DIMS(2, OL_UNKNOWN, p->heads, OL_UNKNOWN, OL_UNKNOWN))) {
    ol_split_axis(b, past, 0, NULL, &in->past[K], 2);
    for (int i = K; i <= V; i++)
      in->past[i] = ol_binary(b, &ol_op_squeeze, in->past[i], first_axis);
  }
  out[0] = attend(b, p, in);
  if (!node->out[1]) return;
  ol_value *keys = ol_binary(b, &ol_op_unsqueeze, in->operands[K], first_axis);
  ol_value *values = ol_binary(b, &ol_op_unsqueeze, in->operands[V], first_axis);
  out[1] = ol_concat(b, OL_IN(keys, values), 0);
}

/* The weights are split, and not the product, since that happens only once. */
static void attention_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { INPUT, WEIGHTS, BIAS, PADDING, PAST, SCORE_BIAS };
  ol_need_rank_in(b, "input", node->in[INPUT], 3, 3);
  ol_need_rank_in(b, "weights", node->in[WEIGHTS], 2, 2);
  ol_need_rank_in(b, "bias", node->in[BIAS], 1, 1);
  ol_value *weights[OPERANDS];
  ol_value *biases[OPERANDS] = {0};
  split_operands(b, node->params, node->in[WEIGHTS], weights);
  if (node->in[BIAS]) split_operands(b, node->params, node->in[BIAS], biases);
  attention_inputs in = {.padding = node->in[PADDING], .bias = node->in[SCORE_BIAS]};
  for (int i = Q; i <= V; i++) {
    ol_value *product = ol_binary(b, &ol_op_matmul, node->in[INPUT], weights[i]);
    in.operands[i] = ol_add_optional(b, product, biases[i]);
  }
  self_attend(b, node, &in, node->in[PAST], out);
}

const ol_op ol_op_contrib_attention = {
    .name = "Attention",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_F32_TYPE}, {"weights", OL_LIKE(0), OL_WEIGHT},
                        {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                        {"mask_index", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                        {"past", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"attention_bias", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"past_sequence_length", OL_BIT(ORLOP_INT32), OL_OPTIONAL}),
    .extra_outputs = 1,
    .params_size = sizeof(heads_params),
    .parse = heads_parse,
    .expand = attention_expand,
};

static void quantized_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { INPUT, WEIGHTS, BIAS, SCALE, WEIGHT_SCALE, PADDING, ZERO, WEIGHT_ZERO, PAST };
  ol_value *const *given = node->in;
  ol_need_rank_in(b, "input", given[INPUT], 3, 3);
  ol_need_rank_in(b, "weight", given[WEIGHTS], 2, 2);
  ol_value *product = ol_emit(b, &ol_op_matmul_integer_to_float,
                              OL_IN(given[INPUT], given[WEIGHTS], given[SCALE], given[WEIGHT_SCALE],
                                    given[ZERO], given[WEIGHT_ZERO], given[BIAS]),
                              OL_NO_ATTRS);
  attention_inputs in = {.padding = given[PADDING]};
  split_operands(b, node->params, product, in.operands);
  self_attend(b, node, &in, given[PAST], out);
}

const ol_op ol_op_quantized_attention = {
    .name = "QAttention",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS(
        {"input", OL_BYTE_TYPES}, {"weight", OL_BYTE_TYPES}, {"bias", OL_F32_TYPE, OL_WEIGHT},
        OL_SCALE_INPUT("input_scale"), OL_SCALE_INPUT("weight_scale"),
        {"mask_index", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
        {"input_zero_point", OL_LIKE(0), OL_OPTIONAL},
        {"weight_zero_point", OL_LIKE(1), OL_OPTIONAL}, {"past", OL_F32_TYPE, OL_OPTIONAL}),
    .extra_outputs = 1,
    .params_size = sizeof(heads_params),
    .parse = heads_parse,
    .expand = quantized_expand,
};

static void split_bias(ol_builder *b, const ol_node *node, ol_value *bias, ol_value **parts) {
  ol_value *width = ol_axis_size(b, node->in[Q], 2);
  ol_value *rest = ol_sub(b, ol_axis_size(b, bias, 0), ol_add(b, width, width));
  ol_value *sizes = ol_concat(b, OL_IN(width, width, rest), 0);
  ol_split_axis(b, bias, 0, sizes, parts, OPERANDS);
}

/* Keys and values that are split into heads already have had their bias. */
static void multi_head_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { BIAS = OPERANDS, PADDING, SCORE_BIAS, PAST_KEY, PAST_VALUE, PAST_LENGTH, INDIRECTION };
  const heads_params *p = node->params;
  ol_refuse_input(b, node, PAST_LENGTH);
  ol_refuse_input(b, node, INDIRECTION);
  if (!node->in[K] || !node->in[V]) {
    ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "packed keys and values are not supported"));
    return;
  }
  ol_need_together(b, node, PAST_KEY, PAST_VALUE);
  ol_need_rank_in(b, "bias", node->in[BIAS], 1, 1);
  for (size_t i = Q; i <= V; i++) {
    ol_need_rank_in(b, ol_op_input(node->op, i)->name, node->in[i], 3, i == Q ? 3 : 4);
  }
  ol_value *biases[OPERANDS] = {0};
  if (node->in[BIAS]) split_bias(b, node, node->in[BIAS], biases);
  attention_inputs in = {.past = {[K] = node->in[PAST_KEY], [V] = node->in[PAST_VALUE]},
                         .padding = node->in[PADDING],
                         .bias = node->in[SCORE_BIAS]};
  for (int i = Q; i <= V; i++) {
    ol_value *x = node->in[i];
    in.operands[i] =
        x->type.rank == 4 ? x : ol_split_heads(b, ol_add_optional(b, x, biases[i]), p->heads);
  }
  out[0] = attend(b, p, &in);
  out[1] = in.operands[K];
  out[2] = in.operands[V];
}

const ol_op ol_op_multi_head_attention = {
    .name = "MultiHeadAttention",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"query", OL_F32_TYPE}, {"key", OL_LIKE(0), OL_OPTIONAL},
                  {"value", OL_LIKE(0), OL_OPTIONAL}, {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                  {"key_padding_mask", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                  {"attention_bias", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"past_key", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"past_value", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                  {"past_sequence_length", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                  {"cache_indirection", OL_BIT(ORLOP_INT32), OL_OPTIONAL}),
    .extra_outputs = 3,
    .params_size = sizeof(heads_params),
    .parse = heads_parse,
    .expand = multi_head_expand,
};
