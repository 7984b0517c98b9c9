/* The gradients of the Gather operators and of Slice, which are given the shape of the data.
 *
 * The generator takes two dynamic dimensions to be equal even where one is 1, as in the position
 * embeddings of BERT, and then leaves out the sum that undoes the broadcast. So these sum `dY` to
 * the shape of what was selected. The data and the selection are only inferred, never computed. */
#include "ops/index/addressing.h"
#include "ops/math/elementwise.h"
#include "ops/ort_training/records.h"

#define SHAPE_INPUT {"shape", OL_BIT(ORLOP_INT64), OL_SHAPES}

static ol_value *stand_in_for_data(ol_builder *b, ol_value *shape, const ol_value *dy) {
  return ol_binary(b, &ol_op_expand, ol_number_like(b, dy, 0), shape);
}

static ol_value *ungather(ol_builder *b, const ol_node *node, const ol_op *gather, ol_value *shape,
                          ol_value *indices, ol_value *dy) {
  const ol_addressing *addressing = node->params;
  ol_value *data = stand_in_for_data(b, shape, dy);
  ol_value *selection = ol_emit(b, gather, OL_IN(data, indices), node->attrs);
  return ol_ungather(b, *addressing, data, indices, ol_sum_like(b, dy, selection));
}

static void gather_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather.parse(reader, params);
}

static void gather_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ungather(b, node, &ol_op_gather, node->in[0], node->in[1], node->in[2]);
}

const ol_op ol_op_ort_gather_grad = {
    OL_ORT_BACKWARD_RECORD("GatherGrad"),
    .inputs = OL_INPUTS(SHAPE_INPUT, {"indices", OL_INDEX_TYPES}, {"dY", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_addressing),
    .parse = gather_parse,
    .expand = gather_expand,
};

static void gather_nd_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather_nd.parse(reader, params);
}

static void gather_nd_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ungather(b, node, &ol_op_gather_nd, node->in[0], node->in[1], node->in[2]);
}

const ol_op ol_op_ort_gather_nd_grad = {
    OL_ORT_BACKWARD_RECORD("GatherNDGrad"),
    .inputs = OL_INPUTS(SHAPE_INPUT, {"indices", OL_INDEX_TYPES}, {"update", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_addressing),
    .parse = gather_nd_parse,
    .expand = gather_nd_expand,
};

static void gather_elements_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather_elements.parse(reader, params);
}

static void gather_elements_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ungather(b, node, &ol_op_gather_elements, node->in[1], node->in[2], node->in[0]);
}

const ol_op ol_op_ort_gather_elements_grad = {
    OL_ORT_BACKWARD_RECORD("GatherElementsGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, SHAPE_INPUT, {"indices", OL_INDEX_TYPES}),
    .params_size = sizeof(ol_addressing),
    .parse = gather_elements_parse,
    .expand = gather_elements_expand,
};

static void slice_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  ol_value *data = stand_in_for_data(b, in[1], in[0]);
  ol_value *selection =
      ol_emit(b, &ol_op_slice, OL_IN(data, in[2], in[3], in[4], in[5]), OL_NO_ATTRS);
  ol_value *dy = ol_sum_like(b, in[0], selection);
  out[0] = ol_emit(b, &ol_op_slice_grad, OL_IN(dy, data, in[2], in[3], in[4], in[5]), OL_NO_ATTRS);
}

const ol_op ol_op_ort_slice_grad = {
    OL_ORT_BACKWARD_RECORD("SliceGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, SHAPE_INPUT, {"starts", OL_INDEX_TYPES, OL_SHAPES},
                        {"ends", OL_INDEX_TYPES, OL_SHAPES},
                        {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES},
                        {"steps", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .expand = slice_expand,
};
