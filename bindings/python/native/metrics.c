/* Logs of metrics. Each belongs to one training loop, so only one thread has it. */
#include "native.h"

#define METRICS_CAPSULE "orlop.metrics"

static void metrics_destroy(PyObject *capsule) {
  orlop_metrics_release(PyCapsule_GetPointer(capsule, METRICS_CAPSULE));
}

static PyObject *metrics_open(PyObject *module, PyObject *args) {
  const char *folder;
  if (!PyArg_ParseTuple(args, "y", &folder)) return NULL;
  const unsigned formats = ORLOP_METRICS_JSON_LINES | ORLOP_METRICS_TENSORBOARD;
  orlop_metrics *metrics;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_metrics_open(folder, formats, &metrics));
  if (!succeeded(status)) return NULL;
  PyObject *capsule = PyCapsule_New(metrics, METRICS_CAPSULE, metrics_destroy);
  if (!capsule) orlop_metrics_release(metrics);
  return capsule;
}

static PyObject *metrics_write(PyObject *module, PyObject *args) {
  PyObject *capsule, *name_tuple;
  const char *series;
  uint64_t step;
  const void *values;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(args, "OsO&O!y#", &capsule, &series, convert_count, &step, &PyTuple_Type,
                        &name_tuple, &values, &size))
    return NULL;
  orlop_metrics *metrics = PyCapsule_GetPointer(capsule, METRICS_CAPSULE);
  name_list names = {0};
  PyObject *result = NULL;
  if (metrics && names_borrow(name_tuple, &names)) {
    if ((size_t)size == names.count * sizeof(double)) {
      orlop_status *status;
      WITHOUT_GIL(status,
                  orlop_metrics_write(metrics, series, step, names.items, values, names.count));
      result = none_unless(status);
    } else {
      PyErr_SetString(PyExc_ValueError, "expected one float64 for each name");
    }
  }
  names_release(&names);
  return result;
}

PyMethodDef metrics_functions[] = {
    {"metrics_open", metrics_open, METH_VARARGS},
    {"metrics_write", metrics_write, METH_VARARGS},
    {0},
};
