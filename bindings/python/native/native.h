/* What the files of the extension orlop._native share. It only moves values between Python and
 * orlop.h; _native.pyi describes its functions.
 *
 * Functions that return a bool or a pointer set a Python exception when they fail. */
#ifndef ORLOP_PYTHON_NATIVE_H
#define ORLOP_PYTHON_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdbool.h>
#include <string.h>

#include "orlop.h"

/* Handles are capsules with these names. */
#define MODEL_CAPSULE "orlop.model"
#define SESSION_CAPSULE "orlop.session"
#define TRAINER_CAPSULE "orlop.trainer"

/* Sets `status` to the result of `call`, and lets other Python threads run meanwhile. */
#define WITHOUT_GIL(status, call)                 \
  do {                                            \
    PyThreadState *thread_ = PyEval_SaveThread(); \
    (status) = (call);                            \
    PyEval_RestoreThread(thread_);                \
  } while (0)

/* ---- module.c ---- */

/* Whether `status` is success. Otherwise raises its exception and frees it. */
bool succeeded(orlop_status *status);

/* The UTF-8 of a str, borrowed from it. */
const char *name_of(PyObject *text);

/* A str. Names in a model need not be valid UTF-8, so bad bytes are replaced. */
PyObject *text_of(const char *name);

PyObject *import_attribute(const char *module, const char *name);

/* ---- containers.c ---- */

enum { MAX_RANK = 64 }; /* NumPy's limit */

static inline bool is_numeric(orlop_dtype dtype) {
  return dtype != ORLOP_STRING && dtype < ORLOP_SEQUENCE;
}

/* The strings or items of a tensor that is not numeric, as a list; None for an absent value. */
PyObject *contents_of(const orlop_tensor *tensor);

/* A value as _values.py packs it. */
typedef struct {
  orlop_dtype dtype;
  int64_t dims[MAX_RANK];
  size_t rank;
  PyObject *contents; /* borrowed */
} packed_value;

bool packed_parse(PyObject *triple, packed_value *packed);
bool packed_copy(const packed_value *packed, orlop_tensor **tensor);

/* ---- arrays.c ---- */

bool arrays_init(void);

/* A tensor over the memory of an array, which `view` keeps alive. Starts zeroed. */
typedef struct {
  Py_buffer view;
  orlop_tensor *tensor;
} borrowed_array;

/* `wanted` is the declared type, which a value without one of its own takes, or NULL. */
bool array_borrow(PyObject *value, PyObject *wanted, borrowed_array *array);
void array_release(borrowed_array *array);

/* An array over the memory of `tensor`, or else a list, a dict or None. Takes the caller's
 * reference, on failure too. */
PyObject *array_from_tensor(orlop_tensor *tensor);

/* The inputs of one call, safe to use without the GIL. Starts zeroed. */
typedef struct {
  size_t count;
  const char **names;
  orlop_tensor **tensors;
  borrowed_array *arrays;
  PyObject *items; /* owns the names */
} feed_list;

/* `input_types` is a dict from each input's name to its declared type. */
bool feeds_borrow(PyObject *mapping, PyObject *input_types, feed_list *feeds);
void feeds_release(feed_list *feeds);

/* ---- model.c ---- */

extern PyMethodDef model_functions[];

/* Takes the caller's reference, on failure too. */
PyObject *model_capsule(orlop_model *model);

/* ---- session.c ---- */

extern PyMethodDef session_functions[];

/* An "O&" converter from (threads, disabled rewrites) to an orlop_session_options pointer. */
int convert_session_options(PyObject *settings, void *result);

/* ---- trainer.c ---- */

extern PyMethodDef trainer_functions[];

#endif
