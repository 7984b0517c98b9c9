/* The gradients of MaxPool and AveragePool. No input gives their result's shape, so it comes from
 * the forward node where that can be found, and otherwise from what the model declares. */
#include "ops/conv/pool.h"

#include "onnx/fields.h"
#include "onnx/read_type.h"
#include "onnx/wire.h"
#include "ops/ort_training/records.h"

enum { DY, INDICES };

static ol_type declared_result(ol_builder *b) {
  ol_value declared = {.type.rank = OL_UNKNOWN};
  const ol_value *result = b->origin && b->origin->output_count ? b->origin->out[0] : NULL;
  if (!result) return declared.type;
  if (result->type.rank >= 0) return result->type;
  ol_bytes stated = ol_last_payload(result->declaration, VALUE_TYPE);
  ol_builder_fail(b, ol_read_declared_type(&b->graph->arena, stated, &declared));
  return declared.type;
}

/* A value with the shape of dX, for readers of shapes: the images and channels of dY, and the
 * declared sides. */
static ol_value *like_result(ol_builder *b, ol_value *dy) {
  ol_type result = declared_result(b);
  int rank = dy->type.rank;
  bool declared = result.rank == rank;
  int64_t sides[OL_MAX_RANK] = {1, 1};
  for (int i = 2; declared && i < rank; i++) {
    sides[i] = result.dims[i];
    declared = ol_known(sides[i]);
  }
  if (!declared) {
    return ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL,
                                       "the model must declare the shape of its result, with a "
                                       "number for each axis after the channels"));
  }
  return ol_binary(b, &ol_op_expand, ol_reduce_image(b, &ol_op_reduce_sum, dy),
                   ol_int_vector(b, sides, (size_t)rank));
}

static void average_pool_grad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_pooling_params *p = node->params;
  int rank = ol_pooled_rank(b, &p->window, node->in[DY]);
  if (!ol_need_rank(b, node->in[DY])) return;
  ol_value *x = ol_channels_last(b, like_result(b, node->in[DY]), rank);
  ol_value *dy = ol_channels_last(b, node->in[DY], rank);
  out[0] = ol_channels_first(b, ol_emit_pool_grad(b, dy, x, NULL, ol_pool_attrs(b, node)), rank);
}

const ol_op ol_op_ort_average_pool_grad = {
    .name = "AveragePoolGrad",
    .since = 9,
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_average_pool_parse,
    .expand = average_pool_grad_expand,
    .no_gradient = OL_BACKWARD_REASON,
};

/* The channels-last node with which a MaxPool finds `indices`, or NULL. */
static const ol_node *finder_of(const ol_value *indices) {
  const ol_node *transpose = indices->producer;
  if (!transpose || transpose->op != &ol_op_transpose) return NULL;
  const ol_node *finder = transpose->in[0]->producer;
  return finder && finder->op == &ol_op_plain_pool ? finder : NULL;
}

/* Comparing the input with its maxima is faster than finding the indices, which then go unused. */
static ol_value *by_comparison(ol_builder *b, ol_value *dy, const ol_node *finder) {
  ol_value *x = finder->in[0];
  int rank = x->type.rank;
  bool was_widened = x->producer && x->producer->op == &ol_op_cast &&
                     x->producer->in[0]->type.dtype == dy->type.dtype;
  if (was_widened) x = x->producer->in[0];
  ol_value *y = ol_emit_pool(b, x, finder->attrs);
  ol_value *gradient = ol_cast(b, ol_channels_last(b, dy, rank), x->type.dtype);
  gradient = ol_emit_pool_grad(b, gradient, x, y, finder->attrs);
  return ol_channels_first(b, ol_cast(b, gradient, dy->type.dtype), rank);
}

static ol_value *flat(ol_builder *b, ol_value *x) {
  return ol_reshape(b, x, (int64_t[]){-1}, 1);
}

static ol_value *by_scattering(ol_builder *b, const ol_node *node) {
  if (((const ol_pooling_params *)node->params)->column_major) {
    return ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED,
                                       "with 'storage_order', the indices must "
                                       "come straight from a MaxPool"));
  }
  ol_value *like = like_result(b, node->in[DY]);
  ol_value *sums = ol_emit(
      b, &ol_op_scatter_elements,
      OL_IN(flat(b, ol_zeros_like(b, like)), flat(b, node->in[INDICES]), flat(b, node->in[DY])),
      OL_ATTRS(OL_STRING("reduction", "add")));
  return ol_reshape_like(b, sums, like);
}

static void max_pool_grad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  if (!ol_need_shape_of(b, "Indices", node->in[INDICES], node->in[DY])) return;
  if (!ol_need_rank_in(b, "dY", node->in[DY], 3, OL_MAX_RANK)) return;
  const ol_node *finder = finder_of(node->in[INDICES]);
  out[0] = finder ? by_comparison(b, node->in[DY], finder) : by_scattering(b, node);
}

const ol_op ol_op_ort_max_pool_grad = {
    .name = "MaxPoolGrad",
    .since = 9,
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"Indices", OL_BIT(ORLOP_INT64)}),
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_max_pool_parse,
    .expand = max_pool_grad_expand,
    .no_gradient = OL_BACKWARD_REASON,
};
