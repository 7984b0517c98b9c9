#include "ops/gradient_tensors.h"

#include "base/memory.h"
#include "kernels/convert.h"
#include "ops/common.h"

static ol_status create_absent_items(size_t count, ol_tensor **sequence) {
  ol_tensor **items = ol_alloc(count, sizeof(ol_tensor *));
  if (!items) return ol_out_of_memory();
  ol_tensor *absent = NULL;
  ol_status status = ol_tensor_create(&OL_NONE_TYPE, &absent);
  for (size_t i = 0; i < count; i++) items[i] = absent;
  if (!status) status = ol_tensor_from_items(ORLOP_SEQUENCE, items, count, sequence);
  ol_tensor_release(absent);
  ol_free((void *)items);
  return status;
}

ol_status ol_create_zero_gradient(const ol_type *value, ol_tensor **zeros) {
  if (value->dtype == ORLOP_SEQUENCE) return create_absent_items(ol_type_count(value), zeros);
  ol_type type = ol_gradient_type(value);
  return ol_tensor_from_data(&type, NULL, zeros);
}

ol_status ol_gradient_or_zeros(ol_tensor *gradient, const ol_type *value, ol_tensor **result) {
  if (ol_is_absent(gradient)) return ol_create_zero_gradient(value, result);
  *result = ol_tensor_retain(gradient);
  return NULL;
}

static void add_elements(ol_tensor *sum, const ol_tensor *term) {
  size_t count = ol_type_count(&sum->type);
  if (sum->type.dtype == ORLOP_FLOAT64) {
    double *restrict y = sum->data;
    const double *restrict x = term->data;
    for (size_t i = 0; i < count; i++) y[i] += x[i];
  } else {
    float *restrict y = sum->data;
    const float *restrict x = term->data;
    for (size_t i = 0; i < count; i++) y[i] += x[i];
  }
}

static ol_status add_items(ol_tensor **sum, const ol_tensor *term) {
  if (atomic_load(&(*sum)->references) > 1) {
    ol_tensor *same_items;
    OL_TRY(ol_tensor_from_data(&(*sum)->type, (*sum)->data, &same_items));
    ol_tensor_release(*sum);
    *sum = same_items;
  }
  for (size_t i = 0; i < ol_type_count(&term->type); i++)
    OL_TRY(ol_accumulate_gradient(&ol_items_to_fill(*sum)[i], ol_tensor_items(term)[i]));
  return NULL;
}

ol_status ol_accumulate_gradient(ol_tensor **sum, ol_tensor *term) {
  if (ol_is_absent(term)) return NULL;
  if (ol_is_absent(*sum)) {
    ol_tensor_release(*sum);
    *sum = ol_tensor_retain(term);
    return NULL;
  }
  const ol_type *type = &(*sum)->type;
  if (type->dtype != term->type.dtype || !ol_shapes_equal(type, &term->type)) {
    return OL_BAD_INPUT("the gradients %s and %s cannot be added", ol_describe(type).text,
                        ol_describe(&term->type).text);
  }
  if (type->dtype == ORLOP_SEQUENCE) return add_items(sum, term);
  OL_TRY(ol_tensor_detach(sum));
  add_elements(*sum, term);
  return NULL;
}

static ol_status complete_items(const ol_tensor *gradient, const ol_tensor *value,
                                ol_tensor **result) {
  OL_TRY(ol_create_zero_gradient(&value->type, result));
  for (size_t i = 0; i < ol_type_count(&value->type); i++) {
    ol_tensor **item = &ol_items_to_fill(*result)[i];
    ol_tensors_release(item, 1);
    OL_TRY(ol_complete_gradient(gradient ? ol_tensor_items(gradient)[i] : NULL,
                                ol_tensor_items(value)[i], item));
  }
  return NULL;
}

ol_status ol_complete_gradient(ol_tensor *gradient, const ol_tensor *value, ol_tensor **result) {
  ol_type type = ol_gradient_type(&value->type);
  ol_dtypes accepted = type.dtype == ORLOP_SEQUENCE ? OL_SEQUENCE_TYPE : OL_CONVERTIBLE_TYPES;
  if (ol_is_absent(gradient)) gradient = NULL;
  if (gradient &&
      !(ol_dtype_in(gradient->type.dtype, accepted) && ol_shapes_equal(&gradient->type, &type))) {
    return OL_BAD_INPUT("a gradient is %s, but its value is %s", ol_describe(&gradient->type).text,
                        ol_describe(&value->type).text);
  }
  if (type.dtype == ORLOP_SEQUENCE) return complete_items(gradient, value, result);
  if (!gradient || gradient->type.dtype == type.dtype)
    return ol_gradient_or_zeros(gradient, &type, result);
  OL_TRY(ol_tensor_create(&type, result));
  ol_convert(ol_type_count(&type), gradient->type.dtype, gradient->data, type.dtype,
             (*result)->data);
  return NULL;
}
