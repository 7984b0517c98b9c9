/* The module itself, errors, and strings and numbers for Python. */
#include "native.h"

static PyObject *make_error;

PyObject *import_attribute(const char *module, const char *name) {
  PyObject *imported = PyImport_ImportModule(module);
  PyObject *attribute = imported ? PyObject_GetAttrString(imported, name) : NULL;
  Py_XDECREF(imported);
  return attribute;
}

const char *name_of(PyObject *text) {
  if (!PyUnicode_Check(text)) {
    PyErr_Format(PyExc_TypeError, "a name must be a str, not %R", (PyObject *)Py_TYPE(text));
    return NULL;
  }
  Py_ssize_t size;
  const char *name = PyUnicode_AsUTF8AndSize(text, &size);
  if (name && strlen(name) != (size_t)size) {
    PyErr_Format(PyExc_ValueError, "the name %R contains a zero byte", text);
    return NULL;
  }
  return name;
}

PyObject *text_of(const char *name) {
  return PyUnicode_DecodeUTF8(name, (Py_ssize_t)strlen(name), "replace");
}

PyObject *tuple_of(const int64_t *numbers, Py_ssize_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; i++) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject *bytes_from_owned(void *data, size_t size) {
  PyObject *bytes = PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
  orlop_free(data);
  return bytes;
}

bool succeeded(orlop_status *status) {
  if (!status) return true;
  PyObject *error = NULL;
  if (!PyErr_Occurred()) { /* what a signal's handler raised is the cause of the failure */
    error =
        PyObject_CallFunction(make_error, "iiN", (int)orlop_status_code(status),
                              orlop_status_ort_code(status), text_of(orlop_status_message(status)));
  }
  orlop_status_free(status);
  if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return false;
}

PyObject *none_unless(orlop_status *status) {
  return succeeded(status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *version(PyObject *module, PyObject *unused) {
  return text_of(orlop_version());
}

static PyObject *build_warning(PyObject *module, PyObject *unused) {
  return text_of(BUILD_WARNING);
}

static PyObject *isa(PyObject *module, PyObject *unused) {
  const char *name;
  return succeeded(orlop_isa(&name)) ? text_of(name) : NULL;
}

static PyObject *rewrites(PyObject *module, PyObject *unused) {
  PyObject *names = PyList_New(0);
  for (size_t i = 0; names && orlop_rewrite_name(i); i++) {
    PyObject *name = text_of(orlop_rewrite_name(i));
    if (!name || PyList_Append(names, name) < 0) Py_CLEAR(names);
    Py_XDECREF(name);
  }
  return names;
}

static PyObject *set_default_seed(PyObject *module, PyObject *args) {
  long long seed;
  if (!PyArg_ParseTuple(args, "L", &seed)) return NULL;
  orlop_set_default_seed((uint64_t)seed);
  Py_RETURN_NONE;
}

static PyMethodDef library_functions[] = {
    {"set_default_seed", set_default_seed, METH_VARARGS},
    {"version", version, METH_NOARGS},
    {"build_warning", build_warning, METH_NOARGS},
    {"isa", isa, METH_NOARGS},
    {"rewrites", rewrites, METH_NOARGS},
    {0},
};

/* The state is global, as NumPy's is. */
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "orlop._native", .m_size = -1,
                                 .m_methods = library_functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void) {
  make_error = import_attribute("orlop._errors", "from_code");
  if (!make_error || !arrays_init() || !signals_init()) return NULL;
  PyObject *module = PyModule_Create(&definition);
  PyMethodDef *tables[] = {dlpack_functions,     session_option_functions, model_functions,
                           session_functions,    trainer_option_functions, trainer_functions,
                           step_functions,       parameter_functions,      fit_functions,
                           checkpoint_functions, adapter_functions,        apply_functions,
                           load_functions,       memory_functions,         save_functions,
                           value_list_functions, metrics_functions,        artifact_functions,
                           device_functions};
  for (size_t i = 0; module && i < sizeof tables / sizeof(PyMethodDef *); i++) {
    if (PyModule_AddFunctions(module, tables[i]) < 0) Py_CLEAR(module);
  }
  return module;
}
