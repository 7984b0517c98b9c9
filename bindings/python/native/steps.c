/* Batches, and the calls that run them or update by them. */
#include "native.h"

bool batch_fill(orlop_batch *batch, PyObject *contents) {
  PyObject *mapping, *arrays, *input_types;
  if (!PyArg_ParseTuple(contents, "OOO!", &mapping, &arrays, &PyDict_Type, &input_types))
    return false;
  feed_list feeds = {0};
  tensor_list labels = {0};
  bool ok = feeds_borrow(mapping, input_types, &feeds) && tensors_from_arrays(arrays, &labels);
  for (size_t i = 0; ok && i < feeds.names.count; i++)
    ok = succeeded(orlop_batch_set_input(batch, feeds.names.items[i], feeds.tensors.items[i]));
  for (size_t i = 0; ok && i < labels.count; i++)
    ok = !labels.items[i] || succeeded(orlop_batch_set_labels(batch, i, labels.items[i]));
  tensors_release(&labels);
  feeds_release(&feeds);
  return ok;
}

/* Owned. */
static orlop_batch *batch_of(PyObject *contents) {
  orlop_batch *batch;
  if (!succeeded(orlop_batch_create(&batch))) return NULL;
  if (batch_fill(batch, contents)) return batch;
  orlop_batch_release(batch);
  return NULL;
}

typedef orlop_status *batch_fn(orlop_trainer *, const orlop_batch *, float *, orlop_tensor **);

static batch_fn *find_call(const char *name) {
  if (strcmp(name, "step") == 0) return orlop_trainer_step;
  if (strcmp(name, "accumulate") == 0) return orlop_trainer_accumulate;
  if (strcmp(name, "forward") == 0) return orlop_trainer_forward;
  return orlop_trainer_evaluate;
}

static PyObject *trainer_call(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  const char *name;
  PyObject *contents, *result = NULL;
  int gives_predictions;
  if (!PyArg_ParseTuple(args, "O&sOp", convert_trainer, &trainer, &name, &contents,
                        &gives_predictions))
    return NULL;
  size_t count = gives_predictions ? orlop_trainer_prediction_count(trainer) : 0;
  orlop_batch *batch = batch_of(contents);
  tensor_list predictions = {0};
  if (batch && tensors_reserve(count, &predictions)) {
    float loss;
    orlop_status *status;
    WITHOUT_GIL(status, find_call(name)(trainer, batch, &loss, count ? predictions.items : NULL));
    if (succeeded(status))
      result = Py_BuildValue("fN", loss, arrays_over(predictions.items, count));
  }
  tensors_release(&predictions);
  orlop_batch_release(batch);
  return result;
}

static PyObject *trainer_backward(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  PyObject *arrays, *result = NULL;
  if (!PyArg_ParseTuple(args, "O&O", convert_trainer, &trainer, &arrays)) return NULL;
  tensor_list gradients = {0};
  if (tensors_from_arrays(arrays, &gradients)) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_trainer_backward(trainer, gradients.items, gradients.count));
    result = none_unless(status);
  }
  tensors_release(&gradients);
  return result;
}

static PyObject *trainer_update(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  if (!trainer) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_update(trainer));
  return none_unless(status);
}

static PyObject *trainer_reset_gradients(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? none_unless(orlop_trainer_reset_gradients(trainer)) : NULL;
}

static PyObject *trainer_run(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  PyObject *contents, *wanted, *arrays = NULL;
  if (!PyArg_ParseTuple(args, "O&OO", convert_trainer, &trainer, &contents, &wanted)) return NULL;
  orlop_batch *batch = batch_of(contents);
  name_list names = {0};
  tensor_list outputs = {0};
  if (batch && names_borrow(wanted, &names) && tensors_reserve(names.count, &outputs)) {
    orlop_status *status;
    WITHOUT_GIL(status, orlop_trainer_run(trainer, batch, names.items, outputs.items, names.count));
    if (succeeded(status)) arrays = arrays_over(outputs.items, outputs.count);
  }
  tensors_release(&outputs);
  names_release(&names);
  orlop_batch_release(batch);
  return arrays;
}

static PyObject *trainer_plan_memory(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  PyObject *contents;
  if (!PyArg_ParseTuple(args, "O&O", convert_trainer, &trainer, &contents)) return NULL;
  orlop_batch *batch = batch_of(contents);
  if (!batch) return NULL;
  orlop_memory_plan plan = {sizeof plan};
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_plan_memory(trainer, batch, &plan));
  orlop_batch_release(batch);
  if (!succeeded(status)) return NULL;
  return Py_BuildValue("NNNNN", PyLong_FromSize_t(plan.weights), PyLong_FromSize_t(plan.gradients),
                       PyLong_FromSize_t(plan.optimizer), PyLong_FromSize_t(plan.activations),
                       PyBool_FromLong(plan.is_partial));
}

PyMethodDef step_functions[] = {
    {"trainer_call", trainer_call, METH_VARARGS},
    {"trainer_backward", trainer_backward, METH_VARARGS},
    {"trainer_update", trainer_update, METH_O},
    {"trainer_reset_gradients", trainer_reset_gradients, METH_O},
    {"trainer_run", trainer_run, METH_VARARGS},
    {"trainer_plan_memory", trainer_plan_memory, METH_VARARGS},
    {0},
};
