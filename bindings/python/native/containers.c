/* Strings, sequences, maps and absent values as tensors and back. All of them are copied, except
 * for the arrays in a sequence that Orlop returns. */
#include "native.h"

/* ---- To Python ---- */

static PyObject *string_at(const orlop_tensor *tensor, size_t index) {
  size_t size;
  const char *string = orlop_tensor_string(tensor, index, &size);
  return PyUnicode_DecodeUTF8(string, (Py_ssize_t)size, "surrogateescape");
}

static PyObject *item_at(const orlop_tensor *tensor, size_t index) {
  return array_from_tensor(orlop_tensor_retain(orlop_tensor_item(tensor, index)));
}

PyObject *contents_of(const orlop_tensor *tensor) {
  orlop_dtype dtype = orlop_tensor_dtype(tensor);
  if (dtype == ORLOP_NONE) return Py_NewRef(Py_None);
  size_t count = orlop_tensor_count(tensor);
  PyObject *list = PyList_New((Py_ssize_t)count);
  for (size_t i = 0; list && i < count; i++) {
    PyObject *item = dtype == ORLOP_STRING ? string_at(tensor, i) : item_at(tensor, i);
    if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0) Py_CLEAR(list);
  }
  return list;
}

/* ---- From Python ---- */

static bool copy_numbers(const packed_value *packed, orlop_tensor **tensor) {
  Py_buffer view;
  if (PyObject_GetBuffer(packed->contents, &view, PyBUF_SIMPLE) < 0) return false;
  orlop_status *status =
      orlop_tensor_create(packed->dtype, packed->dims, packed->rank, view.buf, tensor);
  PyBuffer_Release(&view);
  return succeeded(status);
}

static bool copy_strings(const packed_value *packed, orlop_tensor **tensor) {
  size_t count = (size_t)PyList_Size(packed->contents);
  char **strings = (char **)PyMem_Calloc(count, sizeof(char *));
  size_t *sizes = PyMem_Calloc(count, sizeof(size_t));
  bool ok = strings && sizes;
  if (!ok) PyErr_NoMemory();
  for (size_t i = 0; ok && i < count; i++) {
    Py_ssize_t size = 0;
    PyObject *bytes = PyList_GetItem(packed->contents, (Py_ssize_t)i);
    ok = PyBytes_AsStringAndSize(bytes, &strings[i], &size) == 0;
    sizes[i] = (size_t)size;
  }
  ok = ok && succeeded(orlop_tensor_create_strings(packed->dims, packed->rank,
                                                   (const char *const *)strings, sizes, tensor));
  PyMem_Free((void *)strings);
  PyMem_Free(sizes);
  return ok;
}

static bool copy_items(const packed_value *packed, orlop_tensor **tensor) {
  size_t count = (size_t)PyList_Size(packed->contents);
  orlop_tensor **items = (orlop_tensor **)PyMem_Calloc(count, sizeof(orlop_tensor *));
  if (!items) {
    PyErr_NoMemory();
    return false;
  }
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    packed_value item;
    ok = packed_parse(PyList_GetItem(packed->contents, (Py_ssize_t)i), &item) &&
         packed_copy(&item, &items[i]);
  }
  ok = ok && succeeded(packed->dtype == ORLOP_MAP ? orlop_map_create(items[0], items[1], tensor)
                                                  : orlop_sequence_create(items, count, tensor));
  for (size_t i = 0; i < count; i++) orlop_tensor_release(items[i]);
  PyMem_Free((void *)items);
  return ok;
}

bool packed_parse(PyObject *triple, packed_value *packed) {
  int dtype;
  PyObject *shape;
  if (!PyArg_ParseTuple(triple, "iO!O", &dtype, &PyTuple_Type, &shape, &packed->contents))
    return false;
  packed->dtype = (orlop_dtype)dtype;
  packed->rank = 0;
  for (Py_ssize_t i = 0; i < PyTuple_Size(shape) && i < MAX_RANK; i++)
    packed->dims[packed->rank++] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
  return true;
}

bool packed_copy(const packed_value *packed, orlop_tensor **tensor) {
  if (is_numeric(packed->dtype)) return copy_numbers(packed, tensor);
  if (packed->dtype == ORLOP_NONE) return succeeded(orlop_none_create(tensor));
  return packed->dtype == ORLOP_STRING ? copy_strings(packed, tensor) : copy_items(packed, tensor);
}
