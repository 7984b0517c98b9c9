/* Loading, saving and matching adapters. */
#include "native.h"

static void adapter_destroy(PyObject *capsule) {
  orlop_adapter_release(PyCapsule_GetPointer(capsule, ADAPTER_CAPSULE));
}

PyObject *adapter_capsule(orlop_adapter *adapter) {
  PyObject *capsule = PyCapsule_New(adapter, ADAPTER_CAPSULE, adapter_destroy);
  if (!capsule) orlop_adapter_release(adapter);
  return capsule;
}

int convert_adapter(PyObject *capsule, void *result) {
  orlop_adapter **adapter = (orlop_adapter **)result;
  *adapter = PyCapsule_GetPointer(capsule, ADAPTER_CAPSULE);
  return *adapter != NULL;
}

static bool set_alpha(orlop_adapter_options *options, PyObject *number) {
  double alpha = PyFloat_AsDouble(number);
  return !PyErr_Occurred() && succeeded(orlop_adapter_options_set_alpha(options, alpha));
}

static bool fill_options(orlop_adapter_options *options, PyObject *settings) {
  const char *config, *part;
  Py_ssize_t size;
  PyObject *alpha, *map;
  if (!PyArg_ParseTuple(settings, "z#OzO!", &config, &size, &alpha, &part, &PyDict_Type, &map)) {
    return false;
  }
  bool ok = !config || succeeded(orlop_adapter_options_set_config(options, config, (size_t)size));
  if (ok && alpha != Py_None) ok = set_alpha(options, alpha);
  if (ok && part) ok = succeeded(orlop_adapter_options_set_part(options, part));
  PyObject *key, *value;
  for (Py_ssize_t position = 0; ok && PyDict_Next(map, &position, &key, &value);) {
    const char *module = name_of(key);
    const char *target = module ? name_of(value) : NULL;
    ok = target && succeeded(orlop_adapter_options_map(options, module, target));
  }
  return ok;
}

/* Loads from `path`, or if that is NULL, from `data`. */
static PyObject *load(const char *path, const char *data, size_t size, PyObject *settings) {
  orlop_adapter_options *options;
  if (!succeeded(orlop_adapter_options_create(&options))) return NULL;
  orlop_adapter *adapter = NULL;
  orlop_status *status = NULL;
  bool filled = fill_options(options, settings);
  if (filled) {
    WITHOUT_GIL(status, path ? orlop_adapter_load(path, options, &adapter)
                             : orlop_adapter_load_buffer(data, size, options, &adapter));
  }
  orlop_adapter_options_release(options);
  return filled && succeeded(status) ? adapter_capsule(adapter) : NULL;
}

static PyObject *adapter_load(PyObject *module, PyObject *args) {
  const char *path;
  PyObject *settings;
  if (!PyArg_ParseTuple(args, "yO!", &path, &PyTuple_Type, &settings)) return NULL;
  return load(path, NULL, 0, settings);
}

static PyObject *adapter_from_bytes(PyObject *module, PyObject *args) {
  const char *data;
  Py_ssize_t size;
  PyObject *settings;
  if (!PyArg_ParseTuple(args, "y#O!", &data, &size, &PyTuple_Type, &settings)) return NULL;
  return load(NULL, data, (size_t)size, settings);
}

static PyObject *adapter_save(PyObject *module, PyObject *args) {
  const orlop_adapter *adapter;
  const char *folder;
  if (!PyArg_ParseTuple(args, "O&y", convert_adapter, &adapter, &folder)) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_adapter_save(adapter, folder));
  return none_unless(status);
}

static PyObject *adapter_to_bytes(PyObject *module, PyObject *capsule) {
  const orlop_adapter *adapter;
  if (!convert_adapter(capsule, (void *)&adapter)) return NULL;
  void *weights;
  size_t size;
  char *config;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_adapter_save_buffer(adapter, &weights, &size, &config));
  if (!succeeded(status)) return NULL;
  PyObject *bytes = bytes_from_owned(weights, size);
  PyObject *files = bytes ? Py_BuildValue("Ns", bytes, config) : NULL;
  orlop_free(config);
  return files;
}

static PyObject *adapter_match(PyObject *module, PyObject *args) {
  const orlop_adapter *adapter;
  const orlop_model *model;
  if (!PyArg_ParseTuple(args, "O&O&", convert_adapter, &adapter, convert_model, &model)) {
    return NULL;
  }
  orlop_pairing *pairing;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_adapter_match(adapter, model, &pairing));
  if (!succeeded(status)) return NULL;
  PyObject *pairs = PyList_New(0);
  for (size_t i = 0; pairs && i < orlop_pairing_count(pairing); i++) {
    PyObject *pair = Py_BuildValue(
        "NNNss", text_of(orlop_pairing_key(pairing, i)), text_of(orlop_pairing_node(pairing, i)),
        text_of(orlop_pairing_weight(pairing, i)), orlop_pairing_evidence(pairing, i),
        orlop_pairing_orientation(pairing, i));
    if (!pair || PyList_Append(pairs, pair) < 0) Py_CLEAR(pairs);
    Py_XDECREF(pair);
  }
  orlop_pairing_release(pairing);
  return pairs;
}

PyMethodDef adapter_functions[] = {
    {"adapter_match", adapter_match, METH_VARARGS},
    {"adapter_load", adapter_load, METH_VARARGS},
    {"adapter_from_bytes", adapter_from_bytes, METH_VARARGS},
    {"adapter_save", adapter_save, METH_VARARGS},
    {"adapter_to_bytes", adapter_to_bytes, METH_O},
    {0},
};
