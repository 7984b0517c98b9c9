/* Copies between two strided views of the same shape, by element size. */
#ifndef OL_OPS_SHAPE_STRIDED_H
#define OL_OPS_SHAPE_STRIDED_H

#include "graph/op.h"

/* Strides count elements, and may be zero or negative. */
typedef struct {
  size_t size;
  ptrdiff_t from_stride, to_stride;
} ol_copy_axis;

typedef struct {
  orlop_dtype dtype;
  size_t count;
  size_t from_start, to_start; /* where the first element lies in each view */
  int rank;
  ol_copy_axis axes[2 * OL_MAX_RANK]; /* Tile walks each axis of its input twice */
} ol_copy;

/* A copy of one element, to which axes are then added from the slowest to the fastest. */
ol_copy ol_copy_make(orlop_dtype dtype);
void ol_copy_add_axis(ol_copy *copy, size_t size, ptrdiff_t from_stride, ptrdiff_t to_stride);

/* Makes the copy go the other way, as a gradient does. */
void ol_copy_reverse(ol_copy *copy);

/* No element of `to` may be written twice. `from` need not be aligned. */
void ol_copy_run(const ol_copy *copy, const void *from, void *to, ol_pool *pool);

/* Adds to the elements of `to` instead, in order, so they may repeat. For OL_FLOAT_TYPES. */
void ol_copy_accumulate(const ol_copy *copy, const void *from, void *to);

/* Offers a device the copy from one of the node's inputs to one of its outputs. If the copy has too
 * many axes for that, this withdraws what the node has offered so far. */
void ol_offer_copy(ol_bind *c, const ol_copy *copy, size_t input, size_t output);

/* The `run` of an operator whose `args` are an ol_copy from its first input to its output. */
ol_status ol_run_copy(const ol_run *r);

/* Sets `count` elements of `size` bytes to `*value`. */
void ol_fill(void *to, const void *value, size_t size, size_t count);

/* to[i] += from[i], for OL_FLOAT_TYPES. */
void ol_accumulate(orlop_dtype dtype, void *to, const void *from, size_t count);

/* Parallel memset to zero, and parallel memcpy, which does nothing if `to` is `from`. */
void ol_zero_bytes(void *to, size_t size, ol_pool *pool);
void ol_copy_bytes(void *to, const void *from, size_t size, ol_pool *pool);

/* How many items of `item_size` bytes make a copy that is worth handing to another thread. */
static inline size_t ol_copy_grain(size_t item_size) {
  return ol_ceil_div(OL_TASK_ELEMENTS * sizeof(float), OL_MAX(item_size, sizeof(float)));
}

#endif
