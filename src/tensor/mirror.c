#include "tensor/mirror.h"

ol_status ol_buffer_fetch(ol_buffer *buffer) {
  ol_mirror *mirror = buffer ? buffer->mirror : NULL;
  if (!mirror || !mirror->host_is_stale) return NULL;
  OL_TRY(mirror->download(mirror, 0, buffer->size, buffer->data));
  mirror->host_is_stale = false;
  return NULL;
}

ol_status ol_buffer_reclaim(ol_buffer *buffer) {
  OL_TRY(ol_buffer_fetch(buffer));
  ol_buffer_drop_mirrored(buffer);
  return NULL;
}

void ol_buffer_drop_mirrored(ol_buffer *buffer) {
  if (!buffer || !buffer->mirror) return;
  buffer->mirror->host_is_stale = false;
  buffer->mirror->device_is_stale = true;
}

static size_t offset_of(const ol_tensor *tensor) {
  return (size_t)((const char *)tensor->data - (const char *)tensor->buffer->data);
}

ol_status ol_tensor_fetch(const ol_tensor *tensor) {
  const ol_mirror *mirror = ol_mirror_of(tensor);
  if (!mirror || !mirror->host_is_stale) return NULL;
  size_t size = ol_type_size(&tensor->type);
  if (size == tensor->buffer->size) return ol_buffer_fetch(tensor->buffer);
  return mirror->download(mirror, offset_of(tensor), size, tensor->data);
}

ol_status ol_tensor_publish(const ol_tensor *tensor) {
  const ol_mirror *mirror = ol_mirror_of(tensor);
  if (!mirror || mirror->device_is_stale) return NULL;
  return mirror->upload(mirror, offset_of(tensor), ol_type_size(&tensor->type), tensor->data);
}
