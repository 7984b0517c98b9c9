#include "train/store.h"

#include <string.h>

#include "base/memory.h"

static size_t padded_size(const ol_value *value) {
  return ol_round_up(ol_type_size(&value->constant->type), OL_ALIGNMENT);
}

ol_status ol_store_init(ol_store *store, const ol_value_list *initializers) {
  store->tensors = ol_alloc(initializers->count, sizeof(ol_tensor *));
  if (!store->tensors) return ol_out_of_memory();
  store->count = initializers->count;

  size_t size = 0;
  for (size_t i = 0; i < store->count; i++) {
    if (!OL_CHECKED_ADD(size, padded_size(initializers->items[i]), &size))
      return ol_out_of_memory();
  }
  OL_TRY(ol_buffer_create_zeroed(size, &store->buffer));

  char *next = store->buffer->data;
  for (size_t i = 0; i < store->count; i++) {
    const ol_value *value = initializers->items[i];
    OL_TRY(ol_tensor_view(&value->constant->type, store->buffer, next, &store->tensors[i]));
    next += padded_size(value);
  }
  return NULL;
}

void ol_store_release(ol_store *store) {
  ol_tensors_release(store->tensors, store->count);
  ol_free((void *)store->tensors);
  ol_buffer_release(store->buffer);
  *store = (ol_store){0};
}

void ol_store_fill(ol_store *store, const ol_value_list *initializers) {
  for (size_t i = 0; i < store->count; i++) {
    const ol_tensor *source = initializers->items[i]->constant;
    memcpy(store->tensors[i]->data, source->data, ol_type_size(&source->type));
    ol_tensor_evict(source);
  }
}
