/* The memory of sessions and trainers. */
#include "native.h"

static PyObject *usage_tuple(const orlop_memory_usage *u) {
  return Py_BuildValue("NNNNNNN", PyLong_FromSize_t(u->mapped_weights),
                       PyLong_FromSize_t(u->memory_weights), PyLong_FromSize_t(u->copies),
                       PyLong_FromSize_t(u->shared_copies), PyLong_FromSize_t(u->workspaces),
                       PyLong_FromSize_t(u->programs), PyLong_FromSize_t(u->training));
}

static PyObject *session_memory_usage(PyObject *module, PyObject *capsule) {
  const orlop_session *session = PyCapsule_GetPointer(capsule, SESSION_CAPSULE);
  orlop_memory_usage usage = {sizeof usage};
  if (!session || !succeeded(orlop_session_memory_usage(session, &usage))) return NULL;
  return usage_tuple(&usage);
}

static PyObject *trainer_memory_usage(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer;
  orlop_memory_usage usage = {sizeof usage};
  if (!convert_trainer(capsule, (void *)&trainer)) return NULL;
  return succeeded(orlop_trainer_memory_usage(trainer, &usage)) ? usage_tuple(&usage) : NULL;
}

static PyObject *session_trim(PyObject *module, PyObject *capsule) {
  orlop_session *session = PyCapsule_GetPointer(capsule, SESSION_CAPSULE);
  if (!session) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  orlop_session_trim(session);
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

static PyObject *trainer_trim(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer;
  if (!convert_trainer(capsule, (void *)&trainer)) return NULL;
  PyThreadState *thread = PyEval_SaveThread();
  orlop_trainer_trim(trainer);
  PyEval_RestoreThread(thread);
  Py_RETURN_NONE;
}

PyMethodDef memory_functions[] = {
    {"session_memory_usage", session_memory_usage, METH_O},
    {"trainer_memory_usage", trainer_memory_usage, METH_O},
    {"session_trim", session_trim, METH_O},
    {"trainer_trim", trainer_trim, METH_O},
    {0},
};
