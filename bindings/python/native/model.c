/* Describing models. */
#include "native.h"

static void model_destroy(PyObject *capsule) {
  orlop_model_release(PyCapsule_GetPointer(capsule, MODEL_CAPSULE));
}

PyObject *model_capsule(orlop_model *model) {
  PyObject *capsule = PyCapsule_New(model, MODEL_CAPSULE, model_destroy);
  if (!capsule) orlop_model_release(model);
  return capsule;
}

int convert_model(PyObject *capsule, void *result) {
  orlop_model **model = (orlop_model **)result;
  *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
  return *model != NULL;
}

static PyObject *describe_dim(const orlop_value_info *value, size_t axis) {
  int64_t size = orlop_value_dim(value, axis);
  if (size >= 0) return PyLong_FromLongLong(size);
  const char *name = orlop_value_dim_name(value, axis);
  return name ? text_of(name) : Py_NewRef(Py_None);
}

static PyObject *describe_type(const orlop_value_info *value) {
  char *description;
  if (!succeeded(orlop_value_describe_type(value, &description))) return NULL;
  PyObject *text = text_of(description);
  orlop_free(description);
  return text;
}

PyObject *describe_value(const orlop_value_info *value) {
  int rank = orlop_value_dtype(value) < ORLOP_SEQUENCE ? orlop_value_rank(value) : 0;
  PyObject *shape = PyList_New(rank > 0 ? rank : 0);
  for (int axis = 0; shape && axis < rank; axis++) {
    PyObject *dim = describe_dim(value, (size_t)axis);
    if (!dim || PyList_SetItem(shape, axis, dim) < 0) Py_CLEAR(shape);
  }
  if (!shape) return NULL;
  PyObject *type = describe_type(value);
  if (type) return Py_BuildValue("NNN", text_of(orlop_value_name(value)), type, shape);
  Py_DECREF(shape);
  return NULL;
}

static PyObject *describe_values(PyObject *capsule, size_t (*count)(const orlop_model *),
                                 const orlop_value_info *(*at)(const orlop_model *, size_t)) {
  const orlop_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
  if (!model) return NULL;
  PyObject *values = PyList_New((Py_ssize_t)count(model));
  for (size_t i = 0; values && i < count(model); i++) {
    PyObject *value = describe_value(at(model, i));
    if (!value || PyList_SetItem(values, (Py_ssize_t)i, value) < 0) Py_CLEAR(values);
  }
  return values;
}

static PyObject *model_inputs(PyObject *module, PyObject *capsule) {
  return describe_values(capsule, orlop_model_input_count, orlop_model_input);
}

static PyObject *model_overridable(PyObject *module, PyObject *capsule) {
  return describe_values(capsule, orlop_model_overridable_count, orlop_model_overridable);
}

static PyObject *model_outputs(PyObject *module, PyObject *capsule) {
  return describe_values(capsule, orlop_model_output_count, orlop_model_output);
}

static PyObject *model_about(PyObject *module, PyObject *capsule) {
  const orlop_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
  if (!model) return NULL;
  return Py_BuildValue(
      "NNNNNL", text_of(orlop_model_producer(model)), text_of(orlop_model_graph_name(model)),
      text_of(orlop_model_domain(model)), text_of(orlop_model_description(model)),
      text_of(orlop_model_graph_description(model)), (long long)orlop_model_version(model));
}

static PyObject *model_metadata(PyObject *module, PyObject *capsule) {
  const orlop_model *model = PyCapsule_GetPointer(capsule, MODEL_CAPSULE);
  if (!model) return NULL;
  size_t count = orlop_model_metadata_count(model);
  PyObject *entries = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; entries && i < count; i++) {
    const char *value, *key = orlop_model_metadata(model, i, &value);
    PyObject *entry = Py_BuildValue("NN", text_of(key), text_of(value));
    if (!entry || PyList_SetItem(entries, (Py_ssize_t)i, entry) < 0) Py_CLEAR(entries);
  }
  return entries;
}

PyMethodDef model_functions[] = {
    {"model_inputs", model_inputs, METH_O},     {"model_overridable", model_overridable, METH_O},
    {"model_outputs", model_outputs, METH_O},   {"model_about", model_about, METH_O},
    {"model_metadata", model_metadata, METH_O}, {0},
};
