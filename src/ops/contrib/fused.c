/* ONNX Runtime's fused activations and products. They come apart here, and Orlop's own rewrites
 * fuse them again. */
#include <math.h>
#include <string.h>

#include "ops/contrib/contrib.h"
#include "ops/misfits.h"

static void gelu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *bias = node->input_count > 1 ? node->in[1] : NULL;
  ol_forbid_widening(b, "bias", bias, node->in[0]);
  const char *form = node->op == &ol_op_fast_gelu ? "tanh" : "none";
  out[0] = ol_emit(b, &ol_op_gelu, OL_IN(ol_add_optional(b, node->in[0], bias)),
                   OL_ATTRS(OL_STRING("approximate", form)));
}

const ol_op ol_op_contrib_gelu = {
    .name = "Gelu",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .expand = gelu_expand,
};

const ol_op ol_op_bias_gelu = {
    .name = "BiasGelu",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_FLOAT_TYPES}, {"B", OL_LIKE(0), OL_WEIGHT}),
    .expand = gelu_expand,
};

const ol_op ol_op_fast_gelu = {
    .name = "FastGelu",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .expand = gelu_expand,
};

static void quick_gelu_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "alpha", 1.702f);
}

static void quick_gelu_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const float *alpha = node->params;
  out[0] = ol_emit(b, &ol_op_swish, OL_IN(node->in[0]), OL_ATTRS(OL_FLOAT("alpha", *alpha)));
}

const ol_op ol_op_quick_gelu = {
    .name = "QuickGelu",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(float),
    .parse = quick_gelu_parse,
    .expand = quick_gelu_expand,
};

typedef struct {
  float alpha;
  bool transposes[2], rows_lead[2]; /* the latter: the rows come before the batch axes */
} matmul_params;

static void matmul_parse(ol_attr_reader *reader, void *params) {
  *(matmul_params *)params = (matmul_params){
      ol_attr_float(reader, "alpha", 1),
      {ol_attr_bool(reader, "transA", false), ol_attr_bool(reader, "transB", false)},
      {ol_attr_bool(reader, "transBatchA", false), ol_attr_bool(reader, "transBatchB", false)}};
}

static void matmul_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const matmul_params *p = node->params;
  ol_value *factors[2];
  for (size_t i = 0; i < OL_COUNT(factors); i++) {
    factors[i] = node->in[i];
    if (factors[i]->type.rank == 1) continue;
    if (p->rows_lead[i]) factors[i] = ol_move_axis(b, factors[i], 0, -2);
    if (p->transposes[i]) factors[i] = ol_move_axis(b, factors[i], -2, -1);
  }
  out[0] = ol_times(b, ol_binary(b, &ol_op_matmul, factors[0], factors[1]), p->alpha);
}

const ol_op ol_op_fused_matmul = {
    .name = "FusedMatMul",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_FLOAT_TYPES, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT}),
    .params_size = sizeof(matmul_params),
    .parse = matmul_parse,
    .expand = matmul_expand,
};

typedef struct {
  const ol_op *op; /* NULL for none */
  ol_attr attrs[3];
  size_t attr_count;
} activation;

/* Parameters come from attributes of their own, or from one list. Clip's bounds are its alpha and
 * beta. */
static void activation_parse(ol_attr_reader *reader, void *params) {
  static const char *const known[] = {"Relu",        "Tanh",     "Sigmoid",  "LeakyRelu",
                                      "HardSigmoid", "Clip",     "Elu",      "HardSwish",
                                      "Selu",        "Softplus", "Softsign", "ThresholdedRelu"};
  static const char *const names[] = {"alpha", "beta", "gamma"};
  static const char *const given_names[] = {"activation_alpha", "activation_beta",
                                            "activation_gamma"};
  activation *p = params;
  const ol_attr *name = ol_attr_get(reader, "activation", OL_ATTR_STRING);
  if (!name || name->count == 0) return;
  for (size_t i = 0; i < OL_COUNT(known); i++) {
    if (strcmp(name->string, known[i]) == 0) p->op = ol_find_op("", known[i], OL_NEWEST_OPSET);
  }
  if (!p->op && !reader->status) {
    reader->status = ol_error(ORLOP_UNSUPPORTED, "activation '%s' is not supported", name->string);
  }
  const ol_attr *list = ol_attr_get(reader, "activation_params", OL_ATTR_FLOATS);
  for (size_t i = 0; i < OL_COUNT(names); i++) {
    float value = list && i < list->count ? list->floats[i] : NAN;
    value = ol_attr_float(reader, given_names[i], value);
    if (!isnan(value)) p->attrs[p->attr_count++] = OL_FLOAT(names[i], value);
  }
  if (p->op == &ol_op_clip && p->attr_count != 2) ol_attr_reject(reader, "Clip needs two bounds");
}

static ol_value *activate(ol_builder *b, const activation *p, ol_value *x) {
  if (!p->op) return x;
  if (p->op != &ol_op_clip) return ol_emit(b, p->op, OL_IN(x), (ol_attrs){p->attrs, p->attr_count});
  ol_value *low = ol_scalar(b, x->type.dtype, p->attrs[0].f);
  ol_value *high = ol_scalar(b, x->type.dtype, p->attrs[1].f);
  return ol_emit(b, p->op, OL_IN(x, low, high), OL_NO_ATTRS);
}

static void gemm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_gemm, OL_NEWEST_OPSET, node, (ol_values){node->in, 3}, OL_NO_ATTRS, out);
  out[0] = activate(b, node->params, out[0]);
}

const ol_op ol_op_fused_gemm = {
    .name = "FusedGemm",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"A", OL_FLOAT_TYPES, OL_WEIGHT}, {"B", OL_LIKE(0), OL_WEIGHT},
                        {"C", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(activation),
    .parse = activation_parse,
    .expand = gemm_expand,
};

static void conv_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_conv, OL_NEWEST_OPSET, node, (ol_values){node->in, 3}, OL_NO_ATTRS, out);
  ol_forbid_widening(b, "Z", node->in[3], out[0]);
  out[0] = activate(b, node->params, ol_add_optional(b, out[0], node->in[3]));
}

const ol_op ol_op_fused_conv = {
    .name = "FusedConv",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"W", OL_LIKE(0), OL_WEIGHT},
                        {"B", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}, {"Z", OL_LIKE(0), OL_OPTIONAL}),
    .params_size = sizeof(activation),
    .parse = activation_parse,
    .expand = conv_expand,
};
