/* The devices that GetEpDevices lists. All are static. In ONNX Runtime a GPU joins them only when
 * its provider's library is registered, which Orlop does not do, so there is only the CPU. */
#ifndef OL_COMPAT_PROVIDERS_DEVICES_H
#define OL_COMPAT_PROVIDERS_DEVICES_H

#include "compat/ort.h"

typedef struct OrtHardwareDevice OrtHardwareDevice;

typedef struct OrtEpDevice {
  const char *provider;
  const OrtHardwareDevice *hardware;
} OrtEpDevice;

const OrtEpDevice *ol_ort_cpu_device(void);

/* In the order of preference, so the CPU comes last. */
const OrtEpDevice *const *ol_ort_devices(size_t *count);

/* Fails unless there are some, and each is one of ol_ort_devices. */
ol_status ol_ort_check_devices(const OrtEpDevice *const *devices, size_t count);

#endif
