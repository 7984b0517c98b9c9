/* Float32 tensors that lie side by side in one buffer, so that one pass can update them all. The
 * gaps that align them hold zeros. The buffer may have a mirror on a device. */
#ifndef OL_TRAIN_UPDATE_STORE_H
#define OL_TRAIN_UPDATE_STORE_H

#include "graph/graph.h"
#include "tensor/mirror.h"

/* The types of initializer that a store can stand in for. */
#define OL_TRAINED_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES)

typedef struct {
  ol_buffer *buffer;
  ol_tensor **tensors;
  size_t count;
} ol_store;

/* Zeroed tensors with the shapes of `initializers`. On failure the store is empty. */
ol_status ol_store_init(ol_store *store, const ol_value_list *initializers);
void ol_store_release(ol_store *store);

static inline void ol_store_swap(ol_store *a, ol_store *b) {
  ol_store first = *a;
  *a = *b;
  *b = first;
}

/* Wherever its elements were, they are then zeros on the host. */
void ol_store_zero(ol_store *store);

/* Copies in the initializers' elements. */
void ol_store_fill(ol_store *store, const ol_value_list *initializers);

/* Where a tensor starts, in floats from the start of the buffer. With `count`, the buffer's end. */
size_t ol_store_offset(const ol_store *store, size_t index);

/* The first tensor that holds an infinity or a NaN, or `count`. */
size_t ol_first_not_finite(const ol_store *store);

/* Reads elements of a tensor of one of OL_TRAINED_TYPES, which may be unaligned. */
void ol_read_floats(const ol_tensor *tensor, size_t first, size_t count, float *floats);

/* The number of elements of all of them. */
size_t ol_count_elements(const ol_value_list *initializers);

#endif
