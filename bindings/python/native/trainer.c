/* Making and driving trainers. The class Trainer keeps other threads out during each call. */
#include "native.h"

static bool set_hyperparameters(orlop_trainer_options *options, PyObject *values) {
  PyObject *key, *value;
  for (Py_ssize_t position = 0; PyDict_Next(values, &position, &key, &value);) {
    const char *name = name_of(key);
    if (!name) return false;
    double number = PyFloat_AsDouble(value);
    if (PyErr_Occurred()) return false;
    if (!succeeded(orlop_trainer_options_set_hyperparameter(options, name, number))) return false;
  }
  return true;
}

static bool apply_settings(orlop_trainer_options *options, PyObject *settings) {
  const char *loss, *optimizer, *output;
  PyObject *hyperparameters, *patterns;
  unsigned long long seed;
  if (!PyArg_ParseTuple(settings, "sszO!O!K", &loss, &optimizer, &output, &PyDict_Type,
                        &hyperparameters, &PyTuple_Type, &patterns, &seed))
    return false;
  for (Py_ssize_t i = 0; i < PyTuple_Size(patterns); i++) {
    const char *pattern = name_of(PyTuple_GetItem(patterns, i));
    if (!pattern || !succeeded(orlop_trainer_options_add_trainable(options, pattern))) return false;
  }
  return succeeded(orlop_trainer_options_add_loss(options, loss, output, NULL)) &&
         succeeded(orlop_trainer_options_set_optimizer(options, optimizer)) &&
         succeeded(orlop_trainer_options_set_seed(options, seed)) &&
         set_hyperparameters(options, hyperparameters);
}

static void trainer_destroy(PyObject *capsule) {
  orlop_trainer_release(PyCapsule_GetPointer(capsule, TRAINER_CAPSULE));
}

static PyObject *trainer_create(PyObject *module, PyObject *args) {
  PyObject *source, *settings, *capsule = NULL;
  orlop_session_options *session_options;
  if (!PyArg_ParseTuple(args, "OO!O&", &source, &PyTuple_Type, &settings, convert_session_options,
                        &session_options))
    return NULL;
  const orlop_model *model = PyCapsule_GetPointer(source, MODEL_CAPSULE);
  orlop_trainer_options *options = NULL;
  orlop_trainer *trainer = NULL;
  if (model && succeeded(orlop_trainer_options_create(&options)) &&
      apply_settings(options, settings)) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_trainer_create(model, options, session_options, &trainer));
    if (succeeded(status)) capsule = PyCapsule_New(trainer, TRAINER_CAPSULE, trainer_destroy);
  }
  if (!capsule) orlop_trainer_release(trainer);
  orlop_trainer_options_release(options);
  orlop_session_options_release(session_options);
  return capsule;
}

/* The arguments of a step or an evaluation. Starts zeroed. */
typedef struct {
  orlop_trainer *trainer;
  feed_list feeds;
  borrowed_array labels;
  orlop_batch *batch;
} batch;

static bool batch_borrow(PyObject *args, batch *b) {
  PyObject *capsule, *mapping, *labels, *input_types;
  if (!PyArg_ParseTuple(args, "OOOO!", &capsule, &mapping, &labels, &PyDict_Type, &input_types))
    return false;
  b->trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!b->trainer || !feeds_borrow(mapping, input_types, &b->feeds) ||
      !array_borrow(labels, NULL, &b->labels) || !succeeded(orlop_batch_create(&b->batch)))
    return false;
  for (size_t i = 0; i < b->feeds.count; i++) {
    if (!succeeded(orlop_batch_set_input(b->batch, b->feeds.names[i], b->feeds.tensors[i])))
      return false;
  }
  return succeeded(orlop_batch_set_labels(b->batch, 0, b->labels.tensor));
}

static void batch_release(batch *b) {
  orlop_batch_release(b->batch);
  feeds_release(&b->feeds);
  array_release(&b->labels);
}

static PyObject *trainer_step(PyObject *module, PyObject *args) {
  batch b = {0};
  PyObject *result = NULL;
  if (batch_borrow(args, &b)) {
    float loss;
    orlop_status *status;
    WITHOUT_GIL(status, orlop_trainer_step(b.trainer, b.batch, &loss, NULL));
    if (succeeded(status)) result = PyFloat_FromDouble(loss);
  }
  batch_release(&b);
  return result;
}

static PyObject *trainer_evaluate(PyObject *module, PyObject *args) {
  batch b = {0};
  PyObject *result = NULL;
  if (batch_borrow(args, &b)) {
    float loss;
    orlop_tensor *predictions;
    orlop_status *status;
    WITHOUT_GIL(status, orlop_trainer_evaluate(b.trainer, b.batch, &loss, &predictions));
    if (succeeded(status)) result = Py_BuildValue("fN", loss, array_from_tensor(predictions));
  }
  batch_release(&b);
  return result;
}

static PyObject *trainer_parameter_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  size_t count = orlop_trainer_parameter_count(trainer);
  PyObject *names = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; names && i < count; i++) {
    PyObject *name = text_of(orlop_value_name(orlop_trainer_parameter(trainer, i)));
    if (!name || PyList_SetItem(names, (Py_ssize_t)i, name) < 0) Py_CLEAR(names);
  }
  return names;
}

typedef orlop_status *read_fn(const orlop_trainer *, const char *, orlop_tensor **);

static PyObject *read_named(PyObject *args, read_fn *read_tensor) {
  PyObject *capsule;
  const char *name;
  if (!PyArg_ParseTuple(args, "Os", &capsule, &name)) return NULL;
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  orlop_tensor *tensor;
  orlop_status *status;
  WITHOUT_GIL(status, read_tensor(trainer, name, &tensor));
  return succeeded(status) ? array_from_tensor(tensor) : NULL;
}

static PyObject *trainer_parameter(PyObject *module, PyObject *args) {
  return read_named(args, orlop_trainer_read_parameter);
}

static PyObject *trainer_gradient(PyObject *module, PyObject *args) {
  return read_named(args, orlop_trainer_read_gradient);
}

static PyObject *trainer_export(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  orlop_model *model;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_export(trainer, NULL, 0, &model));
  return succeeded(status) ? model_capsule(model) : NULL;
}

PyMethodDef trainer_functions[] = {
    {"trainer_create", trainer_create, METH_VARARGS},
    {"trainer_step", trainer_step, METH_VARARGS},
    {"trainer_evaluate", trainer_evaluate, METH_VARARGS},
    {"trainer_parameter_names", trainer_parameter_names, METH_O},
    {"trainer_parameter", trainer_parameter, METH_VARARGS},
    {"trainer_gradient", trainer_gradient, METH_VARARGS},
    {"trainer_export", trainer_export, METH_O},
    {0},
};
