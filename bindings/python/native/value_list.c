/* Listing all of a model's values. */
#include "native.h"

typedef struct {
  name_list names;
  int64_t *storage;
  const int64_t **dims;
  size_t *ranks;
} input_shapes;

static bool read_shape(PyObject *tuple, int64_t *dims, size_t *rank) {
  Py_ssize_t size = tuple ? PyTuple_Size(tuple) : -1;
  if (size > MAX_RANK) PyErr_Format(PyExc_ValueError, "%zd dimensions are too many", size);
  for (Py_ssize_t i = 0; i < size && !PyErr_Occurred(); i++) {
    dims[i] = PyLong_AsLongLong(PyTuple_GetItem(tuple, i));
  }
  *rank = (size_t)size;
  return !PyErr_Occurred();
}

static bool read_shapes(PyObject *names, PyObject *shapes, input_shapes *given) {
  if (!names_borrow(names, &given->names)) return false;
  size_t count = given->names.count;
  given->storage = PyMem_Calloc(count, MAX_RANK * sizeof(int64_t));
  given->dims = (const int64_t **)PyMem_Calloc(count, sizeof(int64_t *));
  given->ranks = PyMem_Calloc(count, sizeof(size_t));
  if (!given->storage || !given->dims || !given->ranks) {
    PyErr_NoMemory();
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    int64_t *dims = given->storage + i * MAX_RANK;
    given->dims[i] = dims;
    if (!read_shape(PyTuple_GetItem(shapes, (Py_ssize_t)i), dims, &given->ranks[i])) return false;
  }
  return true;
}

static PyObject *describe_entry(const orlop_value_info *value) {
  PyObject *described = describe_value(value);
  if (!described) return NULL;
  const orlop_node *node = orlop_value_producer(value);
  const char *kind = node ? "result" : orlop_value_is_initializer(value) ? "initializer" : "input";
  return Py_BuildValue("NisNN", described, orlop_value_rank(value), kind,
                       node ? text_of(orlop_node_op_type(node)) : Py_NewRef(Py_None),
                       node ? text_of(orlop_node_name(node)) : Py_NewRef(Py_None));
}

static PyObject *list_values(const orlop_model *model, const char *pattern,
                             const input_shapes *given) {
  orlop_value_list *list;
  orlop_status *status;
  WITHOUT_GIL(status, orlop_model_list_values_for(model, pattern, given->names.items, given->dims,
                                                  given->ranks, given->names.count, &list));
  if (!succeeded(status)) return NULL;
  size_t count = orlop_value_list_count(list);
  PyObject *entries = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; entries && i < count; i++) {
    PyObject *entry = describe_entry(orlop_value_list_get(list, i));
    if (!entry || PyList_SetItem(entries, (Py_ssize_t)i, entry) < 0) Py_CLEAR(entries);
  }
  orlop_value_list_release(list);
  return entries;
}

static PyObject *model_values(PyObject *module, PyObject *args) {
  const orlop_model *model;
  const char *pattern;
  PyObject *names, *shapes;
  if (!PyArg_ParseTuple(args, "O&zOO", convert_model, &model, &pattern, &names, &shapes)) {
    return NULL;
  }
  input_shapes given = {0};
  PyObject *entries =
      read_shapes(names, shapes, &given) ? list_values(model, pattern, &given) : NULL;
  names_release(&given.names);
  PyMem_Free(given.storage);
  PyMem_Free((void *)given.dims);
  PyMem_Free(given.ranks);
  return entries;
}

PyMethodDef value_list_functions[] = {
    {"model_values", model_values, METH_VARARGS},
    {0},
};
