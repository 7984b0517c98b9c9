/* Checkpoints, and the properties that they carry. */
#include "native.h"

static PyObject *trainer_save(PyObject *module, PyObject *args) {
  const orlop_trainer *trainer;
  unsigned flags;
  const char *path;
  if (!PyArg_ParseTuple(args, "O&Iy", convert_trainer, &trainer, &flags, &path)) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_save(trainer, flags, path));
  return none_unless(status);
}

static PyObject *trainer_to_bytes(PyObject *module, PyObject *args) {
  const orlop_trainer *trainer;
  unsigned flags;
  if (!PyArg_ParseTuple(args, "O&I", convert_trainer, &trainer, &flags)) return NULL;
  void *data;
  size_t size;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_save_buffer(trainer, flags, &data, &size));
  return succeeded(status) ? bytes_from_owned(data, size) : NULL;
}

static PyObject *trainer_load(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  unsigned flags;
  const char *path;
  if (!PyArg_ParseTuple(args, "O&Iy", convert_trainer, &trainer, &flags, &path)) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_load(trainer, flags, path));
  return none_unless(status);
}

static PyObject *trainer_from_bytes(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  unsigned flags;
  const char *data;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(args, "O&Iy#", convert_trainer, &trainer, &flags, &data, &size))
    return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_load_buffer(trainer, flags, data, (size_t)size));
  return none_unless(status);
}

static PyObject *trainer_property_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_property_count(t), orlop_trainer_property_name) : NULL;
}

static PyObject *trainer_property(PyObject *module, PyObject *args) {
  const orlop_trainer *trainer;
  const char *name;
  if (!PyArg_ParseTuple(args, "O&s", convert_trainer, &trainer, &name)) return NULL;
  orlop_tensor *value = orlop_trainer_property(trainer, name);
  return value ? array_from_tensor(orlop_tensor_retain(value)) : Py_NewRef(Py_None);
}

static PyObject *trainer_set_property(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  const char *name;
  PyObject *value;
  if (!PyArg_ParseTuple(args, "O&sO", convert_trainer, &trainer, &name, &value)) return NULL;
  if (value == Py_None) return none_unless(orlop_trainer_set_property(trainer, name, NULL));
  orlop_tensor *tensor = tensor_from_array(value, NULL);
  if (!tensor) return NULL;
  orlop_status *status = orlop_trainer_set_property(trainer, name, tensor);
  orlop_tensor_release(tensor);
  return none_unless(status);
}

PyMethodDef checkpoint_functions[] = {
    {"trainer_save", trainer_save, METH_VARARGS},
    {"trainer_to_bytes", trainer_to_bytes, METH_VARARGS},
    {"trainer_load", trainer_load, METH_VARARGS},
    {"trainer_from_bytes", trainer_from_bytes, METH_VARARGS},
    {"trainer_property_names", trainer_property_names, METH_O},
    {"trainer_property", trainer_property, METH_VARARGS},
    {"trainer_set_property", trainer_set_property, METH_VARARGS},
    {0},
};
