#include "tensor/buffer.h"

#include <string.h>

#include "base/ceiling.h"
#include "base/file.h"
#include "base/memory.h"
#include "tensor/meter.h"
#include "tensor/mirror.h"

static ol_status wrap(ol_buffer_kind kind, const void *data, size_t size, ol_buffer **buffer) {
  *buffer = ol_alloc(1, sizeof **buffer);
  if (!*buffer) return ol_out_of_memory();
  **buffer = (ol_buffer){.references = 1, .kind = kind, .data = (void *)data, .size = size};
  return NULL;
}

static ol_status no_memory_for(size_t size) {
  if (size <= ol_memory_room())
    return ol_error(ORLOP_OUT_OF_MEMORY, "out of memory for %zu bytes", size);
  return ol_error(ORLOP_OUT_OF_MEMORY,
                  "out of memory for %zu bytes: Orlop takes at most %zu in all, unless %s says "
                  "otherwise",
                  size, ol_memory_ceiling(), OL_CEILING_VARIABLE);
}

ol_status ol_buffer_create(size_t size, ol_buffer **buffer) {
  *buffer = NULL;
  ol_meter *meter = ol_meter_in_use();
  OL_TRY(ol_meter_admit(meter, size));
  void *data = ol_alloc_aligned(size);
  if (!data) return no_memory_for(size);
  ol_status status = wrap(OL_BUFFER_OWNED, data, size, buffer);
  if (status) ol_free_aligned(data, size);
  if (!status) ol_meter_add(meter, *buffer);
  return status;
}

ol_status ol_buffer_create_zeroed(size_t size, ol_buffer **buffer) {
  OL_TRY(ol_buffer_create(size, buffer));
  ol_zero_new_block((*buffer)->data, size);
  return NULL;
}

ol_status ol_buffer_copy_of(const void *data, size_t size, ol_buffer **buffer) {
  OL_TRY(ol_buffer_create(size, buffer));
  if (size) memcpy((*buffer)->data, data, size);
  return NULL;
}

ol_status ol_buffer_borrow(const void *data, size_t size, orlop_release_fn *release, void *context,
                           ol_buffer **buffer) {
  OL_TRY(wrap(OL_BUFFER_BORROWED, data, size, buffer));
  (*buffer)->release = release;
  (*buffer)->release_context = context;
  return NULL;
}

ol_status ol_buffer_map(const char *path, ol_buffer **buffer) {
  *buffer = NULL;
  ol_bytes mapping;
  ol_hash identity;
  OL_TRY(ol_file_map_identified(path, &mapping, &identity));
  ol_status status = wrap(OL_BUFFER_MAPPED, mapping.data, mapping.size, buffer);
  if (status) ol_file_unmap(mapping);
  if (!status) (*buffer)->identity = identity;
  return status;
}

ol_status ol_buffer_of_open_file(int descriptor, ol_bytes mapping, ol_buffer **buffer) {
  ol_status status = wrap(OL_BUFFER_MAPPED, mapping.data, mapping.size, buffer);
  if (status) {
    ol_file_unmap(mapping);
    ol_file_close(descriptor);
    return status;
  }
  (*buffer)->is_open = true;
  (*buffer)->descriptor = descriptor;
  return NULL;
}

ol_buffer *ol_buffer_retain(ol_buffer *buffer) {
  if (buffer) atomic_fetch_add(&buffer->references, 1);
  return buffer;
}

void ol_buffer_release(ol_buffer *buffer) {
  if (!buffer || atomic_fetch_sub(&buffer->references, 1) != 1) return;
  ol_meter_remove(buffer);
  if (buffer->mirror) buffer->mirror->destroy(buffer->mirror);
  if (buffer->kind == OL_BUFFER_OWNED) ol_free_aligned(buffer->data, buffer->size);
  if (buffer->kind == OL_BUFFER_MAPPED) ol_file_unmap((ol_bytes){buffer->data, buffer->size});
  if (buffer->is_open) ol_file_close(buffer->descriptor);
  if (buffer->release) buffer->release(buffer->release_context);
  ol_free(buffer);
}
