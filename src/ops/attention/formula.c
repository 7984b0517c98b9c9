#include "ops/attention/formula.h"

#include <math.h>

#include "ops/misfits.h"

orlop_dtype ol_attr_softmax_precision(ol_attr_reader *reader) {
  int64_t precision = ol_attr_int(reader, "softmax_precision", ORLOP_UNDEFINED);
  if (ol_dtype_valid(precision) && ol_dtype_in((orlop_dtype)precision, OL_FLOAT_OR_HALF_TYPES))
    return (orlop_dtype)precision;
  if (precision != ORLOP_UNDEFINED)
    ol_attr_reject(reader, "attribute 'softmax_precision' must name a type of floats");
  return ORLOP_UNDEFINED;
}

orlop_dtype ol_attention_dtype(orlop_dtype queries, orlop_dtype softmax_precision) {
  bool wide = queries == ORLOP_FLOAT64 || softmax_precision == ORLOP_FLOAT64;
  return wide ? ORLOP_FLOAT64 : ORLOP_FLOAT32;
}

ol_value *ol_split_heads(ol_builder *b, ol_value *x, int64_t heads) {
  return ol_move_axis(b, ol_reshape(b, x, (int64_t[]){0, 0, heads, -1}, 4), 2, 1);
}

ol_value *ol_merge_heads(ol_builder *b, ol_value *x) {
  return ol_reshape(b, ol_move_axis(b, x, 1, 2), (int64_t[]){0, 0, -1}, 3);
}

ol_value *ol_after_past(ol_builder *b, ol_value *past, ol_value *x) {
  return past ? ol_concat(b, OL_IN(past, x), 2) : x;
}

/* The query heads that share a head of `shared` become more rows of one matrix. */
static ol_value *grouped_product(ol_builder *b, ol_value *x, ol_value *shared) {
  if (!ol_need_rank_in(b, "query", x, 4, 4) || !ol_need_rank_in(b, "key", shared, 4, 4)) {
    return &b->placeholder;
  }
  if (ol_dims_equal(x->type.dims[1], shared->type.dims[1])) {
    ol_need_same_batch(b, x, shared); /* MatMul would broadcast */
    return ol_binary(b, &ol_op_matmul, x, shared);
  }
  ol_value *rows = ol_binary(b, &ol_op_group_heads, x, shared);
  return ol_binary(b, &ol_op_ungroup_heads, ol_binary(b, &ol_op_matmul, rows, shared), x);
}

ol_value *ol_attention_scores(ol_builder *b, ol_value *q, ol_value *k, float scale) {
  ol_value *scores = grouped_product(b, q, ol_move_axis(b, k, 2, 3));
  if (!isnan(scale)) return ol_times(b, scores, scale);
  int64_t size = q->type.dims[3];
  if (size > 0) return ol_times(b, scores, 1 / sqrt((double)size));
  ol_value *measured = ol_cast(b, ol_axis_size(b, q, 3), q->type.dtype);
  return ol_div(b, scores, ol_unary(b, &ol_op_sqrt, measured));
}

ol_value *ol_cap_scores(ol_builder *b, ol_value *scores, float cap) {
  if (!(cap > 0)) return scores;
  return ol_times(b, ol_unary(b, &ol_op_tanh, ol_times(b, scores, 1.0 / cap)), cap);
}

ol_value *ol_span_keys(ol_builder *b, ol_value *bias, ol_value *k) {
  int rank = bias->type.rank;
  if (rank > 0 && ol_dims_equal(bias->type.dims[rank - 1], k->type.dims[2])) return bias;
  return ol_binary(b, &ol_op_expand, bias, ol_axis_size(b, k, 2));
}

static ol_value *apply_mask(ol_builder *b, ol_value *scores, const ol_attention_mask *mask,
                            bool normalizes) {
  return ol_emit(b, &ol_op_attention_weights,
                 OL_IN(scores, mask->bias, mask->offsets, mask->lengths, mask->sinks),
                 OL_ATTRS(OL_INT("left", mask->left), OL_INT("right", mask->right),
                          OL_INT("normalizes", normalizes)));
}

ol_value *ol_mask_scores(ol_builder *b, ol_value *scores, const ol_attention_mask *mask) {
  return apply_mask(b, scores, mask, false);
}

ol_value *ol_attention_weights(ol_builder *b, ol_value *scores, const ol_attention_mask *mask) {
  return apply_mask(b, scores, mask, true);
}

ol_value *ol_weigh_values(ol_builder *b, ol_value *weights, ol_value *v) {
  return grouped_product(b, weights, v);
}

static void restore_shape(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_reshape_like(b, g->d_out[0], g->in[0]);
}

static ol_status group_heads_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  const ol_type *shared = c->in[1];
  int64_t heads = x->dims[1];
  int64_t groups = shared->dims[1];
  bool known = ol_known(heads) && ol_known(groups);
  OL_TRY(ol_check_same_batch(x, shared));
  if (known && (groups == 0 || heads % groups != 0)) {
    return OL_BAD_INPUT("%zu query heads cannot share %zu heads of keys and values", (size_t)heads,
                        (size_t)groups);
  }
  c->out[0] = *x;
  c->out[0].dims[1] = groups;
  c->out[0].dims[2] = known && ol_known(x->dims[2]) ? heads / groups * x->dims[2] : OL_UNKNOWN;
  return NULL;
}

const ol_op ol_op_group_heads = {
    .name = "GroupHeads",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"shared", OL_FLOAT_TYPES, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = group_heads_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static ol_status ungroup_heads_infer(ol_infer *c) {
  c->out[0] = *c->in[1];
  c->out[0].dims[3] = c->in[0]->dims[3];
  return NULL;
}

const ol_op ol_op_ungroup_heads = {
    .name = "UngroupHeads",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"product", OL_FLOAT_TYPES}, {"ungrouped", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = ungroup_heads_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};
