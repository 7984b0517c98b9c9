#include "runtime/device/mirrors.h"

#include "base/memory.h"

typedef struct {
  ol_mirror mirror;  /* first, so that it can stand for the whole */
  ol_device *device; /* a reference */
  ol_allocation *allocation;
} device_mirror;

static ol_status download(const ol_mirror *self, size_t offset, size_t size, void *to) {
  const device_mirror *m = (const device_mirror *)self;
  return ol_device_download(m->device, to, (ol_address){m->allocation->memory, offset}, size);
}

static ol_status upload(const ol_mirror *self, size_t offset, size_t size, const void *from) {
  const device_mirror *m = (const device_mirror *)self;
  return ol_device_upload(m->device, (ol_address){m->allocation->memory, offset}, from, size);
}

static void destroy(ol_mirror *self) {
  device_mirror *m = (device_mirror *)self;
  ol_device_free(m->device, m->allocation);
  ol_device_release(m->device);
  ol_free(m);
}

static ol_status replace_mirror(ol_device *device, ol_buffer *buffer, bool is_lasting) {
  OL_TRY(ol_buffer_fetch(buffer));
  if (buffer->mirror) destroy(buffer->mirror);
  buffer->mirror = NULL;

  device_mirror *m = ol_alloc(1, sizeof *m);
  if (!m) return ol_out_of_memory();
  m->mirror = (ol_mirror){.device_is_stale = true, download, upload, destroy};
  m->device = ol_device_retain(device);
  ol_status status = ol_device_allocate(device, buffer->size, is_lasting, &m->allocation);
  if (status) {
    destroy(&m->mirror);
  } else {
    buffer->mirror = &m->mirror;
  }
  return status;
}

ol_status ol_mirror_buffer(ol_device *device, ol_buffer *buffer, ol_mirror_use use,
                           ol_address *address) {
  if (!buffer->mirror || ((const device_mirror *)buffer->mirror)->device != device)
    OL_TRY(replace_mirror(device, buffer, /*is_lasting=*/use != OL_TO_FILL));
  ol_mirror *mirror = buffer->mirror;
  if (mirror->device_is_stale && use != OL_TO_FILL)
    OL_TRY(upload(mirror, 0, buffer->size, buffer->data));
  mirror->device_is_stale = false;
  if (use != OL_TO_READ) mirror->host_is_stale = true;
  *address = (ol_address){((const device_mirror *)mirror)->allocation->memory};
  return NULL;
}

ol_status ol_mirror_tensor(ol_device *device, const ol_tensor *tensor, ol_mirror_use use,
                           ol_address *address) {
  OL_TRY(ol_mirror_buffer(device, tensor->buffer, use, address));
  address->offset = (size_t)((const char *)tensor->data - (const char *)tensor->buffer->data);
  return NULL;
}

ol_status ol_run_on_mirrors(ol_device *device, ol_command command, ol_buffer *const *buffers,
                            size_t count) {
  ol_address regions[OL_FIRST_FREE_REGION + OL_COMMAND_OPERANDS] = {0};
  for (size_t i = 0; i < count; i++) {
    ol_command_operand *operand = &command.operands[i];
    if (!buffers[i]) continue;
    if (operand->count == 0) return NULL;
    operand->region = OL_FIRST_FREE_REGION + i;
    OL_TRY(ol_mirror_buffer(device, buffers[i], operand->is_written ? OL_TO_CHANGE : OL_TO_READ,
                            &regions[operand->region]));
  }
  return ol_device_run_once(device, &command, regions);
}
