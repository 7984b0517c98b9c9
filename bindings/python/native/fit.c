/* The training loop. It runs without the GIL, and each callback takes it back. A callback that
 * raises answers ORLOP_STOP and leaves its exception set on this thread, for trainer_fit to find.
 */
#include "native.h"

static orlop_answer next_batch(void *source, const uint64_t *samples, size_t count,
                               orlop_batch *batch) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *numbers =
      PyByteArray_FromStringAndSize((const char *)samples, (Py_ssize_t)(count * sizeof *samples));
  PyObject *contents = PyObject_CallFunction(source, "(N)", numbers);
  orlop_answer answer = ORLOP_STOP;
  if (contents == Py_None) {
    answer = ORLOP_END_OF_DATA;
  } else if (contents && batch_fill(batch, contents)) {
    answer = ORLOP_CONTINUE;
  }
  Py_XDECREF(contents);
  PyGILState_Release(gil);
  return answer;
}

static PyObject *fields_of(const orlop_progress *p) {
  return Py_BuildValue("KKKKddO", (unsigned long long)p->step, (unsigned long long)p->epoch,
                       (unsigned long long)p->offset, (unsigned long long)p->samples, p->loss,
                       p->rate, p->is_evaluation ? Py_True : Py_False);
}

/* Takes the reference to what a callback returned. */
static orlop_answer answer_of(PyObject *stops) {
  orlop_answer answer = stops == Py_False ? ORLOP_CONTINUE : ORLOP_STOP;
  Py_XDECREF(stops);
  return answer;
}

static orlop_answer report(void *callback, const orlop_progress *progress) {
  PyGILState_STATE gil = PyGILState_Ensure();
  orlop_answer answer = answer_of(PyObject_CallFunction(callback, "(N)", fields_of(progress)));
  PyGILState_Release(gil);
  return answer;
}

typedef struct {
  PyObject *callback;
  size_t prediction_count;
} forward_listener;

static orlop_answer report_forward(void *user, const orlop_progress *progress,
                                   const orlop_batch *batch, orlop_tensor *const *predictions) {
  const forward_listener *listener = user;
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *arrays = arrays_over(predictions, listener->prediction_count);
  orlop_answer answer = ORLOP_STOP;
  if (arrays)
    answer =
        answer_of(PyObject_CallFunction(listener->callback, "NN", fields_of(progress), arrays));
  PyGILState_Release(gil);
  return answer;
}

static PyObject *trainer_fit(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  orlop_fit fit = {sizeof fit};
  uint64_t batch_size, evaluation_batch_size;
  PyObject *training, *evaluation, *after_forward, *display, *after_evaluation, *after_epoch;
  if (!PyArg_ParseTuple(args, "O&(O&O&)(OO&O&)(OO&O&)(pp)(O&O&)OOOO", convert_trainer, &trainer,
                        convert_count, &fit.steps, convert_count, &fit.epochs, &training,
                        convert_count, &fit.training_samples, convert_count, &batch_size,
                        &evaluation, convert_count, &fit.evaluation_samples, convert_count,
                        &evaluation_batch_size, &fit.shuffle, &fit.drop_last, convert_count,
                        &fit.evaluation_period, convert_count, &fit.display_period, &after_forward,
                        &display, &after_evaluation, &after_epoch))
    return NULL;
  forward_listener listener = {after_forward, orlop_trainer_prediction_count(trainer)};
  fit.batch_size = (size_t)batch_size;
  fit.evaluation_batch_size = (size_t)evaluation_batch_size;
  fit.next_training_batch = next_batch;
  fit.next_training_batch_user = training;
  fit.next_evaluation_batch = evaluation == Py_None ? NULL : next_batch;
  fit.next_evaluation_batch_user = evaluation;
  fit.after_forward = after_forward == Py_None ? NULL : report_forward;
  fit.after_forward_user = &listener;
  fit.display = display == Py_None ? NULL : report;
  fit.display_user = display;
  fit.after_evaluation = after_evaluation == Py_None ? NULL : report;
  fit.after_evaluation_user = after_evaluation;
  fit.after_epoch = after_epoch == Py_None ? NULL : report;
  fit.after_epoch_user = after_epoch;

  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_fit(trainer, &fit));
  if (!PyErr_Occurred()) return none_unless(status);
  orlop_status_free(status);
  return NULL;
}

PyMethodDef fit_functions[] = {
    {"trainer_fit", trainer_fit, METH_VARARGS},
    {0},
};
