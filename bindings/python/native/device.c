/* GPUs and other devices. */
#include "native.h"

#define DEVICE_CAPSULE "orlop.device"

static void device_destroy(PyObject *capsule) {
  orlop_device_release(PyCapsule_GetPointer(capsule, DEVICE_CAPSULE));
}

static PyObject *device_count(PyObject *module, PyObject *args) {
  const char *kind;
  if (!PyArg_ParseTuple(args, "s", &kind)) return NULL;
  size_t count;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_device_count(kind, &count));
  return succeeded(status) ? PyLong_FromSize_t(count) : NULL;
}

static PyObject *device_open(PyObject *module, PyObject *args) {
  const char *name;
  Py_ssize_t limit;
  orlop_device_options options = {sizeof options};
  if (!PyArg_ParseTuple(args, "snp", &name, &limit, &options.allows_tf32)) return NULL;
  options.memory_limit = (size_t)limit;
  orlop_device *device;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_device_open(name, &options, &device));
  if (!succeeded(status)) return NULL;
  PyObject *capsule = PyCapsule_New(device, DEVICE_CAPSULE, device_destroy);
  if (!capsule) orlop_device_release(device);
  return capsule;
}

static PyObject *device_names(PyObject *module, PyObject *capsule) {
  const orlop_device *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
  if (!device) return NULL;
  return Py_BuildValue("sy", orlop_device_name(device), orlop_device_description(device));
}

static PyObject *device_usage(PyObject *module, PyObject *capsule) {
  orlop_device *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
  if (!device) return NULL;
  orlop_device_usage u = {sizeof u};
  orlop_status *status;
  WITHOUT_GIL(status, orlop_device_read_usage(device, &u));
  if (!succeeded(status)) return NULL;
  return Py_BuildValue(
      "NNNNNN", PyLong_FromSize_t(u.used_bytes), PyLong_FromSize_t(u.idle_bytes),
      PyLong_FromUnsignedLongLong(u.uploads), PyLong_FromUnsignedLongLong(u.uploaded_bytes),
      PyLong_FromUnsignedLongLong(u.downloads), PyLong_FromUnsignedLongLong(u.downloaded_bytes));
}

static PyObject *device_wait(PyObject *module, PyObject *capsule) {
  orlop_device *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
  if (!device) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_device_wait(device));
  return none_unless(status);
}

bool set_device(orlop_session_options *options, PyObject *capsule) {
  if (capsule == Py_None) return true;
  orlop_device *device = PyCapsule_GetPointer(capsule, DEVICE_CAPSULE);
  return device && succeeded(orlop_session_options_set_device(options, device));
}

PyMethodDef device_functions[] = {
    {"device_count", device_count, METH_VARARGS}, {"device_open", device_open, METH_VARARGS},
    {"device_names", device_names, METH_O},       {"device_usage", device_usage, METH_O},
    {"device_wait", device_wait, METH_O},         {0},
};
