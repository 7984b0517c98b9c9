#include "compat/providers/devices.h"

#include "compat/environment/env.h"
#include "compat/environment/memory_info.h"

typedef enum { ORT_HARDWARE_CPU } OrtHardwareDeviceType;

typedef struct {
  uint32_t id;
  const char *name;
} vendor;

struct OrtHardwareDevice {
  OrtHardwareDeviceType type;
  vendor (*find_vendor)(void);
  uint32_t id;
};

static vendor find_cpu_vendor(void) {
#ifdef __x86_64__
  if (__builtin_cpu_is("intel")) return (vendor){OL_VENDOR_INTEL, "Intel"};
  if (__builtin_cpu_is("amd")) return (vendor){OL_VENDOR_AMD_CPU, "AMD"};
#endif
  return (vendor){0, "unknown"};
}

static const OrtHardwareDevice cpu_hardware = {ORT_HARDWARE_CPU, find_cpu_vendor};
static const OrtEpDevice cpu = {OL_ORT_CPU_PROVIDER, &cpu_hardware};

static const OrtEpDevice *const all[] = {&cpu};

const OrtEpDevice *ol_ort_cpu_device(void) {
  return &cpu;
}

const OrtEpDevice *const *ol_ort_devices(size_t *count) {
  *count = OL_COUNT(all);
  return all;
}

static bool is_listed(const OrtEpDevice *device) {
  for (size_t i = 0; i < OL_COUNT(all); i++) {
    if (device == all[i]) return true;
  }
  return false;
}

ol_status ol_ort_check_devices(const OrtEpDevice *const *devices, size_t count) {
  if (!devices || !count) return ol_ort_error(ORT_INVALID_ARGUMENT, "no device was given");
  for (size_t i = 0; i < count; i++) {
    if (!is_listed(devices[i]))
      return ol_ort_error(ORT_INVALID_ARGUMENT, "device %zu is not one from GetEpDevices", i);
  }
  return NULL;
}

static ol_status GetEpDevices(const OrtEnv *env, const OrtEpDevice *const **devices,
                              size_t *count) {
  OL_REQUIRE_RESULT(devices);
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(env);
  *devices = ol_ort_devices(count);
  return NULL;
}

static ol_status GetNumHardwareDevices(const OrtEnv *env, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(env);
  *count = OL_COUNT(all);
  return NULL;
}

static ol_status GetHardwareDevices(const OrtEnv *env, const OrtHardwareDevice **hardware,
                                    size_t room) {
  OL_REQUIRE(env);
  OL_REQUIRE(hardware);
  if (room < OL_COUNT(all)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "there is room for %zu devices, but there are %zu",
                        room, OL_COUNT(all));
  }
  for (size_t i = 0; i < OL_COUNT(all); i++) hardware[i] = all[i]->hardware;
  return NULL;
}

static OrtHardwareDeviceType HardwareDevice_Type(const OrtHardwareDevice *hardware) {
  return hardware ? hardware->type : ORT_HARDWARE_CPU;
}

static uint32_t HardwareDevice_VendorId(const OrtHardwareDevice *hardware) {
  return hardware ? hardware->find_vendor().id : 0;
}

static const char *HardwareDevice_Vendor(const OrtHardwareDevice *hardware) {
  return hardware ? hardware->find_vendor().name : "";
}

static uint32_t HardwareDevice_DeviceId(const OrtHardwareDevice *hardware) {
  return hardware ? hardware->id : 0;
}

static const OrtKeyValuePairs *give_no_pairs(const void *device) {
  static const OrtKeyValuePairs none;
  return &none;
}

static const char *EpDevice_EpName(const OrtEpDevice *device) {
  return device ? device->provider : "";
}

static const char *EpDevice_EpVendor(const OrtEpDevice *device) {
  return "Orlop";
}

static const OrtKeyValuePairs *EpDevice_EpMetadata(const OrtEpDevice *device) {
  static const char *keys[] = {"version"}, *values[] = {ORLOP_VERSION};
  static const OrtKeyValuePairs metadata = {OL_COUNT(keys), keys, values};
  return &metadata;
}

static const OrtHardwareDevice *EpDevice_Device(const OrtEpDevice *device) {
  return device ? device->hardware : NULL;
}

/* NULL stands for the CPU's memory. */
static const OrtMemoryInfo *EpDevice_MemoryInfo(const OrtEpDevice *device,
                                                OrtDeviceMemoryType kind) {
  return NULL;
}

const ol_ort_entry ol_ort_device_slots[] = {
    OL_SLOT(GetEpDevices),
    OL_SLOT(GetNumHardwareDevices),
    OL_SLOT(GetHardwareDevices),
    OL_SLOT(HardwareDevice_Type),
    OL_SLOT(HardwareDevice_VendorId),
    OL_SLOT(HardwareDevice_Vendor),
    OL_SLOT(HardwareDevice_DeviceId),
    OL_SLOT_WITH(HardwareDevice_Metadata, give_no_pairs),
    OL_SLOT(EpDevice_EpName),
    OL_SLOT(EpDevice_EpVendor),
    OL_SLOT(EpDevice_EpMetadata),
    OL_SLOT_WITH(EpDevice_EpOptions, give_no_pairs),
    OL_SLOT(EpDevice_Device),
    OL_SLOT(EpDevice_MemoryInfo),
    {0},
};
