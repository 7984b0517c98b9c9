/* ONNX Runtime's layer normalizations of a sum: of a residual connection, or of embeddings. */
#include "ops/contrib/contrib.h"

static void epsilon_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "epsilon", 1e-12f);
}

static ol_attr epsilon_of(const ol_node *node) {
  return OL_FLOAT("epsilon", *(const float *)node->params);
}

enum { NORMALIZED, MEAN, INVERSE_DEVIATION, SUM };

/* In this order, the product that gave the input can take both additions into its epilogue. */
static ol_value *residual_sum(ol_builder *b, const ol_node *node, ol_value *bias) {
  return ol_add(b, ol_add_optional(b, node->in[0], bias), node->in[1]);
}

static void skip_norm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[SUM] = residual_sum(b, node, node->in[4]);
  ol_emit_outputs(b, &ol_op_layer_normalization, OL_IN(out[SUM], node->in[2], node->in[3]),
                  OL_ATTRS(epsilon_of(node)), out,
                  node->out[MEAN] || node->out[INVERSE_DEVIATION] ? 3 : 1);
}

const ol_op ol_op_skip_layer_normalization = {
    .name = "SkipLayerNormalization",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"input", OL_FLOAT_TYPES}, {"skip", OL_LIKE(0)}, {"gamma", OL_LIKE(0), OL_WEIGHT},
                  {"beta", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT},
                  {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .extra_outputs = 3,
    .float32_outputs = OL_BIT(MEAN) | OL_BIT(INVERSE_DEVIATION),
    .params_size = sizeof(float),
    .parse = epsilon_parse,
    .expand = skip_norm_expand,
};

static void skip_rms_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[SUM] = residual_sum(b, node, node->in[3]);
  ol_value *results[2] = {0};
  ol_emit_outputs(b, &ol_op_simplified_layer_normalization, OL_IN(out[SUM], node->in[2]),
                  OL_ATTRS(epsilon_of(node)), results,
                  node->out[MEAN] || node->out[INVERSE_DEVIATION] ? 2 : 1);
  out[NORMALIZED] = results[0];
  out[INVERSE_DEVIATION] = results[1];
  if (node->out[MEAN]) out[MEAN] = ol_zeros_like(b, results[1]);
}

const ol_op ol_op_skip_simplified_layer_normalization = {
    .name = "SkipSimplifiedLayerNormalization",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"input", OL_FLOAT_TYPES}, {"skip", OL_LIKE(0)}, {"gamma", OL_LIKE(0), OL_WEIGHT},
                  {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .extra_outputs = 3,
    .float32_outputs = OL_BIT(MEAN) | OL_BIT(INVERSE_DEVIATION),
    .params_size = sizeof(float),
    .parse = epsilon_parse,
    .expand = skip_rms_expand,
};

enum { IDS, SEGMENT_IDS, WORDS, POSITIONS, SEGMENTS, GAMMA, BETA, MASK, POSITION_IDS };

/* How many tokens of each sample the mask keeps; 0 if there is no mask. */
static ol_value *count_tokens(ol_builder *b, const ol_node *node) {
  ol_value *mask = node->in[MASK] ? node->in[MASK] : ol_zeros_like(b, node->in[IDS]);
  ol_value *kept = ol_binary(b, &ol_op_equal, mask, ol_scalar(b, ORLOP_INT32, 1));
  return ol_emit(b, &ol_op_reduce_sum,
                 OL_IN(ol_cast(b, kept, ORLOP_INT32), ol_int_vector(b, (int64_t[]){1}, 1)),
                 OL_ATTRS(OL_INT("keepdims", 0)));
}

static void embed_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  for (size_t i = 0; i < node->input_count; i++) {
    int rank = i == GAMMA || i == BETA ? 1 : 2;
    ol_need_rank_in(b, ol_op_input(node->op, i)->name, in[i], rank, rank);
  }
  ol_need_together(b, node, SEGMENT_IDS, SEGMENTS);
  ol_value *positions = in[POSITION_IDS] ? in[POSITION_IDS] : ol_axis_positions(b, in[IDS], 1);
  ol_value *words = ol_binary(b, &ol_op_gather, in[WORDS], in[IDS]);
  ol_value *sum = ol_add(b, words, ol_binary(b, &ol_op_gather, in[POSITIONS], positions));
  if (in[SEGMENTS])
    sum = ol_add(b, sum, ol_binary(b, &ol_op_gather, in[SEGMENTS], in[SEGMENT_IDS]));
  out[2] = ol_reshape_like(b, sum, words); /* lets later nodes see that nothing was broadcast */
  out[0] = ol_emit(b, &ol_op_layer_normalization, OL_IN(out[2], in[GAMMA], in[BETA]),
                   OL_ATTRS(epsilon_of(node)));
  if (node->out[1]) out[1] = count_tokens(b, node);
}

const ol_op ol_op_embed_layer_normalization = {
    .name = "EmbedLayerNormalization",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"input_ids", OL_BIT(ORLOP_INT32)},
                        {"segment_ids", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                        {"word_embedding", OL_F32_TYPE, OL_WEIGHT},
                        {"position_embedding", OL_LIKE(WORDS), OL_WEIGHT},
                        {"segment_embedding", OL_LIKE(WORDS), OL_OPTIONAL | OL_WEIGHT},
                        {"gamma", OL_LIKE(WORDS), OL_WEIGHT}, {"beta", OL_LIKE(WORDS), OL_WEIGHT},
                        {"mask", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                        {"position_ids", OL_BIT(ORLOP_INT32), OL_OPTIONAL}),
    .extra_outputs = 2,
    .params_size = sizeof(float),
    .parse = epsilon_parse,
    .expand = embed_expand,
};
