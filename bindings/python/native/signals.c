/* Ctrl-C and other signals while the library computes. */
#include "native.h"

/* Python.h must come before the system's headers. */
#include <pthread.h>
#include <signal.h>

/* Only this thread runs handlers, so no other need wait for the GIL. */
static unsigned long main_thread;

/* From the C module, since any Python code, even that of `signal`, would run pending handlers. */
static PyObject *get_handler, *default_handler;

static void become_main_thread(void) {
  main_thread = PyThread_get_thread_ident();
}

static bool find_main_thread(void) {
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

bool signals_init(void) {
  get_handler = import_attribute("_signal", "getsignal");
  if (get_handler) default_handler = import_attribute("_signal", "default_int_handler");
  return default_handler && find_main_thread();
}

static int check_on_main_thread(int (*check)(void)) {
  if (PyThread_get_thread_ident() != main_thread) return 0;
  PyGILState_STATE gil = PyGILState_Ensure();
  bool has_raised = PyErr_Occurred() || check() < 0;
  PyGILState_Release(gil);
  return has_raised;
}

static int check_ctrl_c(void) {
  PyObject *handler = PyObject_CallFunction(get_handler, "i", SIGINT);
  if (handler == default_handler && PyOS_InterruptOccurred())
    PyErr_SetNone(PyExc_KeyboardInterrupt);
  Py_XDECREF(handler);
  return PyErr_Occurred() ? -1 : 0;
}

int handle_signals(void *unused) {
  return check_on_main_thread(PyErr_CheckSignals);
}

int handle_ctrl_c(void *unused) {
  return check_on_main_thread(check_ctrl_c);
}
