/* PaddingBias turns a mask of ONNX Runtime's attention operators into a bias for the scores
 * [batch, heads, queries, keys]. The mask is one of:
 *
 *   [batch]                   where each sample's keys end
 *   [2 * batch]               that, and then where they start
 *   [batch, keys]             positive for the keys that count; either axis may broadcast
 *   [batch, queries, keys]    the same for each query */
#include "ops/dimensions.h"

enum { MASK, SCORES };

static void padding_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "filler", 0);
}

static ol_status padding_types(ol_infer *c) {
  const int64_t *dims = c->in[SCORES]->dims;
  int64_t queries = c->in[MASK]->rank == 3 ? dims[2] : 1;
  c->out[0] = (ol_type){ORLOP_FLOAT32, 4, {dims[0], 1, queries, dims[3]}};
  return NULL;
}

static ol_status padding_infer(ol_infer *c) {
  const ol_type *mask = c->in[MASK];
  const int64_t *dims = c->in[SCORES]->dims;
  if (mask->rank > 3 || (mask->rank == 1 && mask->dims[0] == 3 * dims[0] + 2)) {
    return ol_error(ORLOP_UNSUPPORTED, "a mask of %s is not supported", ol_describe(mask).text);
  }
  if (mask->rank == 3) return ol_check_dims("mask", mask, OL_DIMS(dims[0], dims[2], dims[3]));
  if (mask->rank == 2) {
    return ol_check_dims(
        "mask", mask, OL_DIMS(mask->dims[0] == 1 ? 1 : dims[0], mask->dims[1] == 1 ? 1 : dims[3]));
  }
  return mask->rank == 1 && mask->dims[0] == 2 * dims[0] ? NULL
                                                         : ol_check_vector("mask", mask, dims[0]);
}

typedef struct {
  float filler;
  size_t rows, keys;
  bool has_ends, has_starts;
  size_t row_stride, key_stride;
} padding_args;

static ol_status padding_bind(ol_bind *c) {
  padding_args *a = c->args;
  const ol_type *mask = c->in[MASK];
  size_t width = (size_t)mask->dims[mask->rank - 1];
  a->filler = *(const float *)c->params;
  a->rows = ol_type_span(&c->out[0], 0, 3);
  a->keys = (size_t)c->out[0].dims[3];
  a->has_ends = mask->rank == 1;
  a->has_starts = a->has_ends && width > a->rows;
  a->row_stride = ol_type_count(mask) > width ? width : 0;
  a->key_stride = width > 1;
  return NULL;
}

static bool counts(const padding_args *a, const int32_t *mask, size_t row, size_t key) {
  if (!a->has_ends) return mask[row * a->row_stride + key * a->key_stride] > 0;
  return (int64_t)key < mask[row] && (!a->has_starts || (int64_t)key >= mask[a->rows + row]);
}

static ol_status padding_run(const ol_run *r) {
  const padding_args *a = r->args;
  float *bias = r->out[0];
  for (size_t row = 0; row < a->rows; row++) {
    for (size_t key = 0; key < a->keys; key++) {
      *bias++ = counts(a, r->in[MASK], row, key) ? 0 : a->filler;
    }
  }
  return NULL;
}

const ol_op ol_op_padding_bias = {
    .name = "PaddingBias",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"mask", OL_BIT(ORLOP_INT32)}, {"scores", OL_F32_TYPE, OL_SHAPE_ONLY}),
    .params_size = sizeof(float),
    .parse = padding_parse,
    .types = padding_types,
    .infer = padding_infer,
    .args_size = sizeof(padding_args),
    .bind = padding_bind,
    .run = padding_run,
};
