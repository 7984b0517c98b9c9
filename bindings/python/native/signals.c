/* Ctrl-C and other signals while the library computes. */
#include "native.h"

#include <pthread.h>

/* Only this thread runs handlers, so no other need wait for the GIL. */
static unsigned long main_thread;

static void become_main_thread(void) {
  main_thread = PyThread_get_thread_ident();
}

bool signals_init(void) {
  PyObject *find = import_attribute("threading", "main_thread");
  PyObject *thread = find ? PyObject_CallNoArgs(find) : NULL;
  PyObject *number = thread ? PyObject_GetAttrString(thread, "ident") : NULL;
  if (number) main_thread = PyLong_AsUnsignedLong(number);
  Py_XDECREF(number);
  Py_XDECREF(thread);
  Py_XDECREF(find);
  if (!PyErr_Occurred() && pthread_atfork(NULL, NULL, become_main_thread) != 0) PyErr_NoMemory();
  return !PyErr_Occurred();
}

int handle_signals(void *unused) {
  if (PyThread_get_thread_ident() != main_thread) return 0;
  PyGILState_STATE gil = PyGILState_Ensure();
  bool has_raised = PyErr_Occurred() || PyErr_CheckSignals() < 0;
  PyGILState_Release(gil);
  return has_raised;
}
