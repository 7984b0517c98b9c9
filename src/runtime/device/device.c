#include "runtime/device/device.h"

#include <stdio.h>

#include "base/fork.h"
#include "base/memory.h"

static ol_status open_context(ol_device *d, size_t index, const orlop_device_options *options) {
  size_t count;
  OL_TRY(ol_load_backend(d->kind, &d->backend, &count));
  if (index >= count) {
    return ol_error(ORLOP_DEVICE_ERROR, "the device %s is missing; %s has %zu, counted from 0",
                    d->name, d->kind->title, count);
  }
  ol_context_options chosen = {index, options->allows_tf32 != 0};
  ol_status status = d->backend->open(&chosen, &d->description, &d->context);
  return OL_ANNOTATE(status, "opening %s", d->name);
}

ol_status ol_device_open(const char *name, const orlop_device_options *options,
                         ol_device **device) {
  const ol_device_kind *kind;
  size_t index;
  OL_TRY(ol_parse_device_name(name, &kind, &index));
  ol_device *d = ol_alloc(1, sizeof *d);
  if (!d) return ol_out_of_memory();
  *d = (ol_device){
      .references = 1, .kind = kind, .fork_count = ol_fork_count(), .mutex = OL_MUTEX_INIT};
  (void)snprintf(d->name, sizeof d->name, "%s:%zu", kind->name, index);
  ol_status status = open_context(d, index, options);
  if (status) {
    ol_free(d);
    return status;
  }
  d->heap = (ol_heap){d->backend, d->context, options->memory_limit};
  *device = d;
  return NULL;
}

/* In the child of a fork, this fails, and what the device holds is left to the parent. */
static bool try_enter(ol_device *device) {
  if (device->fork_count != ol_fork_count()) return false;
  ol_lock(&device->mutex);
  return true;
}

static ol_status enter(ol_device *device) {
  if (try_enter(device)) return NULL;
  return ol_error(ORLOP_DEVICE_ERROR, "%s was opened before a fork, so the child cannot use it",
                  device->name);
}

static ol_status leave(ol_device *device, ol_status status) {
  ol_unlock(&device->mutex);
  return OL_ANNOTATE(status, "on %s", device->name);
}

ol_device *ol_device_retain(ol_device *device) {
  if (device) atomic_fetch_add(&device->references, 1);
  return device;
}

void ol_device_release(ol_device *device) {
  if (!device || atomic_fetch_sub(&device->references, 1) != 1) return;
  if (try_enter(device)) {
    ol_heap_trim(&device->heap);
    device->backend->close(device->context);
    ol_unlock(&device->mutex);
  }
  ol_free(device);
}

void ol_device_trim(ol_device *device) {
  if (!device || !try_enter(device)) return;
  ol_heap_trim(&device->heap);
  ol_unlock(&device->mutex);
}

ol_status ol_device_read_usage(ol_device *device, orlop_device_usage *usage) {
  OL_TRY(enter(device));
  *usage = device->usage;
  usage->used_bytes = device->heap.used_bytes;
  usage->idle_bytes = device->heap.idle_bytes;
  return leave(device, NULL);
}

ol_status ol_device_allocate(ol_device *device, size_t size, bool is_lasting,
                             ol_allocation **allocation) {
  *allocation = NULL;
  OL_TRY(enter(device));
  return leave(device, ol_heap_take(&device->heap, size, is_lasting, allocation));
}

void ol_device_free(ol_device *device, ol_allocation *allocation) {
  if (!allocation || !try_enter(device)) return;
  ol_heap_give_back(&device->heap, allocation);
  ol_unlock(&device->mutex);
}

ol_status ol_device_upload(ol_device *device, ol_address to, const void *from, size_t size) {
  if (size == 0) return NULL;
  OL_TRY(enter(device));
  device->usage.uploads++;
  device->usage.uploaded_bytes += size;
  return leave(device, device->backend->upload(device->context, to, from, size));
}

ol_status ol_device_download(ol_device *device, void *to, ol_address from, size_t size) {
  if (size == 0) return NULL;
  OL_TRY(enter(device));
  device->usage.downloads++;
  device->usage.downloaded_bytes += size;
  return leave(device, device->backend->download(device->context, to, from, size));
}

ol_status ol_device_prepare(ol_device *device, const ol_command *commands, size_t count,
                            ol_routine **routine, size_t *scratch_size) {
  *routine = NULL;
  OL_TRY(enter(device));
  return leave(device,
               device->backend->prepare(device->context, commands, count, routine, scratch_size));
}

void ol_device_discard(ol_device *device, ol_routine *routine) {
  if (!routine || !try_enter(device)) return;
  device->backend->discard(device->context, routine);
  ol_unlock(&device->mutex);
}

ol_status ol_device_run(ol_device *device, ol_routine *routine, const ol_address *regions) {
  OL_TRY(enter(device));
  return leave(device, device->backend->run(device->context, routine, regions));
}

ol_status ol_device_wait(ol_device *device) {
  OL_TRY(enter(device));
  return leave(device, device->backend->wait(device->context));
}

ol_status ol_device_run_once(ol_device *device, const ol_command *command, ol_address *regions) {
  ol_routine *routine;
  size_t scratch_size;
  OL_TRY(ol_device_prepare(device, command, 1, &routine, &scratch_size));
  ol_allocation *scratch = NULL;
  ol_status status =
      scratch_size ? ol_device_allocate(device, scratch_size, false, &scratch) : NULL;
  if (scratch) regions[OL_SCRATCH_REGION] = (ol_address){scratch->memory};
  if (!status) status = ol_device_run(device, routine, regions);
  ol_device_free(device, scratch);
  ol_device_discard(device, routine);
  return status;
}
