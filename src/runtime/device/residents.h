/* Tensors that never change, such as frozen weights and adapters, and so are uploaded once for all
 * who use one device. Each stays there while anyone keeps it. Thread-safe. */
#ifndef OL_RUNTIME_DEVICE_RESIDENTS_H
#define OL_RUNTIME_DEVICE_RESIDENTS_H

#include "runtime/device/device.h"
#include "tensor/tensor.h"

typedef struct ol_resident {
  struct ol_resident *next;
  ol_device *device; /* a reference */
  uint64_t serial;   /* of its tensor */
  size_t keepers;
  ol_allocation *allocation;
} ol_resident;

/* Uploads the tensor, unless it is there. */
ol_status ol_resident_keep(ol_device *device, const ol_tensor *tensor, ol_resident **resident);

/* Keeps it only if it is there, and otherwise returns NULL. */
ol_resident *ol_resident_find(ol_device *device, const ol_tensor *tensor);

/* Accepts NULL. */
void ol_resident_release(ol_resident *resident);

#endif
