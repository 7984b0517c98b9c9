/* Float32 tensors that lie side by side in one buffer, so that one pass can update them all. */
#ifndef OL_TRAIN_STORE_H
#define OL_TRAIN_STORE_H

#include "graph/graph.h"

typedef struct {
  ol_buffer *buffer;
  ol_tensor **tensors;
  size_t count;
} ol_store;

/* Zeroed tensors with the shapes of `initializers`. Release the store even if this fails. */
ol_status ol_store_init(ol_store *store, const ol_value_list *initializers);
void ol_store_release(ol_store *store);

/* Copies in the initializers' elements. */
void ol_store_fill(ol_store *store, const ol_value_list *initializers);

#endif
