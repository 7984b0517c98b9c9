/* InstanceNormalization and GroupNormalization, as rows for LayerNormalization's kernel. */
#include "ops/common.h"
#include "ops/nn/layer_norm.h"
#include "ops/shape/regroup.h"

typedef struct {
  float epsilon;
  int64_t groups;
} group_params;

static void instance_norm_parse(ol_attr_reader *reader, void *params) {
  ((group_params *)params)->epsilon = ol_attr_float(reader, "epsilon", 1e-5f);
}

static void group_norm_parse(ol_attr_reader *reader, void *params) {
  group_params *p = params;
  instance_norm_parse(reader, params);
  p->groups = ol_attr_int(reader, "num_groups", 0);
  if (p->groups < 1) ol_attr_reject(reader, "attribute 'num_groups' must be at least 1");
}

/* Applies the node's scale and bias along the second axis. */
static ol_value *affine(ol_builder *b, const ol_node *node, ol_value *x) {
  if (!ol_need_rank(b, x)) return x;
  int64_t dims[OL_MAX_RANK];
  for (int i = 0; i < OL_MAX_RANK; i++) dims[i] = i ? 1 : -1;
  ol_value *terms[2];
  for (size_t i = 0; i < OL_COUNT(terms); i++) {
    ol_value *vector = node->in[1 + i];
    ol_builder_fail(
        b, ol_check_vector(ol_op_input(node->op, 1 + i)->name, &vector->type, x->type.dims[1]));
    terms[i] = ol_regroup(b, vector, 0, 1, (ol_int_list){dims, (size_t)x->type.rank - 1});
  }
  return ol_add(b, ol_mul(b, x, terms[0]), terms[1]);
}

/* Normalizes over all axes after the second, which become one. */
static ol_value *normalize(ol_builder *b, const ol_node *node, ol_value *x) {
  const group_params *p = node->params;
  return ol_normalize_rows(b, ol_regroup(b, x, 2, x->type.rank, OL_DIMS(-1)), p->epsilon);
}

static void instance_norm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *x = node->in[0];
  int channel_axis;
  if (!ol_need_axis(b, x, 1, &channel_axis)) return;
  out[0] = affine(b, node, ol_reshape_like(b, normalize(b, node, x), x));
}

/* Before opset 21, the scale and the bias have an element for each group and not each channel. */
static void group_norm_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const group_params *p = node->params;
  ol_value *x = node->in[0];
  int channel_axis;
  if (!ol_need_axis(b, x, 1, &channel_axis)) return;
  ol_value *rows = normalize(b, node, ol_regroup(b, x, 1, 2, OL_DIMS(p->groups, -1)));
  out[0] = node->opset < 21 ? ol_reshape_like(b, affine(b, node, rows), x)
                            : affine(b, node, ol_reshape_like(b, rows, x));
}

const ol_op ol_op_instance_normalization = {
    .name = "InstanceNormalization",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}, {"scale", OL_LIKE(0), OL_WEIGHT},
                        {"B", OL_LIKE(0), OL_WEIGHT}),
    .params_size = sizeof(group_params),
    .parse = instance_norm_parse,
    .expand = instance_norm_expand,
};

const ol_op ol_op_group_normalization = {
    .name = "GroupNormalization",
    .since = 18,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"scale", OL_LIKE(0), OL_WEIGHT},
                        {"bias", OL_LIKE(0), OL_WEIGHT}),
    .params_size = sizeof(group_params),
    .parse = group_norm_parse,
    .expand = group_norm_expand,
};
