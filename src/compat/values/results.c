/* Handing the results of a run to the client. */
#include "base/memory.h"
#include "compat/values/layout.h"
#include "graph/graph.h"

/* ONNX Runtime checks what a model declares before the run, and meets any other misfit in it. */
static OrtErrorCode misfit_code(const ol_type *made, const ol_type *given,
                                const ol_value *declared) {
  bool is_foreseeable = made->dtype != given->dtype || made->rank != given->rank ||
                        (declared && ol_shapes_differ(&declared->type, given));
  return is_foreseeable ? ORT_INVALID_ARGUMENT : ORT_RUNTIME_EXCEPTION;
}

static ol_status check_fit(const orlop_model *model, const char *name, const ol_tensor *result,
                           const OrtValue *value) {
  const ol_type *made = &result->type, *given = &value->tensor->type;
  bool is_tensor = ol_dtype_valid(made->dtype);
  if (made->dtype == given->dtype && (!is_tensor || ol_shapes_equal(made, given)))
    return ol_ort_check_contents(model, name, value);
  return ol_ort_error(misfit_code(made, given, ol_ort_declared(model, name)),
                      "output '%s' is %s, but the value given for it is %s", name,
                      ol_ort_describe(result).text, ol_ort_describe(value->tensor).text);
}

static ol_status hand_over(ol_tensor *result, OrtValue **value) {
  if (!result->read_only) return ol_ort_value_wrap(result, value);
  return ol_ort_value_from_data(&result->type, result->data, value);
}

static ol_status fill(OrtValue *value, ol_tensor *result) {
  if (ol_dtype_valid(result->type.dtype)) return ol_ort_value_write(value, result->data);
  ol_ort_value_replace(value, result);
  return NULL;
}

ol_status ol_ort_deliver_from(const orlop_model *model, const char *const *names,
                              ol_tensor *const *results, OrtValue **values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (values[i]) OL_TRY(check_fit(model, names[i], results[i], values[i]));
  }
  OrtValue **made = (OrtValue **)ol_alloc(count, sizeof(OrtValue *));
  if (!made) return ol_out_of_memory();
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++) {
    status = values[i] ? fill(values[i], results[i]) : hand_over(results[i], &made[i]);
    if (status || ol_dtype_valid(results[i]->type.dtype)) continue;
    status = ol_ort_adopt_types(values[i] ? values[i] : made[i], ol_ort_declared(model, names[i]));
  }
  for (size_t i = 0; i < count; i++) {
    if (status) ol_ort_value_release(made[i]);
    if (!status && made[i]) values[i] = made[i];
  }
  ol_free((void *)made);
  return status;
}

ol_status ol_ort_deliver(const char *const *names, ol_tensor *const *results, OrtValue **values,
                         size_t count) {
  return ol_ort_deliver_from(NULL, names, results, values, count);
}
