/* Tuples of names and arrays, and feeds, as the arrays of pointers that orlop.h takes. */
#include "native.h"

static void *allocate_pointers(size_t count) {
  void *pointers = PyMem_Calloc(count, sizeof(void *));
  if (!pointers) PyErr_NoMemory();
  return pointers;
}

static bool names_reserve(size_t count, name_list *names) {
  names->items = (const char **)allocate_pointers(count);
  if (names->items) names->count = count;
  return names->items != NULL;
}

bool names_borrow(PyObject *tuple, name_list *names) {
  Py_ssize_t count = PyTuple_Size(tuple);
  if (count < 0 || !names_reserve((size_t)count, names)) return false;
  for (Py_ssize_t i = 0; i < count; i++) {
    names->items[i] = name_of(PyTuple_GetItem(tuple, i));
    if (!names->items[i]) return false;
  }
  return true;
}

void names_release(name_list *names) {
  PyMem_Free((void *)names->items);
}

bool tensors_reserve(size_t count, tensor_list *tensors) {
  tensors->items = (orlop_tensor **)allocate_pointers(count);
  if (tensors->items) tensors->count = count;
  return tensors->items != NULL;
}

bool tensors_from_arrays(PyObject *tuple, tensor_list *tensors) {
  Py_ssize_t count = PyTuple_Size(tuple);
  if (count < 0 || !tensors_reserve((size_t)count, tensors)) return false;
  for (Py_ssize_t i = 0; i < count; i++) {
    PyObject *value = PyTuple_GetItem(tuple, i);
    if (value == Py_None) continue;
    tensors->items[i] = tensor_from_array(value, NULL);
    if (!tensors->items[i]) return false;
  }
  return true;
}

void tensors_release(tensor_list *tensors) {
  for (size_t i = 0; i < tensors->count; i++) orlop_tensor_release(tensors->items[i]);
  PyMem_Free((void *)tensors->items);
}

PyObject *arrays_over(orlop_tensor *const *tensors, size_t count) {
  PyObject *arrays = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; arrays && i < count; i++) {
    PyObject *array = array_from_tensor(orlop_tensor_retain(tensors[i]));
    if (!array || PyList_SetItem(arrays, (Py_ssize_t)i, array) < 0) Py_CLEAR(arrays);
  }
  return arrays;
}

bool feeds_borrow(PyObject *mapping, PyObject *input_types, feed_list *feeds) {
  if (!PyDict_Check(mapping) && !PyObject_HasAttrString(mapping, "items")) {
    PyErr_Format(PyExc_TypeError, "the feeds must map input names to arrays, but are a %R",
                 (PyObject *)Py_TYPE(mapping));
    return false;
  }
  /* A snapshot, since another thread may change the mapping during the call. */
  PyObject *items = PyMapping_Items(mapping);
  feeds->pairs = items ? PyList_AsTuple(items) : NULL;
  Py_XDECREF(items);
  if (!feeds->pairs) return false;

  size_t count = (size_t)PyTuple_Size(feeds->pairs);
  if (!names_reserve(count, &feeds->names) || !tensors_reserve(count, &feeds->tensors))
    return false;
  for (size_t i = 0; i < count; i++) {
    PyObject *pair = PyTuple_GetItem(feeds->pairs, (Py_ssize_t)i), *name, *value;
    if (!PyArg_UnpackTuple(pair, "feed", 2, 2, &name, &value)) return false;
    feeds->names.items[i] = name_of(name);
    if (!feeds->names.items[i]) return false;
    feeds->tensors.items[i] = tensor_from_array(value, PyDict_GetItem(input_types, name));
    if (!feeds->tensors.items[i]) return false;
  }
  return true;
}

void feeds_release(feed_list *feeds) {
  tensors_release(&feeds->tensors);
  names_release(&feeds->names);
  Py_XDECREF(feeds->pairs);
}
