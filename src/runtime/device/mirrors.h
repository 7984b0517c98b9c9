/* Giving buffers their mirrors on a device, and working on those. See tensor/mirror.h. */
#ifndef OL_RUNTIME_DEVICE_MIRRORS_H
#define OL_RUNTIME_DEVICE_MIRRORS_H

#include "runtime/device/device.h"
#include "tensor/mirror.h"

typedef enum {
  OL_TO_READ,   /* the device's copy is brought up to date */
  OL_TO_CHANGE, /* and the host's then counts as stale */
  OL_TO_FILL    /* for a run's new buffer, whose contents mean nothing yet */
} ol_mirror_use;

/* Gives the buffer a mirror on this device, unless it has one, and makes that ready for `use`. One
 * on another device is given up. */
ol_status ol_mirror_buffer(ol_device *device, ol_buffer *buffer, ol_mirror_use use,
                           ol_address *address);

/* The same for a tensor's buffer, with the tensor's address. */
ol_status ol_mirror_tensor(ol_device *device, const ol_tensor *tensor, ol_mirror_use use,
                           ol_address *address);

/* Starts a command whose operands lie in `buffers`, one for each, or NULL where one is left out.
 * The operands have their offsets and counts, and say whether they are written. */
ol_status ol_run_on_mirrors(ol_device *device, ol_command command, ol_buffer *const *buffers,
                            size_t count);

#endif
