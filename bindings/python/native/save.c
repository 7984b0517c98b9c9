/* Saving a model, or what a trainer has made of one, to a path or to a Python function. */
#include "native.h"

typedef struct {
  const orlop_model *model;
  const orlop_trainer *trainer; /* if there is no model */
  name_list outputs;
  orlop_save_options *options;
} source;

/* `settings` is the size above which data goes outside, the smallest tensor there, and its file. */
static bool fill_options(PyObject *settings, orlop_save_options **options) {
  if (settings == Py_None) return true;
  uint64_t above, smallest;
  const char *file;
  return PyArg_ParseTuple(settings, "O&O&z", convert_count, &above, convert_count, &smallest,
                          &file) &&
         succeeded(orlop_save_options_create(options)) &&
         succeeded(orlop_save_options_set_external_above(*options, above)) &&
         succeeded(orlop_save_options_set_smallest_external(*options, smallest)) &&
         (!file || succeeded(orlop_save_options_set_data_file(*options, file)));
}

/* An exception stays set until the save has returned. */
static int call_writer(void *writer, const char *file, const void *bytes, size_t size) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *result = NULL;
  if (PyErr_CheckSignals() == 0) {
    result = PyObject_CallFunction(writer, "iy#", file != NULL, bytes, (Py_ssize_t)size);
  }
  int failed = result == NULL;
  Py_XDECREF(result);
  PyGILState_Release(gil);
  return failed;
}

static orlop_status *save_file(const source *s, const char *path) {
  if (s->model) return orlop_model_save_with(s->model, s->options, path);
  return orlop_trainer_export_file(s->trainer, s->outputs.items, s->outputs.count, s->options,
                                   path);
}

static orlop_status *save_stream(const source *s, PyObject *writer) {
  if (s->model) return orlop_model_save_stream(s->model, s->options, call_writer, writer);
  return orlop_trainer_export_stream(s->trainer, s->outputs.items, s->outputs.count, s->options,
                                     call_writer, writer);
}

static PyObject *save(source *s, PyObject *target, PyObject *settings) {
  char *path = NULL;
  bool has_target = !PyBytes_Check(target) || PyBytes_AsStringAndSize(target, &path, NULL) == 0;
  orlop_status *status = NULL;
  if (has_target && fill_options(settings, &s->options)) {
    WITHOUT_GIL(status, path ? save_file(s, path) : save_stream(s, target));
  }
  orlop_save_options_release(s->options);
  if (!PyErr_Occurred()) return none_unless(status);
  orlop_status_free(status);
  return NULL;
}

static PyObject *model_save(PyObject *module, PyObject *args) {
  source s = {0};
  PyObject *target, *settings;
  if (!PyArg_ParseTuple(args, "O&OO", convert_model, &s.model, &target, &settings)) return NULL;
  return save(&s, target, settings);
}

static PyObject *trainer_export(PyObject *module, PyObject *args) {
  source s = {0};
  PyObject *outputs, *target, *settings;
  if (!PyArg_ParseTuple(args, "O&OOO", convert_trainer, &s.trainer, &outputs, &target, &settings)) {
    return NULL;
  }
  PyObject *result = names_borrow(outputs, &s.outputs) ? save(&s, target, settings) : NULL;
  names_release(&s.outputs);
  return result;
}

PyMethodDef save_functions[] = {
    {"model_save", model_save, METH_VARARGS},
    {"trainer_export", trainer_export, METH_VARARGS},
    {0},
};
