#include "tensor/tensor.h"

#include <string.h>

#include "base/file.h"
#include "base/memory.h"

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

ol_status ol_tensor_from_data(const ol_type *type, const void *data, ol_tensor **tensor) {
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
