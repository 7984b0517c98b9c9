#include "ops/ml/ml.h"

ol_value *ol_as_real(ol_builder *b, ol_value *x) {
  return x->type.dtype == ORLOP_FLOAT64 ? x : ol_cast(b, x, ORLOP_FLOAT32);
}

ol_status ol_check_rows(const ol_type *type) {
  if (type->rank == 1 || type->rank == 2) return NULL;
  return OL_BAD_INPUT("the input is %s, but must be a vector or a matrix", ol_describe(type).text);
}

ol_value *ol_as_rows(ol_builder *b, ol_value *x, size_t width) {
  if (ol_need_rank(b, x)) ol_builder_fail(b, ol_check_rows(&x->type));
  if (b->status) return &b->placeholder;
  if (ol_dims_differ(x->type.dims[x->type.rank - 1], (int64_t)width)) {
    return ol_builder_fail(b, OL_BAD_INPUT("the input is %s, but the model has %zu features",
                                           ol_describe(&x->type).text, width));
  }
  /* The Reshape refuses another width at run time, which arithmetic might broadcast instead. */
  if (x->type.rank == 1) {
    x = ol_reshape(b, x, (int64_t[]){1, (int64_t)width}, 2);
  } else if (!ol_known(x->type.dims[1])) {
    x = ol_reshape(b, x, (int64_t[]){0, (int64_t)width}, 2);
  }
  return ol_as_real(b, x);
}

ol_value *ol_dot_each(ol_builder *b, ol_value *rows, ol_array vectors, size_t count) {
  ol_type type = {vectors.dtype, 2, {(int64_t)count, (int64_t)(vectors.count / count)}};
  ol_value *matrix = ol_cast(b, ol_emit_data(b, &type, vectors.data), rows->type.dtype);
  return ol_emit(b, &ol_op_gemm, OL_IN(rows, matrix), OL_ATTRS(OL_INT("transB", 1)));
}

ol_value *ol_best_label(ol_builder *b, ol_array labels, ol_value *scores) {
  ol_value *best =
      ol_emit(b, &ol_op_arg_max, OL_IN(scores), OL_ATTRS(OL_INT("axis", 1), OL_INT("keepdims", 0)));
  return ol_binary(b, &ol_op_gather, ol_emit_array(b, labels), best);
}

size_t ol_attr_divide(ol_attr_reader *reader, const char *name, ol_array values, size_t count) {
  if (count && values.count && values.count % count == 0) return values.count / count;
  ol_attr_reject(reader, "attribute '%s' has %zu items, which do not make %zu equal vectors", name,
                 values.count, count);
  return 0;
}
