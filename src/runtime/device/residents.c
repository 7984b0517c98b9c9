#include "runtime/device/residents.h"

#include "base/fork.h"
#include "base/memory.h"

/* The link that holds the tensor's entry, or the last of its bucket. Needs the lock. */
static ol_resident **link_for(ol_device *device, uint64_t serial) {
  ol_resident **link = &device->residents[serial % OL_RESIDENT_BUCKETS];
  while (*link && (*link)->serial != serial) link = &(*link)->next;
  return link;
}

/* `made` is added if there is none yet. It may be NULL. */
static ol_resident *find_or_add(ol_device *device, uint64_t serial, ol_resident *made) {
  ol_lock_object(device);
  ol_resident **link = link_for(device, serial);
  if (!*link) *link = made;
  ol_resident *found = *link;
  if (found) found->keepers++;
  ol_unlock_object(device);
  return found;
}

ol_resident *ol_resident_find(ol_device *device, const ol_tensor *tensor) {
  return find_or_add(device, tensor->serial, NULL);
}

static void destroy(ol_resident *resident) {
  ol_device_free(resident->device, resident->allocation);
  ol_device_release(resident->device);
  ol_free(resident);
}

ol_status ol_resident_keep(ol_device *device, const ol_tensor *tensor, ol_resident **resident) {
  *resident = ol_resident_find(device, tensor);
  if (*resident) return NULL;
  ol_resident *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  *made = (ol_resident){.device = ol_device_retain(device), .serial = tensor->serial};

  size_t size = ol_type_size(&tensor->type);
  ol_status status = ol_device_allocate(device, size, /*is_lasting=*/true, &made->allocation);
  if (!status)
    status = ol_device_upload(device, (ol_address){made->allocation->memory}, tensor->data, size);
  if (!status) *resident = find_or_add(device, tensor->serial, made);
  if (*resident != made) destroy(made); /* it failed, or another thread was quicker */
  ol_tensor_evict(tensor);
  return status;
}

void ol_resident_release(ol_resident *resident) {
  if (!resident) return;
  ol_device *device = resident->device;
  ol_lock_object(device);
  bool is_last = --resident->keepers == 0;
  if (is_last) *link_for(device, resident->serial) = resident->next;
  ol_unlock_object(device);
  if (is_last) destroy(resident);
}
