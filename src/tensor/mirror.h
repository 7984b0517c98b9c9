/* A buffer's second copy, on a device. At least one of the two is current.
 *
 * Only a trainer's stores and what passes between the segments of one run have mirrors, so one
 * thread at a time uses each, and no caller ever holds one. Code that reads or writes such memory
 * on the host says so here first. Without a mirror, all of this does nothing. */
#ifndef OL_TENSOR_MIRROR_H
#define OL_TENSOR_MIRROR_H

#include "tensor/tensor.h"

typedef struct ol_mirror {
  bool host_is_stale, device_is_stale;
  ol_status (*download)(const struct ol_mirror *self, size_t offset, size_t size, void *to);
  ol_status (*upload)(const struct ol_mirror *self, size_t offset, size_t size, const void *from);
  void (*destroy)(struct ol_mirror *self);
} ol_mirror;

/* All accept NULL. */

static inline ol_mirror *ol_mirror_of(const ol_tensor *tensor) {
  return tensor && tensor->buffer ? tensor->buffer->mirror : NULL;
}

/* Before reading a buffer. */
ol_status ol_buffer_fetch(ol_buffer *buffer);

/* Before changing it. */
ol_status ol_buffer_reclaim(ol_buffer *buffer);

/* Before or after overwriting all of it. */
void ol_buffer_drop_mirrored(ol_buffer *buffer);

/* Before reading one tensor. The rest of its buffer stays where it is. */
ol_status ol_tensor_fetch(const ol_tensor *tensor);

/* After overwriting all of one tensor. */
ol_status ol_tensor_publish(const ol_tensor *tensor);

#endif
