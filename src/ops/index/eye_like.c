/* EyeLike: what two opposite triangles leave of a matrix of ones. */
#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/dtype_attribute.h"

typedef struct {
  int64_t diagonal;
  orlop_dtype dtype; /* undefined for the input's */
} eye_params;

static void eye_parse(ol_attr_reader *reader, void *params) {
  eye_params *p = params;
  p->diagonal = ol_attr_int(reader, "k", 0);
  p->dtype = ol_attr_output_dtype(reader, "dtype", OL_CONVERTIBLE_TYPES, ORLOP_UNDEFINED);
}

static void eye_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const eye_params *p = node->params;
  ol_value *like = node->in[0];
  if (like->type.rank != 2) {
    ol_builder_fail(
        b, OL_BAD_INPUT("the input is %s, but must be a matrix", ol_describe(&like->type).text));
  }
  ol_value *k = ol_emit_data(b, &(ol_type){ORLOP_INT64}, &p->diagonal);
  ol_value *ones = ol_expand_like(b, ol_scalar(b, ORLOP_BOOL, 1), like);
  ol_value *upper = ol_binary(b, &ol_op_trilu, ones, k);
  ol_value *line = ol_emit(b, &ol_op_trilu, OL_IN(upper, k), OL_ATTRS(OL_INT("upper", 0)));
  out[0] = ol_cast(b, line, p->dtype ? p->dtype : like->type.dtype);
}

const ol_op ol_op_eye_like = {
    .name = "EyeLike",
    .since = 9,
    .inputs = OL_INPUTS({"input", OL_CONVERTIBLE_TYPES, OL_SHAPE_ONLY}),
    .params_size = sizeof(eye_params),
    .parse = eye_parse,
    .expand = eye_expand,
    .no_gradient = "it reads only its input's shape",
};
