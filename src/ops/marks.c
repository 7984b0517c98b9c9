#include "ops/marks.h"

#include "ops/common.h"
#include "ops/gradients.h"

const ol_op ol_op_tap = {
    .name = "Tap",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .flags = OL_PARTIAL_SHAPES | OL_RANDOM | OL_ALWAYS_INFERRED,
    .infer = ol_infer_same_shape,
    .bind = ol_bind_alias,
    .grad = ol_pass_gradient,
};

ol_value *ol_tap(ol_builder *b, ol_value *x) {
  return ol_unary(b, &ol_op_tap, x);
}

const ol_op ol_op_stop_gradient = {
    .name = "StopGradient",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = ol_infer_same_shape,
    .bind = ol_bind_alias,
    .no_gradient = "it was told to stop there",
};

ol_value *ol_stop_gradient(ol_builder *b, ol_value *x) {
  return x->is_constant ? x : ol_unary(b, &ol_op_stop_gradient, x);
}

static void assume_parse(ol_attr_reader *reader, void *params) {
  ol_type *type = params;
  type->dtype = (orlop_dtype)ol_attr_int(reader, "dtype", 0);
  ol_type_set_rank(type, (int)ol_attr_int(reader, "rank", 0));
  type->dims[0] = ol_attr_int(reader, "length", OL_UNKNOWN);
}

static ol_status assume_types(ol_infer *c) {
  const ol_type *assumed = c->params;
  const ol_type *actual = c->in[0];
  bool other_dtype = actual->dtype != ORLOP_UNDEFINED && actual->dtype != assumed->dtype;
  if (other_dtype || ol_shapes_differ(actual, assumed)) {
    return ol_error(OL_UNEXPECTED_TYPE, "it gave %s, but %s before", ol_describe(actual).text,
                    ol_describe(assumed).text);
  }
  c->out[0] = *assumed;
  for (int axis = 0; axis < actual->rank; axis++) {
    if (!ol_known(assumed->dims[axis])) c->out[0].dims[axis] = actual->dims[axis];
  }
  return NULL;
}

const ol_op ol_op_assume = {
    .name = "Assume",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .flags = OL_ALWAYS_INFERRED,
    .params_size = sizeof(ol_type),
    .parse = assume_parse,
    .types = assume_types,
    .bind = ol_bind_alias,
    .grad = ol_pass_gradient,
};

ol_value *ol_assume(ol_builder *b, ol_value *x, const ol_type *type) {
  return ol_emit(b, &ol_op_assume, OL_IN(x),
                 OL_ATTRS(OL_INT("dtype", type->dtype), OL_INT("rank", type->rank),
                          OL_INT("length", type->rank == 1 ? type->dims[0] : OL_UNKNOWN)));
}

static ol_status cotangent_infer(ol_infer *c) {
  if (ol_shapes_differ(c->in[0], c->in[1])) {
    return OL_BAD_INPUT("a gradient is %s, but its value is %s", ol_describe(c->in[0]).text,
                        ol_describe(c->in[1]).text);
  }
  c->out[0] = *c->in[1];
  c->out[0].dtype = c->in[0]->dtype;
  return NULL;
}

const ol_op ol_op_cotangent = {
    .name = "Cotangent",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"gradient", OL_ANY_TYPE}, {"value", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = cotangent_infer,
    .bind = ol_bind_alias,
    .grad = ol_pass_gradient,
};

ol_value *ol_cotangent(ol_builder *b, ol_value *given, ol_value *y) {
  given = ol_cast(b, given, ol_gradient_dtype(y->type.dtype));
  return ol_binary(b, &ol_op_cotangent, given, y);
}
