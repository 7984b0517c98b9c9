/* DLPack's capsules. NumPy knows neither bfloat16 nor the 8-bit floats, and makes every array from
 * an unversioned capsule read-only, so _foreign.py needs to look inside. */
#include "native.h"

/* The layouts that DLPack's specification gives. */
typedef struct {
  char *data;
  int32_t device_type, device_id;
  int32_t rank;
  uint8_t kind, bits;
  uint16_t lanes;
  int64_t *dims, *strides;
  uint64_t offset;
} description;

typedef struct unversioned {
  description tensor;
  void *context;
  void (*release)(struct unversioned *);
} unversioned;

typedef struct versioned {
  uint32_t major, minor;
  void *context;
  void (*release)(struct versioned *);
  uint64_t flags;
  description tensor;
} versioned;

enum { READ_ONLY_FLAG = 1 };

#define UNVERSIONED "dltensor"
#define VERSIONED "dltensor_versioned"
#define OWNER_CAPSULE "orlop.dlpack"

/* *header is NULL if the capsule is unversioned. */
static description *open_capsule(PyObject *capsule, versioned **header) {
  *header = NULL;
  if (PyCapsule_IsValid(capsule, UNVERSIONED)) return PyCapsule_GetPointer(capsule, UNVERSIONED);
  if (!PyCapsule_IsValid(capsule, VERSIONED)) {
    PyErr_Format(PyExc_TypeError, "expected a DLPack tensor or an unused capsule, but got %R",
                 capsule);
    return NULL;
  }
  *header = PyCapsule_GetPointer(capsule, VERSIONED);
  if ((*header)->major == 1) return &(*header)->tensor;
  PyErr_Format(PyExc_BufferError, "Orlop reads version 1 of DLPack, not %u", (*header)->major);
  return NULL;
}

static PyObject *dlpack_describe(PyObject *module, PyObject *capsule) {
  versioned *header;
  const description *t = open_capsule(capsule, &header);
  if (!t) return NULL;
  bool is_read_only = header && (header->flags & READ_ONLY_FLAG);
  return Py_BuildValue("iK(iii)NNO", t->device_type,
                       (unsigned long long)(uintptr_t)t->data + t->offset, t->kind, t->bits,
                       t->lanes, tuple_of(t->dims, t->rank),
                       t->strides ? tuple_of(t->strides, t->rank) : Py_NewRef(Py_None),
                       is_read_only ? Py_True : Py_False);
}

static void release_unversioned(PyObject *owner) {
  unversioned *managed = PyCapsule_GetPointer(owner, OWNER_CAPSULE);
  if (managed->release) managed->release(managed);
}

static void release_versioned(PyObject *owner) {
  versioned *managed = PyCapsule_GetPointer(owner, OWNER_CAPSULE);
  if (managed->release) managed->release(managed);
}

/* The new name tells the producer that releasing the tensor is now our task. */
static PyObject *dlpack_take(PyObject *module, PyObject *capsule) {
  versioned *header;
  description *tensor = open_capsule(capsule, &header);
  if (!tensor) return NULL;
  PyObject *owner = header ? PyCapsule_New(header, OWNER_CAPSULE, release_versioned)
                           : PyCapsule_New(tensor, OWNER_CAPSULE, release_unversioned);
  if (owner) PyCapsule_SetName(capsule, header ? "used_" VERSIONED : "used_" UNVERSIONED);
  return owner;
}

static PyObject *dlpack_set_kind(PyObject *module, PyObject *args) {
  PyObject *capsule;
  unsigned char kind;
  if (!PyArg_ParseTuple(args, "Ob", &capsule, &kind)) return NULL;
  versioned *header;
  description *tensor = open_capsule(capsule, &header);
  if (!tensor) return NULL;
  tensor->kind = kind;
  Py_RETURN_NONE;
}

PyMethodDef dlpack_functions[] = {
    {"dlpack_describe", dlpack_describe, METH_O},
    {"dlpack_take", dlpack_take, METH_O},
    {"dlpack_set_kind", dlpack_set_kind, METH_VARARGS},
    {0},
};
