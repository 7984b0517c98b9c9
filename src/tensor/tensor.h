/* Counted tensors: a concrete type, and elements inside a buffer. */
#ifndef OL_TENSOR_TENSOR_H
#define OL_TENSOR_TENSOR_H

#include "tensor/buffer.h"
#include "tensor/type.h"

struct orlop_tensor {
  atomic_size_t references;
  uint64_t serial; /* never used twice in a process */
  ol_type type;
  void *data; /* may be unaligned if it lies in a model's file; NULL if only the type matters */
  ol_buffer *buffer;
  bool read_only;
};

typedef orlop_tensor ol_tensor;

/* Uninitialized. */
ol_status ol_tensor_create(const ol_type *type, ol_tensor **tensor);

/* Holds a copy of `data`, or zeros if that is NULL. Strings are copied with their bytes, and the
 * items of a sequence or map are retained. */
ol_status ol_tensor_from_data(const ol_type *type, const void *data, ol_tensor **tensor);

/* A sequence or map that retains `items`. */
ol_status ol_tensor_from_items(orlop_dtype dtype, ol_tensor *const *items, size_t count,
                               ol_tensor **tensor);

static inline ol_tensor *const *ol_tensor_items(const ol_tensor *tensor) {
  return (ol_tensor *const *)tensor->data;
}

/* Exchanges *tensor for a copy, and likewise its items, unless it is its only holder's to change.
 */
ol_status ol_tensor_detach(ol_tensor **tensor);

/* The same for results that go to the caller, which no meter counts from then on. On failure all
 * are released. */
ol_status ol_tensors_detach(ol_tensor **tensors, size_t count);

/* Over `data`, which lies in `buffer`. The buffer is retained, and may be NULL. */
ol_status ol_tensor_view(const ol_type *type, ol_buffer *buffer, const void *data,
                         ol_tensor **tensor);

/* A new reference to `tensor` if its elements are aligned, and otherwise a copy. */
ol_status ol_tensor_aligned(ol_tensor *tensor, ol_tensor **aligned);

/* For a tensor that was read from a file: fails if it is bool, and a byte is neither 0 nor 1. */
ol_status ol_check_booleans(const ol_tensor *tensor);

/* If the elements are mapped from a file, gives their pages back until they are read again. */
void ol_tensor_evict(const ol_tensor *tensor);

/* Both accept NULL. */
ol_tensor *ol_tensor_retain(ol_tensor *tensor);
void ol_tensor_release(ol_tensor *tensor);

/* Releases each tensor, and sets its place to NULL. */
void ol_tensors_release(ol_tensor **tensors, size_t count);

#endif
