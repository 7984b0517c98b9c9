/* Making trainers, and their settings. */
#include "native.h"

int convert_trainer(PyObject *capsule, void *result) {
  orlop_trainer **trainer = (orlop_trainer **)result;
  *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return *trainer != NULL;
}

/* The format "K" would let a negative number wrap round. */
int convert_count(PyObject *number, void *result) {
  PyObject *integer = PyNumber_Index(number);
  if (!integer) return 0;
  *(uint64_t *)result = PyLong_AsUnsignedLongLong(integer);
  Py_DECREF(integer);
  return !PyErr_Occurred();
}

/* Here it does wrap round. Unlike "K", this takes NumPy's integers too. */
int convert_seed(PyObject *number, void *result) {
  *(uint64_t *)result = PyLong_AsUnsignedLongLongMask(number);
  return !PyErr_Occurred();
}

PyObject *texts_of(const orlop_trainer *trainer, size_t count,
                   const char *(*at)(const orlop_trainer *, size_t)) {
  PyObject *texts = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; texts && i < count; i++) {
    PyObject *text = text_of(at(trainer, i));
    if (!text || PyList_SetItem(texts, (Py_ssize_t)i, text) < 0) Py_CLEAR(texts);
  }
  return texts;
}

static void trainer_destroy(PyObject *capsule) {
  orlop_trainer_release(PyCapsule_GetPointer(capsule, TRAINER_CAPSULE));
}

PyObject *trainer_capsule(orlop_trainer *trainer) {
  PyObject *capsule = PyCapsule_New(trainer, TRAINER_CAPSULE, trainer_destroy);
  if (!capsule) orlop_trainer_release(trainer);
  return capsule;
}

static PyObject *trainer_create(PyObject *module, PyObject *args) {
  const orlop_model *model;
  const orlop_trainer_options *options;
  orlop_session_options *session_options;
  if (!PyArg_ParseTuple(args, "O&O&O&", convert_model, &model, convert_trainer_options, &options,
                        convert_session_options, &session_options))
    return NULL;
  orlop_trainer *trainer;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_create(model, options, session_options, &trainer));
  orlop_session_options_release(session_options);
  return succeeded(status) ? trainer_capsule(trainer) : NULL;
}

static PyObject *trainer_notes(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_note_count(t), orlop_trainer_note) : NULL;
}

static PyObject *trainer_label_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_label_count(t), orlop_trainer_label) : NULL;
}

static PyObject *trainer_prediction_names(PyObject *module, PyObject *capsule) {
  const orlop_trainer *t = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return t ? texts_of(t, orlop_trainer_prediction_count(t), orlop_trainer_prediction) : NULL;
}

static PyObject *trainer_threads(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? PyLong_FromLong(orlop_trainer_threads(trainer)) : NULL;
}

static PyObject *trainer_mode(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? PyLong_FromUnsignedLong(orlop_trainer_mode(trainer)) : NULL;
}

static PyObject *trainer_set_mode(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  unsigned flags;
  if (!PyArg_ParseTuple(args, "O&I", convert_trainer, &trainer, &flags)) return NULL;
  return none_unless(orlop_trainer_set_mode(trainer, flags));
}

static PyObject *trainer_rates(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  return Py_BuildValue("dd", orlop_trainer_base_rate(trainer), orlop_trainer_rate(trainer));
}

static PyObject *trainer_set_rate(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  double rate;
  if (!PyArg_ParseTuple(args, "O&d", convert_trainer, &trainer, &rate)) return NULL;
  return none_unless(orlop_trainer_set_rate(trainer, rate));
}

static PyObject *trainer_step_count(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? PyLong_FromUnsignedLongLong(orlop_trainer_step_count(trainer)) : NULL;
}

static PyObject *trainer_position(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  uint64_t epoch, offset;
  orlop_trainer_position(trainer, &epoch, &offset);
  return Py_BuildValue("KK", (unsigned long long)epoch, (unsigned long long)offset);
}

static PyObject *trainer_set_position(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  uint64_t epoch, offset;
  if (!PyArg_ParseTuple(args, "O&O&O&", convert_trainer, &trainer, convert_count, &epoch,
                        convert_count, &offset))
    return NULL;
  return none_unless(orlop_trainer_set_position(trainer, epoch, offset));
}

static PyObject *trainer_adapter(PyObject *module, PyObject *capsule) {
  const orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  orlop_adapter *adapter;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_adapter(trainer, &adapter));
  return succeeded(status) ? adapter_capsule(adapter) : NULL;
}

PyMethodDef trainer_functions[] = {
    {"trainer_create", trainer_create, METH_VARARGS},
    {"trainer_notes", trainer_notes, METH_O},
    {"trainer_label_names", trainer_label_names, METH_O},
    {"trainer_prediction_names", trainer_prediction_names, METH_O},
    {"trainer_threads", trainer_threads, METH_O},
    {"trainer_mode", trainer_mode, METH_O},
    {"trainer_set_mode", trainer_set_mode, METH_VARARGS},
    {"trainer_rates", trainer_rates, METH_O},
    {"trainer_set_rate", trainer_set_rate, METH_VARARGS},
    {"trainer_step_count", trainer_step_count, METH_O},
    {"trainer_position", trainer_position, METH_O},
    {"trainer_set_position", trainer_set_position, METH_VARARGS},
    {"trainer_adapter", trainer_adapter, METH_O},
    {0},
};
