/* Reading and writing a trainer's weights, gradients and statistics. */
#include "native.h"

static const char *parameter_name(const orlop_trainer *trainer, size_t index) {
  return orlop_value_name(orlop_trainer_parameter(trainer, index));
}

static const char *statistic_name(const orlop_trainer *trainer, size_t index) {
  return orlop_value_name(orlop_trainer_statistic(trainer, index));
}

static PyObject *trainer_parameter_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_parameter_count(t), parameter_name) : NULL;
}

static PyObject *trainer_statistic_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_statistic_count(t), statistic_name) : NULL;
}

typedef orlop_status *read_fn(const orlop_trainer *, const char *, orlop_tensor **);
typedef orlop_status *write_fn(orlop_trainer *, const char *, const orlop_tensor *);

static PyObject *read_named(PyObject *args, read_fn *read_tensor) {
  const orlop_trainer *trainer;
  const char *name;
  if (!PyArg_ParseTuple(args, "O&s", convert_trainer, &trainer, &name)) return NULL;
  orlop_tensor *tensor;
  orlop_status *status;
  WITHOUT_GIL(status, read_tensor(trainer, name, &tensor));
  return succeeded(status) ? array_from_tensor(tensor) : NULL;
}

static PyObject *write_named(PyObject *args, write_fn *write_tensor) {
  orlop_trainer *trainer;
  const char *name;
  PyObject *value;
  if (!PyArg_ParseTuple(args, "O&sO", convert_trainer, &trainer, &name, &value)) return NULL;
  orlop_tensor *tensor = tensor_from_array(value, NULL);
  if (!tensor) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, write_tensor(trainer, name, tensor));
  orlop_tensor_release(tensor);
  return none_unless(status);
}

static PyObject *trainer_parameter(PyObject *module, PyObject *args) {
  return read_named(args, orlop_trainer_read_parameter);
}

static PyObject *trainer_gradient(PyObject *module, PyObject *args) {
  return read_named(args, orlop_trainer_read_gradient);
}

static PyObject *trainer_set_parameter(PyObject *module, PyObject *args) {
  return write_named(args, orlop_trainer_write_parameter);
}

static PyObject *trainer_set_gradient(PyObject *module, PyObject *args) {
  return write_named(args, orlop_trainer_write_gradient);
}

static PyObject *trainer_reinitialize(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  const char *pattern;
  uint64_t seed;
  if (!PyArg_ParseTuple(args, "O&sO&", convert_trainer, &trainer, &pattern, convert_seed, &seed))
    return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_reinitialize(trainer, pattern, seed));
  return none_unless(status);
}

static PyObject *trainer_read_flat(PyObject *module, PyObject *args) {
  const orlop_trainer *trainer;
  int which;
  if (!PyArg_ParseTuple(args, "O&i", convert_trainer, &trainer, &which)) return NULL;
  int64_t count = (int64_t)orlop_trainer_flat_count(trainer, (orlop_flat)which);
  orlop_tensor *tensor;
  if (!succeeded(orlop_tensor_create(ORLOP_FLOAT32, &count, 1, NULL, &tensor))) return NULL;
  float *elements = orlop_tensor_mutable_data(tensor);
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_read_flat(trainer, (orlop_flat)which, elements, (size_t)count));
  if (succeeded(status)) return array_from_tensor(tensor);
  orlop_tensor_release(tensor);
  return NULL;
}

static PyObject *trainer_write_flat(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  int which;
  Py_buffer view;
  if (!PyArg_ParseTuple(args, "O&iy*", convert_trainer, &trainer, &which, &view)) return NULL;
  size_t count = (size_t)view.len / sizeof(float);
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_write_flat(trainer, (orlop_flat)which, view.buf, count));
  PyBuffer_Release(&view);
  return none_unless(status);
}

PyMethodDef parameter_functions[] = {
    {"trainer_parameter_names", trainer_parameter_names, METH_O},
    {"trainer_statistic_names", trainer_statistic_names, METH_O},
    {"trainer_parameter", trainer_parameter, METH_VARARGS},
    {"trainer_gradient", trainer_gradient, METH_VARARGS},
    {"trainer_set_parameter", trainer_set_parameter, METH_VARARGS},
    {"trainer_set_gradient", trainer_set_gradient, METH_VARARGS},
    {"trainer_reinitialize", trainer_reinitialize, METH_VARARGS},
    {"trainer_read_flat", trainer_read_flat, METH_VARARGS},
    {"trainer_write_flat", trainer_write_flat, METH_VARARGS},
    {0},
};
