#include "tensor/tensor.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "tensor/meter.h"
#include "tensor/mirror.h"

ol_status ol_tensor_view(const ol_type *type, ol_buffer *buffer, const void *data,
                         ol_tensor **tensor) {
  static _Atomic uint64_t last_serial;
  *tensor = ol_alloc(1, sizeof **tensor);
  if (!*tensor) return ol_out_of_memory();
  **tensor = (ol_tensor){.references = 1,
                         .serial = atomic_fetch_add(&last_serial, 1) + 1,
                         .type = *type,
                         .data = (void *)data,
                         .buffer = ol_buffer_retain(buffer),
                         .read_only = buffer && buffer->kind == OL_BUFFER_MAPPED};
  return NULL;
}

static ol_status create_with_room(const ol_type *type, size_t extra, ol_tensor **tensor) {
  *tensor = NULL;
  ol_buffer *buffer;
  OL_TRY(ol_buffer_create(ol_type_size(type) + extra, &buffer));
  ol_status status = ol_tensor_view(type, buffer, buffer->data, tensor);
  ol_buffer_release(buffer);
  return status;
}

ol_status ol_tensor_create(const ol_type *type, ol_tensor **tensor) {
  return create_with_room(type, 0, tensor);
}

/* The bytes follow the elements in one buffer, each string with a zero after it. */
static ol_status copy_strings(const ol_type *type, const ol_string *strings, ol_tensor **tensor) {
  size_t count = ol_type_count(type);
  size_t total = count;
  for (size_t i = 0; i < count; i++) {
    if (!OL_CHECKED_ADD(total, strings[i].size, &total) || total > SIZE_MAX / 2) {
      *tensor = NULL;
      return ol_out_of_memory();
    }
  }
  OL_TRY(create_with_room(type, total, tensor));
  ol_string *copies = (*tensor)->data;
  char *bytes = (char *)(copies + count);
  for (size_t i = 0; i < count; i++) {
    size_t size = strings[i].size;
    if (size) memcpy(bytes, strings[i].data, size);
    bytes[size] = '\0';
    copies[i] = (ol_string){bytes, size};
    bytes += size + 1;
  }
  return NULL;
}

typedef struct {
  size_t count;
  ol_tensor *items[];
} item_list;

static void release_items(void *context) {
  item_list *list = context;
  ol_tensors_release(list->items, list->count);
  ol_free_aligned(list, sizeof *list + list->count * sizeof(ol_tensor *));
}

ol_status ol_tensor_from_items(orlop_dtype dtype, ol_tensor *const *items, size_t count,
                               ol_tensor **tensor) {
  *tensor = NULL;
  size_t size = count * sizeof(ol_tensor *);
  ol_meter *meter = ol_meter_in_use();
  OL_TRY(ol_meter_admit(meter, size));
  item_list *list = ol_alloc_aligned(sizeof *list + size);
  if (!list) return ol_out_of_memory();
  for (list->count = 0; list->count < count; list->count++)
    list->items[list->count] = ol_tensor_retain(items[list->count]);

  ol_buffer *buffer;
  ol_status status = ol_buffer_borrow((void *)list->items, size, release_items, list, &buffer);
  if (status) {
    release_items(list);
    return status;
  }
  ol_meter_add(meter, buffer);
  status = ol_tensor_view(&(ol_type){dtype, 1, {(int64_t)count}}, buffer, buffer->data, tensor);
  ol_buffer_release(buffer);
  return status;
}

static bool has_items(orlop_dtype dtype) {
  return dtype == ORLOP_SEQUENCE || dtype == ORLOP_MAP;
}

ol_status ol_tensor_detach(ol_tensor **tensor) {
  const ol_tensor *old = *tensor;
  bool owns_memory =
      has_items(old->type.dtype) || (old->buffer && old->buffer->kind == OL_BUFFER_OWNED);
  if (atomic_load(&old->references) > 1 || old->read_only || !owns_memory || ol_mirror_of(old)) {
    ol_tensor *copy;
    OL_TRY(ol_tensor_fetch(old));
    OL_TRY(ol_tensor_from_data(&old->type, old->data, &copy));
    ol_tensor_release(*tensor);
    *tensor = copy;
  }
  for (size_t i = 0; has_items((*tensor)->type.dtype) && i < ol_type_count(&(*tensor)->type); i++) {
    OL_TRY(ol_tensor_detach((ol_tensor **)(*tensor)->data + i));
  }
  return NULL;
}

ol_status ol_tensor_from_data(const ol_type *type, const void *data, ol_tensor **tensor) {
  if (has_items(type->dtype))
    return ol_tensor_from_items(type->dtype, (ol_tensor *const *)data, ol_type_count(type), tensor);
  if (data && type->dtype == ORLOP_STRING) return copy_strings(type, data, tensor);
  OL_TRY(ol_tensor_create(type, tensor));
  if (data) {
    memcpy((*tensor)->data, data, ol_type_size(type));
  } else {
    memset((*tensor)->data, 0, ol_type_size(type));
  }
  return NULL;
}

ol_status ol_tensor_aligned(ol_tensor *tensor, ol_tensor **aligned) {
  if (!ol_dtype_aligned(tensor->type.dtype, tensor->data)) {
    return ol_tensor_from_data(&tensor->type, tensor->data, aligned);
  }
  *aligned = ol_tensor_retain(tensor);
  return NULL;
}

ol_status ol_check_booleans(const ol_tensor *tensor) {
  const unsigned char *values = tensor->data;
  size_t count = tensor->type.dtype == ORLOP_BOOL ? ol_type_count(&tensor->type) : 0;
  for (size_t i = 0; i < count; i++) {
    if (values[i] > 1) {
      return ol_error(ORLOP_INVALID_DATA, "element %zu is %d, which is no bool", i, values[i]);
    }
  }
  return NULL;
}

void ol_tensor_evict(const ol_tensor *tensor) {
  size_t size = ol_type_size(&tensor->type);
  if (size && tensor->buffer && tensor->buffer->kind == OL_BUFFER_MAPPED) {
    ol_file_evict((ol_bytes){tensor->data, size});
  }
}

ol_tensor *ol_tensor_retain(ol_tensor *tensor) {
  if (tensor) atomic_fetch_add(&tensor->references, 1);
  return tensor;
}

void ol_tensor_release(ol_tensor *tensor) {
  if (!tensor || atomic_fetch_sub(&tensor->references, 1) != 1) return;
  ol_buffer_release(tensor->buffer);
  ol_free(tensor);
}

void ol_tensors_release(ol_tensor **tensors, size_t count) {
  for (size_t i = 0; i < count; i++) {
    ol_tensor_release(tensors[i]);
    tensors[i] = NULL;
  }
}

static void remove_from_meter(const ol_tensor *tensor) {
  ol_meter_remove(tensor->buffer);
  for (size_t i = 0; has_items(tensor->type.dtype) && i < ol_type_count(&tensor->type); i++) {
    remove_from_meter(ol_tensor_items(tensor)[i]);
  }
}

ol_status ol_tensors_detach(ol_tensor **tensors, size_t count) {
  ol_status status = NULL;
  for (size_t i = 0; !status && i < count; i++) status = ol_tensor_detach(&tensors[i]);
  for (size_t i = 0; !status && i < count; i++) remove_from_meter(tensors[i]);
  if (status) ol_tensors_release(tensors, count);
  return status;
}
