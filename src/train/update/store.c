#include "train/update/store.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/convert.h"

static ol_type stored_type(const ol_value *value) {
  ol_type type = value->constant->type;
  type.dtype = ORLOP_FLOAT32;
  return type;
}

static size_t padded_size(const ol_value *value) {
  return ol_round_up(ol_type_count(&value->constant->type) * sizeof(float), OL_ALIGNMENT);
}

static ol_status make_tensors(ol_store *store, const ol_value_list *initializers) {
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
    ol_type type = stored_type(initializers->items[i]);
    OL_TRY(ol_tensor_view(&type, store->buffer, next, &store->tensors[i]));
    next += padded_size(initializers->items[i]);
  }
  return NULL;
}

ol_status ol_store_init(ol_store *store, const ol_value_list *initializers) {
  ol_status status = make_tensors(store, initializers);
  if (status) ol_store_release(store);
  return status;
}

void ol_store_release(ol_store *store) {
  ol_tensors_release(store->tensors, store->count);
  ol_free((void *)store->tensors);
  ol_buffer_release(store->buffer);
  *store = (ol_store){0};
}

void ol_store_zero(ol_store *store) {
  ol_buffer_drop_mirrored(store->buffer);
  memset(store->buffer->data, 0, store->buffer->size);
}

void ol_store_fill(ol_store *store, const ol_value_list *initializers) {
  for (size_t i = 0; i < store->count; i++) {
    const ol_tensor *source = initializers->items[i]->constant;
    ol_read_floats(source, 0, ol_type_count(&source->type), store->tensors[i]->data);
    ol_tensor_evict(source);
  }
}

size_t ol_store_offset(const ol_store *store, size_t index) {
  if (index == store->count) return store->buffer->size / sizeof(float);
  return (size_t)((const float *)store->tensors[index]->data - (const float *)store->buffer->data);
}

size_t ol_first_not_finite(const ol_store *store) {
  for (size_t t = 0; t < store->count; t++) {
    const float *elements = store->tensors[t]->data;
    size_t count = ol_type_count(&store->tensors[t]->type);
    for (size_t i = 0; i < count; i++) {
      if (!isfinite(elements[i])) return t;
    }
  }
  return store->count;
}

void ol_read_floats(const ol_tensor *tensor, size_t first, size_t count, float *floats) {
  orlop_dtype dtype = tensor->type.dtype;
  size_t size = ol_dtype_size(dtype);
  double aligned[256];
  for (size_t done = 0; done < count; done += OL_COUNT(aligned)) {
    size_t part = OL_MIN(count - done, OL_COUNT(aligned));
    const char *source = (const char *)tensor->data + (first + done) * size;
    if (dtype == ORLOP_FLOAT32) {
      memcpy(floats + done, source, part * size);
    } else {
      memcpy(aligned, source, part * size);
      ol_convert(part, dtype, aligned, ORLOP_FLOAT32, floats + done);
    }
  }
}

size_t ol_count_elements(const ol_value_list *initializers) {
  size_t count = 0;
  for (size_t i = 0; i < initializers->count; i++)
    count += ol_type_count(&initializers->items[i]->constant->type);
  return count;
}
