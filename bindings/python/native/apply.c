/* The options of one run, and merging adapters into a model. */
#include "native.h"

static bool parse_scaled(PyObject *adapters, Py_ssize_t index, const orlop_adapter **adapter,
                         double *scale) {
  PyObject *pair = PyTuple_GetItem(adapters, index);
  return pair && PyArg_ParseTuple(pair, "O&d", convert_adapter, adapter, scale);
}

static void run_options_destroy(PyObject *capsule) {
  orlop_run_options_release(PyCapsule_GetPointer(capsule, RUN_OPTIONS_CAPSULE));
}

static PyObject *run_options_create(PyObject *module, PyObject *adapters) {
  orlop_run_options *options = NULL;
  Py_ssize_t count = PyTuple_Size(adapters);
  bool ok = count >= 0 && succeeded(orlop_run_options_create(&options));
  for (Py_ssize_t i = 0; ok && i < count; i++) {
    const orlop_adapter *adapter;
    double scale;
    ok = parse_scaled(adapters, i, &adapter, &scale) &&
         succeeded(orlop_run_options_add_adapter(options, adapter, scale));
  }
  PyObject *capsule = ok ? PyCapsule_New(options, RUN_OPTIONS_CAPSULE, run_options_destroy) : NULL;
  if (!capsule) orlop_run_options_release(options);
  return capsule;
}

static PyObject *run_options_cancel(PyObject *module, PyObject *capsule) {
  orlop_run_options *options = PyCapsule_GetPointer(capsule, RUN_OPTIONS_CAPSULE);
  if (!options) return NULL;
  orlop_run_options_cancel(options, 1);
  Py_RETURN_NONE;
}

static PyObject *run_options_set_timeout(PyObject *module, PyObject *args) {
  PyObject *capsule;
  double seconds;
  if (!PyArg_ParseTuple(args, "Od", &capsule, &seconds)) return NULL;
  orlop_run_options *options = PyCapsule_GetPointer(capsule, RUN_OPTIONS_CAPSULE);
  return options ? none_unless(orlop_run_options_set_timeout(options, seconds)) : NULL;
}

static PyObject *model_merge(PyObject *module, PyObject *args) {
  const orlop_model *model;
  PyObject *pairs;
  if (!PyArg_ParseTuple(args, "O&O!", convert_model, &model, &PyTuple_Type, &pairs)) return NULL;
  size_t count = (size_t)PyTuple_Size(pairs);
  const orlop_adapter **adapters = (const orlop_adapter **)PyMem_Calloc(count, sizeof(void *));
  double *scales = PyMem_Calloc(count, sizeof *scales);
  bool ok = adapters && scales;
  if (!ok) PyErr_NoMemory();
  for (size_t i = 0; ok && i < count; i++)
    ok = parse_scaled(pairs, (Py_ssize_t)i, &adapters[i], &scales[i]);

  orlop_model *merged = NULL;
  orlop_status *status = NULL;
  if (ok) WITHOUT_GIL(status, orlop_model_merge_adapters(model, adapters, scales, count, &merged));
  PyMem_Free((void *)adapters);
  PyMem_Free(scales);
  return ok && succeeded(status) ? model_capsule(merged) : NULL;
}

PyMethodDef apply_functions[] = {
    {"run_options_create", run_options_create, METH_O},
    {"run_options_cancel", run_options_cancel, METH_O},
    {"run_options_set_timeout", run_options_set_timeout, METH_VARARGS},
    {"model_merge", model_merge, METH_VARARGS},
    {0},
};
