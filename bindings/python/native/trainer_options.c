/* A trainer's options. */
#include "native.h"

int convert_trainer_options(PyObject *capsule, void *result) {
  orlop_trainer_options **options = (orlop_trainer_options **)result;
  *options = PyCapsule_GetPointer(capsule, OPTIONS_CAPSULE);
  return *options != NULL;
}

static void options_destroy(PyObject *capsule) {
  orlop_trainer_options_release(PyCapsule_GetPointer(capsule, OPTIONS_CAPSULE));
}

static PyObject *options_create(PyObject *module, PyObject *args) {
  uint64_t seed;
  int recompute;
  if (!PyArg_ParseTuple(args, "O&p", convert_seed, &seed, &recompute)) return NULL;
  orlop_trainer_options *options = NULL;
  PyObject *capsule = NULL;
  if (succeeded(orlop_trainer_options_create(&options)) &&
      succeeded(orlop_trainer_options_set_seed(options, seed)) &&
      succeeded(orlop_trainer_options_set_recompute(options, recompute)))
    capsule = PyCapsule_New(options, OPTIONS_CAPSULE, options_destroy);
  if (!capsule) orlop_trainer_options_release(options);
  return capsule;
}

static PyObject *options_set_text(PyObject *module, PyObject *args) {
  static const struct {
    const char *option;
    orlop_status *(*set)(orlop_trainer_options *, const char *);
  } setters[] = {
      {"optimizer", orlop_trainer_options_set_optimizer},
      {"schedule", orlop_trainer_options_set_schedule},
      {"trainable", orlop_trainer_options_add_trainable},
      {"frozen", orlop_trainer_options_add_frozen},
      {"stop_gradient", orlop_trainer_options_stop_gradient},
      {"untie", orlop_trainer_options_untie},
  };
  orlop_trainer_options *options;
  const char *option;
  PyObject *value;
  if (!PyArg_ParseTuple(args, "O&sO", convert_trainer_options, &options, &option, &value))
    return NULL;
  const char *text = name_of(value);
  if (!text) return NULL;
  for (size_t i = 0; i < sizeof setters / sizeof *setters; i++) {
    if (strcmp(setters[i].option, option) == 0) return none_unless(setters[i].set(options, text));
  }
  return PyErr_Format(PyExc_ValueError, "there is no option '%s'", option);
}

static PyObject *options_set_number(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  const char *pattern, *name;
  double value;
  if (!PyArg_ParseTuple(args, "O&zsd", convert_trainer_options, &options, &pattern, &name, &value))
    return NULL;
  return none_unless(pattern ? orlop_trainer_options_set_group(options, pattern, name, value)
                             : orlop_trainer_options_set_hyperparameter(options, name, value));
}

static PyObject *options_tie(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  const char *pattern, *to;
  if (!PyArg_ParseTuple(args, "O&sz", convert_trainer_options, &options, &pattern, &to))
    return NULL;
  return none_unless(orlop_trainer_options_tie(options, pattern, to));
}

static PyObject *options_add_lora(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  const char *targets;
  Py_ssize_t rank;
  double alpha;
  if (!PyArg_ParseTuple(args, "O&snd", convert_trainer_options, &options, &targets, &rank, &alpha))
    return NULL;
  return none_unless(orlop_trainer_options_add_lora(options, targets, (size_t)rank, alpha));
}

static PyObject *options_set_adapter(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  const orlop_adapter *adapter;
  if (!PyArg_ParseTuple(args, "O&O&", convert_trainer_options, &options, convert_adapter, &adapter))
    return NULL;
  return none_unless(orlop_trainer_options_set_adapter(options, adapter));
}

static PyObject *options_set_lora_dropout(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  double ratio;
  if (!PyArg_ParseTuple(args, "O&d", convert_trainer_options, &options, &ratio)) return NULL;
  return none_unless(orlop_trainer_options_set_lora_dropout(options, ratio));
}

static bool add_term(orlop_trainer_options *options, PyObject *kind, const char *output,
                     orlop_loss **term) {
  if (PyUnicode_Check(kind)) {
    const char *name = name_of(kind);
    return name && succeeded(orlop_trainer_options_add_loss(options, name, output, term));
  }
  const orlop_model *graph = PyCapsule_GetPointer(kind, MODEL_CAPSULE);
  return graph && succeeded(orlop_trainer_options_add_loss_graph(options, graph, output, term));
}

static bool set_numbers(orlop_loss *term, PyObject *numbers) {
  PyObject *key, *value;
  for (Py_ssize_t position = 0; PyDict_Next(numbers, &position, &key, &value);) {
    const char *name = name_of(key);
    if (!name) return false;
    double number = PyFloat_AsDouble(value);
    if (PyErr_Occurred() || !succeeded(orlop_loss_set(term, name, number))) return false;
  }
  return true;
}

static PyObject *options_add_loss(PyObject *module, PyObject *args) {
  orlop_trainer_options *options;
  PyObject *kind, *numbers;
  const char *output;
  const float *class_weights;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(args, "O&OzO!z#", convert_trainer_options, &options, &kind, &output,
                        &PyDict_Type, &numbers, &class_weights, &size))
    return NULL;
  orlop_loss *term;
  if (!add_term(options, kind, output, &term) || !set_numbers(term, numbers)) return NULL;
  if (!class_weights) return Py_NewRef(Py_None);
  return none_unless(
      orlop_loss_set_class_weights(term, class_weights, (size_t)size / sizeof(float)));
}

static PyObject *check_training(PyObject *module, PyObject *args) {
  const orlop_model *model;
  const orlop_trainer_options *options;
  if (!PyArg_ParseTuple(args, "O&O&", convert_model, &model, convert_trainer_options, &options))
    return NULL;
  char *report;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_model_check_training(model, options, &report));
  if (!succeeded(status)) return NULL;
  PyObject *text = text_of(report);
  orlop_free(report);
  return text;
}

PyMethodDef trainer_option_functions[] = {
    {"options_create", options_create, METH_VARARGS},
    {"options_set_text", options_set_text, METH_VARARGS},
    {"options_set_number", options_set_number, METH_VARARGS},
    {"options_tie", options_tie, METH_VARARGS},
    {"options_add_lora", options_add_lora, METH_VARARGS},
    {"options_set_adapter", options_set_adapter, METH_VARARGS},
    {"options_set_lora_dropout", options_set_lora_dropout, METH_VARARGS},
    {"options_add_loss", options_add_loss, METH_VARARGS},
    {"check_training", check_training, METH_VARARGS},
    {0},
};
