/* RMSNormalization, which ONNX Runtime's optimizer writes as SimplifiedLayerNormalization. */
#include "ops/common.h"
#include "ops/shape/transpose.h"

#define REAL_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES)

typedef struct {
  float epsilon;
  int64_t axis;
} rms_params;

static void rms_parse(ol_attr_reader *reader, void *params) {
  rms_params *p = params;
  p->epsilon = ol_attr_float(reader, "epsilon", 1e-5f);
  p->axis = ol_attr_int(reader, "axis", -1);
}

/* The result has the type of the scale. */
static void rms_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const rms_params *p = node->params;
  orlop_dtype result = node->in[1]->type.dtype;
  bool wide = node->in[0]->type.dtype == ORLOP_FLOAT64 || result == ORLOP_FLOAT64;
  orlop_dtype dtype = wide ? ORLOP_FLOAT64 : ORLOP_FLOAT32;
  ol_value *x = ol_cast(b, node->in[0], dtype);
  int first;
  if (!ol_need_axis(b, x, p->axis, &first)) return;
  int rank = x->type.rank;
  ol_value *axes = ol_int_vector(b, ol_perm_identity(rank).axes + first, (size_t)(rank - first));
  ol_value *mean_square = ol_binary(b, &ol_op_reduce_mean, ol_mul(b, x, x), axes);
  ol_value *root = ol_unary(b, &ol_op_sqrt, ol_plus(b, mean_square, p->epsilon));
  ol_value *inverse = ol_unary(b, &ol_op_reciprocal, root);
  out[0] = ol_cast(b, ol_mul(b, ol_mul(b, x, inverse), ol_cast(b, node->in[1], dtype)), result);
  if (node->output_count > 1) out[1] = ol_cast(b, inverse, ORLOP_FLOAT32);
}

const ol_op ol_op_rms_normalization = {
    .name = "RMSNormalization",
    .since = 23,
    .inputs = OL_INPUTS({"X", REAL_TYPES}, {"scale", REAL_TYPES, OL_WEIGHT}),
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .expand = rms_expand,
};

const ol_op ol_op_simplified_layer_normalization = {
    .name = "SimplifiedLayerNormalization",
    .since = 1,
    .inputs = OL_INPUTS({"X", REAL_TYPES}, {"scale", REAL_TYPES, OL_WEIGHT}),
    .extra_outputs = 1,
    .params_size = sizeof(rms_params),
    .parse = rms_parse,
    .expand = rms_expand,
};
