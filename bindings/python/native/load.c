/* Loading models, and the places that their weights and operators may come from. */
#include "native.h"

#define WEIGHT_CAPSULE "orlop.weight"
#define WEIGHT_SET_CAPSULE "orlop.weight_set"
#define PLUGIN_CAPSULE "orlop.plugin"

/* ---- Supplied tensors. Models that get the same one share its packed forms. ---- */

static void weight_destroy(PyObject *capsule) {
  orlop_tensor_release(PyCapsule_GetPointer(capsule, WEIGHT_CAPSULE));
}

static PyObject *weight_create(PyObject *module, PyObject *array) {
  orlop_tensor *tensor = tensor_from_array(array, NULL);
  PyObject *capsule = tensor ? PyCapsule_New(tensor, WEIGHT_CAPSULE, weight_destroy) : NULL;
  if (!capsule) orlop_tensor_release(tensor);
  return capsule;
}

static void weight_set_destroy(PyObject *capsule) {
  orlop_tensor_set_release(PyCapsule_GetPointer(capsule, WEIGHT_SET_CAPSULE));
}

static PyObject *weight_set_load(PyObject *module, PyObject *args) {
  PyObject *source;
  int is_path;
  char *data;
  Py_ssize_t size;
  if (!PyArg_ParseTuple(args, "Sp", &source, &is_path)) return NULL;
  if (PyBytes_AsStringAndSize(source, &data, is_path ? NULL : &size) < 0) return NULL;
  orlop_tensor_set *set;
  orlop_status *status;
  WITHOUT_GIL(status, is_path ? orlop_tensor_set_load(data, &set)
                              : orlop_tensor_set_load_buffer(data, (size_t)size, &set));
  if (!succeeded(status)) return NULL;
  PyObject *capsule = PyCapsule_New(set, WEIGHT_SET_CAPSULE, weight_set_destroy);
  if (!capsule) orlop_tensor_set_release(set);
  return capsule;
}

static PyObject *save_tensors(const orlop_tensor_set *set, const char **names,
                              tensor_list *tensors) {
  for (size_t i = 0; i < tensors->count; i++) {
    names[i] = orlop_tensor_set_name(set, i);
    if (!succeeded(orlop_tensor_set_get(set, i, &tensors->items[i]))) return NULL;
  }
  void *bytes;
  size_t size;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_tensors_save_buffer(names, tensors->items, tensors->count,
                                                ORLOP_FORMAT_SAFETENSORS, &bytes, &size));
  return succeeded(status) ? bytes_from_owned(bytes, size) : NULL;
}

static PyObject *weight_set_to_bytes(PyObject *module, PyObject *capsule) {
  const orlop_tensor_set *set = PyCapsule_GetPointer(capsule, WEIGHT_SET_CAPSULE);
  if (!set) return NULL;
  size_t count = orlop_tensor_set_count(set);
  const char **names = (const char **)PyMem_Calloc(count, sizeof(char *));
  if (!names) return PyErr_NoMemory();
  tensor_list tensors = {0};
  PyObject *bytes = tensors_reserve(count, &tensors) ? save_tensors(set, names, &tensors) : NULL;
  tensors_release(&tensors);
  PyMem_Free((void *)names);
  return bytes;
}

/* ---- Plug-ins ---- */

static void plugin_destroy(PyObject *capsule) {
  orlop_plugin_release(PyCapsule_GetPointer(capsule, PLUGIN_CAPSULE));
}

static PyObject *plugin_load(PyObject *module, PyObject *args) {
  const char *path;
  if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
  orlop_plugin *plugin;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_plugin_load(path, &plugin));
  if (!succeeded(status)) return NULL;
  PyObject *capsule = PyCapsule_New(plugin, PLUGIN_CAPSULE, plugin_destroy);
  if (!capsule) orlop_plugin_release(plugin);
  return capsule;
}

/* ---- Options ---- */

static void release_object(void *object) {
  PyGILState_STATE gil = PyGILState_Ensure();
  Py_DECREF((PyObject *)object);
  PyGILState_Release(gil);
}

/* `file` is a name and a memoryview. That is private to the package, so no one releases it. */
static bool add_file(orlop_load_options *options, PyObject *file) {
  const char *name;
  PyObject *memory;
  Py_buffer view;
  if (!PyArg_ParseTuple(file, "yO!", &name, &PyMemoryView_Type, &memory)) return false;
  if (PyObject_GetBuffer(memory, &view, PyBUF_SIMPLE) < 0) return false;
  orlop_status *status = orlop_load_options_borrow_data_file(
      options, name, view.buf, (size_t)view.len, release_object, Py_NewRef(memory));
  PyBuffer_Release(&view);
  return succeeded(status);
}

static bool add_weight(orlop_load_options *options, PyObject *pair) {
  const char *name;
  PyObject *capsule;
  if (!PyArg_ParseTuple(pair, "sO", &name, &capsule)) return false;
  orlop_tensor *tensor = PyCapsule_GetPointer(capsule, WEIGHT_CAPSULE);
  return tensor && succeeded(orlop_load_options_add_initializer(options, name, tensor));
}

