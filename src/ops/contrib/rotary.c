/* ONNX Runtime's RotaryEmbedding, which orders its inputs in its own way. */
#include "ops/attention/rotary.h"

#include "ops/contrib/contrib.h"

static void embedding_parse(ol_attr_reader *reader, void *params) {
  ol_rotary_parse(reader, params);
  ol_attr_refuse(reader, "is_packed_batching");
}

/* A lone position is that of the first token. */
static void embedding_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  ol_value *positions = node->in[1];
  if (!ol_need_rank_in(b, "input", x, 3, 4)) return;
  if (positions->type.rank < 2) positions = ol_positions_from(b, positions, x, x->type.rank - 2);
  out[0] = ol_rotate(b, x, node->in[2], node->in[3], positions, *(const ol_rotation *)node->params);
}

const ol_op ol_op_contrib_rotary_embedding = {
    .name = "RotaryEmbedding",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_F32_TYPE}, {"position_ids", OL_BIT(ORLOP_INT64)},
                        {"cos_cache", OL_LIKE(0), OL_NOT_WEIGHT},
                        {"sin_cache", OL_LIKE(0), OL_NOT_WEIGHT}),
    .params_size = sizeof(ol_rotation),
    .parse = embedding_parse,
    .expand = embedding_expand,
};
