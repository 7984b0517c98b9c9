/* Making and running sessions. */
#include "native.h"

static void session_destroy(PyObject *capsule) {
  orlop_session_release(PyCapsule_GetPointer(capsule, SESSION_CAPSULE));
}

static PyObject *session_create(PyObject *module, PyObject *args) {
  PyObject *source, *capsule = NULL;
  orlop_session_options *options;
  if (!PyArg_ParseTuple(args, "OO&", &source, convert_session_options, &options)) return NULL;
  const orlop_model *model = PyCapsule_GetPointer(source, MODEL_CAPSULE);
  orlop_session *session = NULL;
  if (model && succeeded(orlop_session_options_set_interrupt(options, handle_signals, NULL))) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_session_create(model, options, &session));
    if (succeeded(status)) capsule = PyCapsule_New(session, SESSION_CAPSULE, session_destroy);
  }
  if (!capsule) orlop_session_release(session);
  orlop_session_options_release(options);
  return capsule;
}

static int convert_session(PyObject *capsule, void *result) {
  orlop_session **session = (orlop_session **)result;
  *session = PyCapsule_GetPointer(capsule, SESSION_CAPSULE);
  return *session != NULL;
}

static int convert_run_options(PyObject *capsule, void *result) {
  orlop_run_options **options = (orlop_run_options **)result;
  *options = PyCapsule_GetPointer(capsule, RUN_OPTIONS_CAPSULE);
  return *options != NULL;
}

static PyObject *session_run(PyObject *module, PyObject *args) {
  orlop_session *session;
  PyObject *wanted, *mapping, *input_types, *arrays = NULL;
  const orlop_run_options *options = NULL;
  if (!PyArg_ParseTuple(args, "O&OOO!|O&", convert_session, &session, &wanted, &mapping,
                        &PyDict_Type, &input_types, convert_run_options, &options))
    return NULL;
  feed_list feeds = {0};
  name_list names = {0};
  tensor_list outputs = {0};
  if (feeds_borrow(mapping, input_types, &feeds) && names_borrow(wanted, &names) &&
      tensors_reserve(names.count, &outputs)) {
    orlop_status *status;
    WITHOUT_GIL(status,
                orlop_session_run_with(session, options, feeds.names.items, feeds.tensors.items,
                                       feeds.names.count, names.items, outputs.items, names.count));
    if (succeeded(status)) arrays = arrays_over(outputs.items, outputs.count);
  }
  tensors_release(&outputs);
  names_release(&names);
  feeds_release(&feeds);
  return arrays;
}

/* The arguments and results of orlop_session_gradients. Starts zeroed. */
typedef struct {
  feed_list feeds;
  name_list of, wrt, stopped;
  tensor_list cotangents, values, gradients;
} gradient_call;

static PyObject *differentiate(orlop_session *session, gradient_call *c, bool gives_values) {
  if (!tensors_reserve(gives_values ? c->of.count : 0, &c->values) ||
      !tensors_reserve(c->wrt.count, &c->gradients))
    return NULL;
  orlop_gradient_request request = {
      .size = sizeof request,
      .input_names = c->feeds.names.items,
      .inputs = c->feeds.tensors.items,
      .input_count = c->feeds.names.count,
      .of = c->of.items,
      .cotangents = c->cotangents.count == c->of.count ? c->cotangents.items : NULL,
      .of_count = c->of.count,
      .wrt = c->wrt.items,
      .wrt_count = c->wrt.count,
      .stopped = c->stopped.items,
      .stopped_count = c->stopped.count,
  };
  orlop_tensor **values = gives_values ? c->values.items : NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_session_gradients(session, &request, values, c->gradients.items));
  PyObject *first = succeeded(status) ? arrays_over(c->values.items, c->values.count) : NULL;
  if (!first) return NULL;
  return Py_BuildValue("NN", first, arrays_over(c->gradients.items, c->gradients.count));
}

static PyObject *session_gradients(PyObject *module, PyObject *args) {
  orlop_session *session;
  PyObject *mapping, *input_types, *of, *cotangents, *wrt, *stopped;
  int gives_values;
  if (!PyArg_ParseTuple(args, "O&OO!OOOOp", convert_session, &session, &mapping, &PyDict_Type,
                        &input_types, &of, &cotangents, &wrt, &stopped, &gives_values))
    return NULL;
  gradient_call c = {0};
  bool is_ready = feeds_borrow(mapping, input_types, &c.feeds) && names_borrow(of, &c.of) &&
                  names_borrow(wrt, &c.wrt) && names_borrow(stopped, &c.stopped) &&
                  tensors_from_arrays(cotangents, &c.cotangents);
  PyObject *results = is_ready ? differentiate(session, &c, gives_values) : NULL;
  feeds_release(&c.feeds);
  names_release(&c.of);
  names_release(&c.wrt);
  names_release(&c.stopped);
  tensors_release(&c.cotangents);
  tensors_release(&c.values);
  tensors_release(&c.gradients);
  return results;
}

PyMethodDef session_functions[] = {
    {"session_create", session_create, METH_VARARGS},
    {"session_run", session_run, METH_VARARGS},
    {"session_gradients", session_gradients, METH_VARARGS},
    {0},
};