static bool add_weight_set(orlop_load_options *options, PyObject *pair) {
  PyObject *capsule;
  int is_strict;
  if (!PyArg_ParseTuple(pair, "Op", &capsule, &is_strict)) return false;
  const orlop_tensor_set *set = PyCapsule_GetPointer(capsule, WEIGHT_SET_CAPSULE);
  orlop_unknown_names unknown = is_strict ? ORLOP_REFUSE_UNKNOWN : ORLOP_SKIP_UNKNOWN;
  return set && succeeded(orlop_load_options_add_initializers(options, set, unknown));
}

static bool add_plugin(orlop_load_options *options, PyObject *capsule) {
  const orlop_plugin *plugin = PyCapsule_GetPointer(capsule, PLUGIN_CAPSULE);
  return plugin && succeeded(orlop_load_options_add_plugin(options, plugin));
}

static bool fix_dimension(orlop_load_options *options, PyObject *triple) {
  const char *name;
  long long size;
  int is_denotation;
  if (!PyArg_ParseTuple(triple, "sLp", &name, &size, &is_denotation)) return false;
  return succeeded(is_denotation ? orlop_load_options_fix_denoted_dimension(options, name, size)
                                 : orlop_load_options_fix_dimension(options, name, size));
}

static bool add_each(orlop_load_options *options, PyObject *tuple,
                     bool (*add)(orlop_load_options *, PyObject *)) {
  for (Py_ssize_t i = 0; i < PyTuple_Size(tuple); i++) {
    if (!add(options, PyTuple_GetItem(tuple, i))) return false;
  }
  return true;
}

/* The callable is _sources.py's, which keeps an exception for later and returns None. */
static int call_reader(void *callable, const char *file, uint64_t offset, size_t size,
                       void *destination) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyObject *data =
      PyObject_CallFunction(callable, "yKn", file, (unsigned long long)offset, (Py_ssize_t)size);
  Py_buffer view;
  bool is_read = data && PyObject_GetBuffer(data, &view, PyBUF_SIMPLE) == 0;
  if (is_read) {
    is_read = (size_t)view.len == size;
    if (is_read) memcpy(destination, view.buf, size);
    PyBuffer_Release(&view);
  }
  Py_XDECREF(data);
  PyErr_Clear();
  PyGILState_Release(gil);
  return is_read ? 0 : 1;
}

static bool fill_options(orlop_load_options *options, PyObject *sources) {
  const char *folder;
  PyObject *reader, *files, *weights, *sets, *plugins, *dimensions;
  if (!PyArg_ParseTuple(sources, "yOO!O!O!O!O!", &folder, &reader, &PyTuple_Type, &files,
                        &PyTuple_Type, &weights, &PyTuple_Type, &sets, &PyTuple_Type, &plugins,
                        &PyTuple_Type, &dimensions)) {
    return false;
  }
  orlop_read_fn *read = reader == Py_None ? NULL : call_reader;
  return succeeded(orlop_load_options_set_data_folder(options, *folder ? folder : NULL)) &&
         succeeded(orlop_load_options_set_reader(options, read, reader)) &&
         add_each(options, files, add_file) && add_each(options, weights, add_weight) &&
         add_each(options, sets, add_weight_set) && add_each(options, plugins, add_plugin) &&
         add_each(options, dimensions, fix_dimension);
}

/* ---- Models ---- */

/* A bytes object cannot change, so the weights can stay in it. */
static bool load(PyObject *source, bool is_path, const orlop_load_options *options,
                 orlop_model **model) {
  char *data;
  Py_ssize_t size = 0;
  if (PyBytes_AsStringAndSize(source, &data, is_path ? NULL : &size) < 0) return false;
  if (!is_path) Py_INCREF(source);
  orlop_status *status;
  WITHOUT_GIL(status, is_path ? orlop_model_load_with(data, options, model)
                              : orlop_model_borrow_buffer_with(data, (size_t)size, release_object,
                                                               source, options, model));
  return succeeded(status);
}

static PyObject *model_load(PyObject *module, PyObject *args) {
  PyObject *source, *sources;
  int is_path;
  if (!PyArg_ParseTuple(args, "SpO!", &source, &is_path, &PyTuple_Type, &sources)) return NULL;
  orlop_load_options *options;
  orlop_model *model = NULL;
  bool is_loaded = succeeded(orlop_load_options_create(&options)) &&
                   fill_options(options, sources) && load(source, is_path, options, &model);
  orlop_load_options_release(options);
  return is_loaded ? model_capsule(model) : NULL;
}

PyMethodDef load_functions[] = {
    {"weight_create", weight_create, METH_O},
    {"weight_set_load", weight_set_load, METH_VARARGS},
    {"weight_set_to_bytes", weight_set_to_bytes, METH_O},
    {"plugin_load", plugin_load, METH_VARARGS},
    {"model_load", model_load, METH_VARARGS},
    {0},
};
