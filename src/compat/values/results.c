/* Handing the results of a run to the client. */
#include "base/memory.h"
#include "compat/values/layout.h"

static ol_status check_fit(const char *name, const ol_tensor *result, const OrtValue *value) {
  const ol_type *made = &result->type, *given = &value->tensor->type;
  bool is_tensor = ol_dtype_valid(made->dtype);
  if (made->dtype == given->dtype && (!is_tensor || ol_shapes_equal(made, given))) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "output '%s' is %s, but the value given for it is %s",
                      name, ol_ort_describe(result).text, ol_ort_describe(value->tensor).text);
}

static ol_status hand_over(ol_tensor *result, OrtValue **value) {
  if (!result->read_only) return ol_ort_value_wrap(result, value);
  ol_tensor *copy;
  OL_TRY(ol_tensor_from_data(&result->type, result->data, &copy));
  return ol_ort_value_take(copy, value);
}

static ol_status fill(OrtValue *value, ol_tensor *result) {
  if (ol_dtype_valid(result->type.dtype)) return ol_ort_value_write(value, result->data);
  ol_ort_value_replace(value, result);
  return NULL;
}

ol_status ol_ort_deliver(const char *const *names, ol_tensor *const *results, OrtValue **values,
                         size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i]) OL_TRY(check_fit(names[i], results[i], values[i]));
  }
  OrtValue **made = (OrtValue **)ol_alloc(count, sizeof(OrtValue *));
  if (!made) return ol_out_of_memory();
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++)
    status = values[i] ? fill(values[i], results[i]) : hand_over(results[i], &made[i]);
  for (size_t i = 0; i < count; i++) {
    if (status) ol_ort_value_release(made[i]);
    if (!status && made[i]) values[i] = made[i];
  }
  ol_free((void *)made);
  return status;
}

static ol_status read_nesting(const orlop_value_info *declared, ol_ort_nesting *nesting) {
  orlop_dtype dtype = orlop_value_dtype(declared);
  if (dtype != ORLOP_SEQUENCE && dtype != ORLOP_MAP) {
    *nesting = (ol_ort_nesting){.kind = ONNX_TYPE_TENSOR, .element = dtype};
    return NULL;
  }
  orlop_value_list *contents;
  OL_TRY(orlop_value_contents(declared, &contents));
  const orlop_value_info *first = orlop_value_list_get(contents, 0);
  if (dtype == ORLOP_MAP) {
    orlop_dtype element = orlop_value_dtype(orlop_value_list_get(contents, 1));
    *nesting = (ol_ort_nesting){ONNX_TYPE_MAP, orlop_value_dtype(first), element};
  }

  /* No value is a sequence of sequences, whatever a model declares. */
  bool has_items = dtype == ORLOP_SEQUENCE && orlop_value_dtype(first) != ORLOP_SEQUENCE;
  ol_status status = has_items ? read_nesting(first, nesting) : NULL;
  if (dtype == ORLOP_SEQUENCE) nesting->kind = ONNX_TYPE_SEQUENCE;
  orlop_value_list_release(contents);
  return status;
}

ol_status ol_ort_value_adopt_type(OrtValue *value, const orlop_value_info *declared) {
  if (!declared || value->nesting.element != ORLOP_UNDEFINED) return NULL;
  ol_ort_nesting nesting = {0};
  OL_TRY(read_nesting(declared, &nesting));
  if (value->tensor->type.dtype == ORLOP_NONE || nesting.kind == value->nesting.kind)
    value->nesting = nesting;
  return NULL;
}
