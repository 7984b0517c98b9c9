/* ONNX Runtime's checkpoints, and trainers on its graphs. The class CheckpointState keeps other
 * threads away from a state and its trainers during each call. */
#include "native.h"

#define STATE_CAPSULE "orlop.ort_state"

static int convert_state(PyObject *capsule, void *result) {
  orlop_ort_state **state = (orlop_ort_state **)result;
  *state = PyCapsule_GetPointer(capsule, STATE_CAPSULE);
  return *state != NULL;
}

static void state_destroy(PyObject *capsule) {
  orlop_ort_state_release(PyCapsule_GetPointer(capsule, STATE_CAPSULE));
}

static PyObject *state_capsule(orlop_ort_state *state) {
  PyObject *capsule = PyCapsule_New(state, STATE_CAPSULE, state_destroy);
  if (!capsule) orlop_ort_state_release(state);
  return capsule;
}

static PyObject *state_create(PyObject *module, PyObject *unused) {
  orlop_ort_state *state;
  return succeeded(orlop_ort_state_create(&state)) ? state_capsule(state) : NULL;
}

static PyObject *state_load(PyObject *module, PyObject *args) {
  const char *path;
  if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
  orlop_ort_state *state;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_load(path, &state));
  return succeeded(status) ? state_capsule(state) : NULL;
}

static PyObject *state_from_bytes(PyObject *module, PyObject *args) {
  const char *data;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(args, "y#", &data, &size)) return NULL;
  orlop_ort_state *state;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_load_buffer(data, (size_t)size, &state));
  return succeeded(status) ? state_capsule(state) : NULL;
}

static PyObject *state_save(PyObject *module, PyObject *args) {
  const orlop_ort_state *state;
  unsigned flags;
  const char *path;
  if (!PyArg_ParseTuple(args, "O&Iy", convert_state, &state, &flags, &path)) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_save(state, flags, path));
  return none_unless(status);
}

static PyObject *state_to_bytes(PyObject *module, PyObject *args) {
  const orlop_ort_state *state;
  unsigned flags;
  if (!PyArg_ParseTuple(args, "O&I", convert_state, &state, &flags)) return NULL;
  void *data;
  size_t size;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_save_buffer(state, flags, &data, &size));
  return succeeded(status) ? bytes_from_owned(data, size) : NULL;
}

static PyObject *state_parameters(PyObject *module, PyObject *capsule) {
  const orlop_ort_state *state = PyCapsule_GetPointer(capsule, STATE_CAPSULE);
  if (!state) return NULL;
  size_t count = orlop_ort_state_parameter_count(state);
  PyObject *entries = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; entries && i < count; i++) {
    int is_trainable;
    const char *name = orlop_ort_state_parameter(state, i, &is_trainable);
    PyObject *entry = Py_BuildValue("NN", text_of(name), PyBool_FromLong(is_trainable));
    if (!entry || PyList_SetItem(entries, (Py_ssize_t)i, entry) < 0) Py_CLEAR(entries);
  }
  return entries;
}

static PyObject *state_is_nominal(PyObject *module, PyObject *capsule) {
  const orlop_ort_state *state = PyCapsule_GetPointer(capsule, STATE_CAPSULE);
  return state ? PyBool_FromLong(orlop_ort_state_is_nominal(state)) : NULL;
}

static PyObject *state_add_parameter(PyObject *module, PyObject *args) {
  orlop_ort_state *state;
  const char *name;
  PyObject *value;
  int is_trainable;
  if (!PyArg_ParseTuple(args, "O&sOp", convert_state, &state, &name, &value, &is_trainable))
    return NULL;
  orlop_tensor *tensor = tensor_from_array(value, NULL);
  if (!tensor) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_add_parameter(state, name, tensor, is_trainable));
  orlop_tensor_release(tensor);
  return none_unless(status);
}

static PyObject *state_parameter(PyObject *module, PyObject *args) {
  const orlop_ort_state *state;
  const char *name;
  if (!PyArg_ParseTuple(args, "O&s", convert_state, &state, &name)) return NULL;
  orlop_tensor *tensor;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_ort_state_read_parameter(state, name, &tensor));
  return succeeded(status) ? array_from_tensor(tensor) : NULL;
}

typedef orlop_status *write_fn(orlop_ort_state *, const char *, const orlop_tensor *);

static PyObject *write_named(PyObject *args, write_fn *write_tensor) {
  orlop_ort_state *state;
  const char *name;
  PyObject *value;
  if (!PyArg_ParseTuple(args, "O&sO", convert_state, &state, &name, &value)) return NULL;
  orlop_tensor *tensor = tensor_from_array(value, NULL);
  if (!tensor) return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, write_tensor(state, name, tensor));
  orlop_tensor_release(tensor);
  return none_unless(status);
}

static PyObject *state_set_parameter(PyObject *module, PyObject *args) {
  return write_named(args, orlop_ort_state_write_parameter);
}

static PyObject *state_set_property(PyObject *module, PyObject *args) {
  return write_named(args, orlop_ort_state_set_property);
}

static PyObject *state_properties(PyObject *module, PyObject *capsule) {
  const orlop_ort_state *state = PyCapsule_GetPointer(capsule, STATE_CAPSULE);
  if (!state) return NULL;
  size_t count = orlop_ort_state_property_count(state);
  PyObject *entries = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; entries && i < count; i++) {
    const char *name = orlop_ort_state_property_name(state, i);
    PyObject *value = array_from_tensor(orlop_tensor_retain(orlop_ort_state_property(state, name)));
    PyObject *entry = value ? Py_BuildValue("NN", text_of(name), value) : NULL;
    if (!entry || PyList_SetItem(entries, (Py_ssize_t)i, entry) < 0) Py_CLEAR(entries);
  }
  return entries;
}

