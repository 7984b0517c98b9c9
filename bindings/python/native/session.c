/* Making and running sessions. */
#include "native.h"

static bool apply_settings(orlop_session_options *options, PyObject *settings) {
  int threads;
  PyObject *disabled;
  if (!PyArg_ParseTuple(settings, "iO!", &threads, &PyTuple_Type, &disabled)) return false;
  for (Py_ssize_t i = 0; i < PyTuple_Size(disabled); i++) {
    const char *name = name_of(PyTuple_GetItem(disabled, i));
    if (!name || !succeeded(orlop_session_options_disable_rewrite(options, name))) return false;
  }
  return succeeded(orlop_session_options_set_threads(options, threads));
}

int convert_session_options(PyObject *settings, void *result) {
  orlop_session_options **options = (orlop_session_options **)result;
  if (!succeeded(orlop_session_options_create(options))) return 0;
  if (apply_settings(*options, settings)) return 1;
  orlop_session_options_release(*options);
  *options = NULL;
  return 0;
}

static void session_destroy(PyObject *capsule) {
  orlop_session_release(PyCapsule_GetPointer(capsule, SESSION_CAPSULE));
}

static PyObject *session_create(PyObject *module, PyObject *args) {
  PyObject *source, *capsule = NULL;
  orlop_session_options *options;
  if (!PyArg_ParseTuple(args, "OO&", &source, convert_session_options, &options)) return NULL;
  const orlop_model *model = PyCapsule_GetPointer(source, MODEL_CAPSULE);
  orlop_session *session = NULL;
  if (model) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_session_create(model, options, &session));
    if (succeeded(status)) capsule = PyCapsule_New(session, SESSION_CAPSULE, session_destroy);
  }
  if (!capsule) orlop_session_release(session);
  orlop_session_options_release(options);
  return capsule;
}

/* Takes every tensor's reference, on failure too. */
static PyObject *arrays_from_tensors(orlop_tensor *const *tensors, Py_ssize_t count) {
  PyObject *arrays = PyList_New(count);
  for (Py_ssize_t i = 0; i < count; i++) {
    if (!arrays) {
      orlop_tensor_release(tensors[i]);
      continue;
    }
    PyObject *array = array_from_tensor(tensors[i]);
    if (!array || PyList_SetItem(arrays, i, array) < 0) Py_CLEAR(arrays);
  }
  return arrays;
}

static PyObject *run(orlop_session *session, const feed_list *feeds, PyObject *wanted) {
  Py_ssize_t count = PyTuple_Size(wanted);
  const char **names = (const char **)PyMem_Calloc((size_t)count, sizeof(const char *));
  orlop_tensor **outputs = (orlop_tensor **)PyMem_Calloc((size_t)count, sizeof(orlop_tensor *));
  bool ok = names && outputs;
  if (!ok) PyErr_NoMemory();
  for (Py_ssize_t i = 0; ok && i < count; i++) {
    names[i] = name_of(PyTuple_GetItem(wanted, i));
    ok = names[i] != NULL;
  }
  PyObject *arrays = NULL;
  if (ok) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_session_run(session, feeds->names, feeds->tensors, feeds->count,
                                          names, outputs, (size_t)count));
    if (succeeded(status)) arrays = arrays_from_tensors(outputs, count);
  }
  PyMem_Free((void *)names);
  PyMem_Free((void *)outputs);
  return arrays;
}

static PyObject *session_run(PyObject *module, PyObject *args) {
  PyObject *capsule, *wanted, *mapping, *input_types;
  if (!PyArg_ParseTuple(args, "OO!OO!", &capsule, &PyTuple_Type, &wanted, &mapping, &PyDict_Type,
                        &input_types))
    return NULL;
  orlop_session *session = PyCapsule_GetPointer(capsule, SESSION_CAPSULE);
  if (!session) return NULL;
  feed_list feeds = {0};
  PyObject *arrays =
      feeds_borrow(mapping, input_types, &feeds) ? run(session, &feeds, wanted) : NULL;
  feeds_release(&feeds);
  return arrays;
}

PyMethodDef session_functions[] = {
    {"session_create", session_create, METH_VARARGS},
    {"session_run", session_run, METH_VARARGS},
    {0},
};
