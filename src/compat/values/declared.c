/* Sequences, maps and optionals, held against what a model declares. */
#include "compat/values/layout.h"
#include "graph/model.h"

const orlop_value_info *ol_ort_declared(const orlop_model *model, const char *name) {
  return model ? ol_graph_find(model->graph, name) : NULL;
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
  ol_status status = NULL;
  if (dtype == ORLOP_MAP) {
    orlop_dtype element = orlop_value_dtype(orlop_value_list_get(contents, 1));
    *nesting = (ol_ort_nesting){ONNX_TYPE_MAP, orlop_value_dtype(first), element};
  } else {
    /* No value is a sequence of sequences, whatever a model declares. */
    if (orlop_value_dtype(first) != ORLOP_SEQUENCE) status = read_nesting(first, nesting);
    nesting->kind = ONNX_TYPE_SEQUENCE;
  }
  orlop_value_list_release(contents);
  return status;
}

ol_status ol_ort_adopt_types(OrtValue *value, const orlop_value_info *declared) {
  if (!declared || value->nesting.element != ORLOP_UNDEFINED) return NULL;
  ol_ort_nesting nesting = {0};
  OL_TRY(read_nesting(declared, &nesting));
  if (value->tensor->type.dtype == ORLOP_NONE || nesting.kind == value->nesting.kind)
    value->nesting = nesting;
  return NULL;
}

ol_status ol_ort_check_contents(const orlop_model *model, const char *name, const OrtValue *value) {
  orlop_dtype dtype = value->tensor->type.dtype;
  if (dtype != ORLOP_SEQUENCE && dtype != ORLOP_MAP) return NULL;
  const orlop_value_info *declared = ol_ort_declared(model, name);
  if (orlop_value_dtype(declared) != dtype) return NULL;
  ol_ort_nesting given = value->nesting, wanted = {0};
  OL_TRY(read_nesting(declared, &wanted));
  if (given.element == ORLOP_UNDEFINED || wanted.element == ORLOP_UNDEFINED) return NULL;
  if (given.key == wanted.key && given.element == wanted.element) return NULL;

  char *type;
  OL_TRY(orlop_value_describe_type(declared, &type));
  ol_status status =
      ol_ort_error(ORT_INVALID_ARGUMENT, "'%s' holds %s%s%s, but the model declares %s", name,
                   given.key ? ol_dtype_name(given.key) : "", given.key ? " keys and " : "",
                   ol_dtype_name(given.element), type);
  orlop_free(type);
  return status;
}
