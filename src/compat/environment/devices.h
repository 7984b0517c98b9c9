/* The execution providers that Orlop has, each with the device that it runs on. All are static. */
#ifndef OL_COMPAT_DEVICES_H
#define OL_COMPAT_DEVICES_H

#include "compat/ort.h"

typedef struct OrtHardwareDevice OrtHardwareDevice;

typedef struct OrtEpDevice {
  const char *provider;
  const char *short_name;
  const OrtHardwareDevice *hardware;
} OrtEpDevice;

const OrtEpDevice *ol_ort_cpu_device(void);

/* In the order of preference, so the CPU comes last. */
const OrtEpDevice *const *ol_ort_devices(size_t *count);

/* Fails, naming those that there are, unless a provider has this long or short name. */
ol_status ol_ort_check_provider(const char *name);

/* Fails unless there are some, and each is one of ol_ort_devices. */
ol_status ol_ort_check_devices(const OrtEpDevice *const *devices, size_t count);

#endif
