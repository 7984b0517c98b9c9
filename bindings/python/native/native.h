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
#define ADAPTER_CAPSULE "orlop.adapter"
#define SESSION_CAPSULE "orlop.session"
#define RUN_OPTIONS_CAPSULE "orlop.run_options"
#define OPTIONS_CAPSULE "orlop.trainer_options"
#define TRAINER_CAPSULE "orlop.trainer"

/* Sets `status` to the result of `call`, and lets other Python threads run meanwhile. */
#define WITHOUT_GIL(status, call)                 \
  do {                                            \
    PyThreadState *thread_ = PyEval_SaveThread(); \
    (status) = (call);                            \
    PyEval_RestoreThread(thread_);                \
  } while (0)

/* What each file adds to the module. */
extern PyMethodDef adapter_functions[], apply_functions[], artifact_functions[],
    checkpoint_functions[], device_functions[], dlpack_functions[], fit_functions[],
    load_functions[], memory_functions[], metrics_functions[], model_functions[],
    parameter_functions[], save_functions[], session_functions[], session_option_functions[],
    step_functions[], trainer_functions[], trainer_option_functions[], value_list_functions[];

/* ---- module.c ---- */

/* Whether `status` is success. Otherwise raises its exception and frees it. */
bool succeeded(orlop_status *status);

/* The UTF-8 of a str, borrowed from it. */
const char *name_of(PyObject *text);

/* A str. Names in a model need not be valid UTF-8, so bad bytes are replaced. */
PyObject *text_of(const char *name);

PyObject *tuple_of(const int64_t *numbers, Py_ssize_t count);

/* Frees `data`, which a function of orlop.h returned as owned. */
PyObject *bytes_from_owned(void *data, size_t size);

PyObject *import_attribute(const char *module, const char *name);

/* None, or the exception of `status`. */
PyObject *none_unless(orlop_status *status);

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

/* An owned tensor over the memory of an array, which it keeps alive. Any thread may release it.
 * `wanted` is the declared type, which a value without one of its own takes, or NULL. */
orlop_tensor *tensor_from_array(PyObject *value, PyObject *wanted);

/* An array over the memory of `tensor`, or else a list, a dict or None. Takes the caller's
 * reference, on failure too. */
PyObject *array_from_tensor(orlop_tensor *tensor);

/* ---- lists.c ----
 * Arguments in a form that is safe to use without the GIL. Each starts zeroed, and is released
 * whether or not filling it succeeded. */

typedef struct {
  size_t count;
  const char **items; /* borrowed from the tuple */
} name_list;

bool names_borrow(PyObject *tuple, name_list *names);
void names_release(name_list *names);

typedef struct {
  size_t count;
  orlop_tensor **items; /* owned, or NULL */
} tensor_list;

/* Makes `count` empty places. */
bool tensors_reserve(size_t count, tensor_list *tensors);

/* None leaves its place empty. */
bool tensors_from_arrays(PyObject *tuple, tensor_list *tensors);
void tensors_release(tensor_list *tensors);

/* A list with an array over each tensor. */
PyObject *arrays_over(orlop_tensor *const *tensors, size_t count);

typedef struct {
  name_list names;
  tensor_list tensors;
  PyObject *pairs; /* owns the names */
} feed_list;

/* `input_types` is a dict from each input's name to its declared type. */
bool feeds_borrow(PyObject *mapping, PyObject *input_types, feed_list *feeds);
void feeds_release(feed_list *feeds);

/* ---- model.c ---- */

/* Takes the caller's reference, on failure too. */
PyObject *model_capsule(orlop_model *model);

/* An "O&" converter from a capsule to an orlop_model pointer. */
int convert_model(PyObject *capsule, void *result);

/* The value's name, type and shape. */
PyObject *describe_value(const orlop_value_info *value);

/* ---- adapter.c ---- */

/* As model_capsule and convert_model. */
PyObject *adapter_capsule(orlop_adapter *adapter);
int convert_adapter(PyObject *capsule, void *result);

/* ---- device.c ---- */

/* `capsule` is a device's, or None. */
bool set_device(orlop_session_options *options, PyObject *capsule);

/* ---- session_options.c ---- */

/* An "O&" converter from _native.pyi's SessionSettings to owned session options. */
int convert_session_options(PyObject *settings, void *result);

/* ---- signals.c ---- */

bool signals_init(void);

/* Each is an orlop_interrupt_fn. What it raises stays set on this thread, for `succeeded` to find.
 * The first runs all of Python's handlers. The second is for trainers, which a handler must not use
 * during a step: it runs none of the program's code, and raises only KeyboardInterrupt. */
int handle_signals(void *unused);
int handle_ctrl_c(void *unused);

/* ---- Training. The class Trainer keeps other threads out during each call. ---- */

/* Takes the caller's reference, on failure too. */
PyObject *trainer_capsule(orlop_trainer *trainer);

/* "O&" converters to an orlop_trainer_options pointer, an orlop_trainer pointer and uint64_t. */
int convert_trainer_options(PyObject *capsule, void *result);
int convert_trainer(PyObject *capsule, void *result);
int convert_count(PyObject *number, void *result);
int convert_seed(PyObject *number, void *result);

/* A list of `count` strings of a trainer's. */
PyObject *texts_of(const orlop_trainer *trainer, size_t count,
                   const char *(*at)(const orlop_trainer *, size_t));

/* `contents` is a tuple of the feeds, the labels and the inputs' declared types. */
bool batch_fill(orlop_batch *batch, PyObject *contents);

#endif
