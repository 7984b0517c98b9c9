/* ResizeGrad, by the operator that Resize's own rule emits. */
#include "ops/image/resize.h"

#include "ops/ort_training/records.h"

enum { DY, X, ROI, SCALES };

/* A forward node that was given sizes leaves only its result's shape to tell them. */
static ol_value *sizes_of(ol_builder *b, const ol_resize_params *p, ol_value *dy) {
  if (p->aspect != OL_STRETCH) {
    return ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED,
                                       "with 'keep_aspect_ratio_policy', the "
                                       "result's shape does not tell the scale"));
  }
  ol_value *shape = ol_unary(b, &ol_op_shape, dy);
  if (!p->axes.count) return shape;
  return ol_binary(b, &ol_op_gather, shape, ol_int_vector(b, p->axes.items, p->axes.count));
}

/* Its attributes are those of the newest Resize, although its own version is 1. */
static void resize_grad_parse(ol_attr_reader *reader, void *params) {
  reader->opset = OL_NEWEST_OPSET;
  ol_op_resize.parse(reader, params);
}

static void resize_grad_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  bool has_scales = in[SCALES] && !(in[SCALES]->type.rank == 1 && in[SCALES]->type.dims[0] == 0);
  ol_value *sizes = has_scales ? NULL : sizes_of(b, node->params, in[DY]);
  ol_emit_like(b, &ol_op_resize_grad, OL_NEWEST_OPSET, node,
               OL_IN(in[DY], in[ROI], in[SCALES], sizes, in[X]), OL_NO_ATTRS, out);
}

const ol_op ol_op_ort_resize_grad = {
    OL_ORT_BACKWARD_RECORD("ResizeGrad"),
    .inputs = OL_INPUTS({"dY", OL_FLOAT_TYPES}, {"X", OL_LIKE(DY)},
                        {"roi", OL_FLOAT_TYPES, OL_OPTIONAL}, {"scales", OL_F32_TYPE, OL_OPTIONAL}),
    .params_size = sizeof(ol_resize_params),
    .parse = resize_grad_parse,
    .expand = resize_grad_expand,
};
