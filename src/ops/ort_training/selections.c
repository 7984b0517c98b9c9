/* The gradients of the Gather operators and of Slice, which are given the shape of the data. */
#include "ops/index/addressing.h"
#include "ops/math/elementwise.h"
#include "ops/ort_training/records.h"

#define SHAPE_INPUT {"shape", OL_BIT(ORLOP_INT64), OL_SHAPES}

/* Only its shape is read, so it is never computed. */
static ol_value *stand_in_for_data(ol_builder *b, ol_value *shape, const ol_value *dy) {
  return ol_binary(b, &ol_op_expand, ol_number_like(b, dy, 0), shape);
}

static ol_value *ungather(ol_builder *b, const ol_node *node, ol_value *shape, ol_value *indices,
                          ol_value *dy) {
  const ol_addressing *addressing = node->params;
  return ol_ungather(b, *addressing, stand_in_for_data(b, shape, dy), indices, dy);
}

static void shape_first_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ungather(b, node, node->in[0], node->in[1], node->in[2]);
}

static void gather_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather.parse(reader, params);
}

const ol_op ol_op_ort_gather_grad = {
    OL_ORT_BACKWARD_RECORD("GatherGrad"),
    .inputs = OL_INPUTS(SHAPE_INPUT, {"indices", OL_INDEX_TYPES}, {"dY", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_addressing),
    .parse = gather_parse,
    .expand = shape_first_expand,
};

static void gather_nd_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather_nd.parse(reader, params);
}

const ol_op ol_op_ort_gather_nd_grad = {
    OL_ORT_BACKWARD_RECORD("GatherNDGrad"),
    .inputs = OL_INPUTS(SHAPE_INPUT, {"indices", OL_INDEX_TYPES}, {"update", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_addressing),
    .parse = gather_nd_parse,
    .expand = shape_first_expand,
};

static void gather_elements_parse(ol_attr_reader *reader, void *params) {
  ol_op_gather_elements.parse(reader, params);
}

static void gather_elements_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ungather(b, node, node->in[1], node->in[2], node->in[0]);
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
  out[0] =
      ol_emit(b, &ol_op_slice_grad, OL_IN(in[0], data, in[2], in[3], in[4], in[5]), OL_NO_ATTRS);
}

const ol_op ol_op_ort_slice_grad = {
    OL_ORT_BACKWARD_RECORD("SliceGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, SHAPE_INPUT, {"starts", OL_INDEX_TYPES, OL_SHAPES},
                        {"ends", OL_INDEX_TYPES, OL_SHAPES},
                        {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES},
                        {"steps", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .expand = slice_expand,
};