static int convert_model_or_none(PyObject *capsule, void *result) {
  *(orlop_model **)result = NULL;
  return capsule == Py_None || convert_model(capsule, result);
}

static PyObject *trainer_from_artifacts(PyObject *module, PyObject *args) {
  orlop_ort_state *state;
  const orlop_model *training, *evaluation;
  orlop_session_options *options;
  if (!PyArg_ParseTuple(args, "O&O&O&O&", convert_state, &state, convert_model, &training,
                        convert_model_or_none, &evaluation, convert_session_options, &options))
    return NULL;
  orlop_trainer *trainer;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_create_from_artifacts(state, training, evaluation, NULL,
                                                          options, &trainer));
  orlop_session_options_release(options);
  return succeeded(status) ? trainer_capsule(trainer) : NULL;
}

static PyObject *trainer_allow_not_finite(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? none_unless(orlop_trainer_allow_not_finite(trainer, true)) : NULL;
}

static PyObject *trainer_set_seed(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  uint64_t seed;
  if (!PyArg_ParseTuple(args, "O&O&", convert_trainer, &trainer, convert_seed, &seed)) return NULL;
  return none_unless(orlop_trainer_set_seed(trainer, seed));
}

static PyObject *trainer_set_optimizer_graph(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  const orlop_model *graph;
  if (!PyArg_ParseTuple(args, "O&O&", convert_trainer, &trainer, convert_model, &graph))
    return NULL;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_trainer_set_optimizer_graph(trainer, graph));
  return none_unless(status);
}

static PyObject *trainer_follow_linear_schedule(PyObject *module, PyObject *args) {
  orlop_trainer *trainer;
  long long warmup, total;
  float rate;
  if (!PyArg_ParseTuple(args, "O&LLf", convert_trainer, &trainer, &warmup, &total, &rate))
    return NULL;
  orlop_status *status = orlop_trainer_set_linear_scheduler(trainer, warmup, total, rate);
  return none_unless(status ? status : orlop_trainer_step_scheduler(trainer));
}

static PyObject *trainer_reset_gradients_lazily(PyObject *module, PyObject *capsule) {
  orlop_trainer *trainer = PyCapsule_GetPointer(capsule, TRAINER_CAPSULE);
  return trainer ? none_unless(orlop_trainer_reset_gradients_lazily(trainer)) : NULL;
}

static PyObject *trainer_flat_count(PyObject *module, PyObject *args) {
  const orlop_trainer *trainer;
  int which;
  if (!PyArg_ParseTuple(args, "O&i", convert_trainer, &trainer, &which)) return NULL;
  return PyLong_FromSize_t(orlop_trainer_flat_count(trainer, (orlop_flat)which));
}

static PyObject *describe_values(const orlop_trainer *trainer, orlop_graph graph, size_t count,
                                 const orlop_value_info *(*at)(const orlop_trainer *, orlop_graph,
                                                               size_t)) {
  PyObject *values = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; values && i < count; i++) {
    PyObject *value = describe_value(at(trainer, graph, i));
    if (!value || PyList_SetItem(values, (Py_ssize_t)i, value) < 0) Py_CLEAR(values);
  }
  return values;
}

static PyObject *trainer_signature(PyObject *module, PyObject *args) {
  const orlop_trainer *t;
  int is_training;
  if (!PyArg_ParseTuple(args, "O&p", convert_trainer, &t, &is_training)) return NULL;
  orlop_graph graph = is_training ? ORLOP_TRAINING_GRAPH : ORLOP_EVALUATION_GRAPH;
  PyObject *inputs =
      describe_values(t, graph, orlop_trainer_input_count(t, graph), orlop_trainer_input);
  if (!inputs) return NULL;
  return Py_BuildValue(
      "NN", inputs,
      describe_values(t, graph, orlop_trainer_output_count(t, graph), orlop_trainer_output));
}

PyMethodDef artifact_functions[] = {
    {"state_create", state_create, METH_NOARGS},
    {"state_load", state_load, METH_VARARGS},
    {"state_from_bytes", state_from_bytes, METH_VARARGS},
    {"state_save", state_save, METH_VARARGS},
    {"state_to_bytes", state_to_bytes, METH_VARARGS},
    {"state_is_nominal", state_is_nominal, METH_O},
    {"state_parameters", state_parameters, METH_O},
    {"state_add_parameter", state_add_parameter, METH_VARARGS},
    {"state_parameter", state_parameter, METH_VARARGS},
    {"state_set_parameter", state_set_parameter, METH_VARARGS},
    {"state_properties", state_properties, METH_O},
    {"state_set_property", state_set_property, METH_VARARGS},
    {"trainer_from_artifacts", trainer_from_artifacts, METH_VARARGS},
    {"trainer_allow_not_finite", trainer_allow_not_finite, METH_O},
    {"trainer_set_seed", trainer_set_seed, METH_VARARGS},
    {"trainer_set_optimizer_graph", trainer_set_optimizer_graph, METH_VARARGS},
    {"trainer_follow_linear_schedule", trainer_follow_linear_schedule, METH_VARARGS},
    {"trainer_reset_gradients_lazily", trainer_reset_gradients_lazily, METH_O},
    {"trainer_flat_count", trainer_flat_count, METH_VARARGS},
    {"trainer_signature", trainer_signature, METH_VARARGS},
    {0},
};
