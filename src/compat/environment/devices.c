#include "compat/environment/devices.h"

struct OrtEpDevice {
  const char *provider;
};

static const OrtEpDevice cpu = {"CPUExecutionProvider"};

const OrtEpDevice *ol_ort_cpu_device(void) {
  return &cpu;
}
