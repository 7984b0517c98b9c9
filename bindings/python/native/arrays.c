/* NumPy arrays as tensors and back, through the buffer protocol. Ordinary arrays cross here with no
 * copy and no Python code; _values.py converts the rest. */
#include "native.h"

static PyObject *ndarray_type, *storage_type;
static PyObject *whole_byte_dtypes, *pack, *unpack; /* from _arrays.py and _values.py */

/* ---- Tensors to arrays ---- */

/* The base of an array: owns a tensor and lends its bytes. */
typedef struct {
  PyObject base;
  orlop_tensor *tensor;
} storage;

static int storage_get_buffer(PyObject *self, Py_buffer *view, int flags) {
  orlop_tensor *tensor = ((storage *)self)->tensor;
  return PyBuffer_FillInfo(view, self, (void *)orlop_tensor_data(tensor),
                           (Py_ssize_t)orlop_tensor_size(tensor),
                           !orlop_tensor_mutable_data(tensor), flags);
}

static void storage_destroy(PyObject *self) {
  orlop_tensor_release(((storage *)self)->tensor);
  PyObject_Free(self);
  Py_DECREF(storage_type);
}

static PyObject *storage_of(orlop_tensor *tensor) {
  PyObject *bytes = PyType_GenericAlloc((PyTypeObject *)storage_type, 0);
  if (bytes) ((storage *)bytes)->tensor = orlop_tensor_retain(tensor);
  return bytes;
}

PyObject *array_from_tensor(orlop_tensor *tensor) {
  PyObject *contents =
      is_numeric(orlop_tensor_dtype(tensor)) ? storage_of(tensor) : contents_of(tensor);
  Py_ssize_t rank = (Py_ssize_t)orlop_tensor_rank(tensor);
  PyObject *shape = contents ? tuple_of(orlop_tensor_dims(tensor), rank) : NULL, *array = NULL;
  PyObject *code = shape ? PyLong_FromLong(orlop_tensor_dtype(tensor)) : NULL;
  if (code) {
    PyObject *dtype = PyDict_GetItem(whole_byte_dtypes, code);
    array = dtype ? PyObject_CallFunctionObjArgs(ndarray_type, shape, dtype, contents, NULL)
                  : PyObject_CallFunctionObjArgs(unpack, shape, code, contents, NULL);
  }
  Py_XDECREF(code);
  Py_XDECREF(shape);
  Py_XDECREF(contents);
  orlop_tensor_release(tensor);
  return array;
}

/* ---- Arrays to tensors ---- */

/* Knows only the plain formats in the machine's byte order. */
static orlop_dtype dtype_of(const Py_buffer *view) {
  if (!view->format[0] || view->format[1]) return ORLOP_UNDEFINED;
  switch (view->format[0]) {
    case 'f':
      return ORLOP_FLOAT32;
    case 'd':
      return ORLOP_FLOAT64;
    case 'e':
      return ORLOP_FLOAT16;
    case '?':
      return ORLOP_BOOL;
    case 'b':
      return ORLOP_INT8;
    case 'B':
      return ORLOP_UINT8;
    case 'h':
      return ORLOP_INT16;
    case 'H':
      return ORLOP_UINT16;
    case 'i':
    case 'l':
    case 'q':
      return view->itemsize == 8 ? ORLOP_INT64 : ORLOP_INT32;
    case 'I':
    case 'L':
    case 'Q':
      return view->itemsize == 8 ? ORLOP_UINT64 : ORLOP_UINT32;
    default:
      return ORLOP_UNDEFINED;
  }
}

/* Fills `view` and returns the element type if Orlop can read `value` where it lies. */
static orlop_dtype view_in_place(PyObject *value, Py_buffer *view) {
  if ((PyObject *)Py_TYPE(value) != ndarray_type) return ORLOP_UNDEFINED;
  if (PyObject_GetBuffer(value, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) < 0) {
    PyErr_Clear();
    return ORLOP_UNDEFINED;
  }
  orlop_dtype dtype = dtype_of(view);
  if (dtype && view->ndim <= MAX_RANK && (uintptr_t)view->buf % (size_t)view->itemsize == 0)
    return dtype;
  PyBuffer_Release(view);
  return ORLOP_UNDEFINED;
}

static void release_view(void *view) {
  PyGILState_STATE gil = PyGILState_Ensure();
  PyBuffer_Release(view);
  PyMem_Free(view);
  PyGILState_Release(gil);
}

/* On success, the tensor owns `view`. */
static bool borrow_view(Py_buffer *view, orlop_dtype dtype, const int64_t *dims, size_t rank,
                        orlop_tensor **tensor) {
  return succeeded(orlop_tensor_borrow(dtype, dims, rank, view->buf, release_view, view, tensor));
}

static bool borrow_in_place(Py_buffer *view, orlop_dtype dtype, orlop_tensor **tensor) {
  int64_t dims[MAX_RANK];
  for (int i = 0; i < view->ndim; i++) dims[i] = view->shape[i];
  return borrow_view(view, dtype, dims, (size_t)view->ndim, tensor);
}

/* Returns whether the tensor took `view`, which a copy does not. */
static bool convert_packed(PyObject *value, PyObject *wanted, Py_buffer *view,
                           orlop_tensor **tensor) {
  PyObject *triple = PyObject_CallFunctionObjArgs(pack, value, wanted, NULL);
  packed_value packed;
  bool is_parsed = triple && packed_parse(triple, &packed);
  bool is_taken = false;
  if (is_parsed && is_numeric(packed.dtype)) {
    is_taken = PyObject_GetBuffer(packed.contents, view, PyBUF_SIMPLE) == 0 &&
               borrow_view(view, packed.dtype, packed.dims, packed.rank, tensor);
  } else if (is_parsed) {
    packed_copy(&packed, tensor);
  }
  Py_XDECREF(triple);
  return is_taken;
}

orlop_tensor *tensor_from_array(PyObject *value, PyObject *wanted) {
  Py_buffer *view = PyMem_Calloc(1, sizeof *view);
  if (!view) {
    PyErr_NoMemory();
    return NULL;
  }
  orlop_tensor *tensor = NULL;
  orlop_dtype dtype = view_in_place(value, view);
  bool is_taken =
      dtype ? borrow_in_place(view, dtype, &tensor) : convert_packed(value, wanted, view, &tensor);
  if (!is_taken) release_view(view);
  return tensor;
}

bool arrays_init(void) {
  static PyType_Slot slots[] = {
      {Py_bf_getbuffer, (void *)storage_get_buffer},
      {Py_tp_dealloc, (void *)storage_destroy},
      {0},
  };
  static PyType_Spec spec = {.name = "orlop._native.Storage",
                             .basicsize = sizeof(storage),
                             .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                             .slots = slots};
  storage_type = PyType_FromSpec(&spec);
  if (storage_type) ndarray_type = import_attribute("numpy", "ndarray");
  if (ndarray_type) whole_byte_dtypes = import_attribute("orlop._arrays", "WHOLE_BYTE_DTYPES");
  if (whole_byte_dtypes) pack = import_attribute("orlop._values", "pack");
  if (pack) unpack = import_attribute("orlop._values", "unpack");
  return unpack != NULL;
}
