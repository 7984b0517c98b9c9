/* Devices. */
#include "api/arguments.h"
#include "runtime/engine.h"

const char *orlop_device_kind(size_t index) {
  const ol_device_kind *kind = ol_device_kind_at(index);
  return kind ? kind->name : NULL;
}

orlop_status *orlop_device_count(const char *kind, size_t *count) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(kind);
  const ol_device_kind *found;
  const ol_backend *backend;
  OL_TRY(ol_parse_device_name(kind, &found, &(size_t){0}));
  return ol_load_backend(found, &backend, count);
}

orlop_status *orlop_device_open(const char *name, const orlop_device_options *options,
                                orlop_device **device) {
  OL_REQUIRE_RESULT(device);
  OL_REQUIRE(name);
  orlop_device_options whole = {0};
  if (options) OL_READ_SIZED(options, whole, allows_tf32);
  return ol_device_open(name, &whole, device);
}

void orlop_device_release(orlop_device *device) {
  ol_device_release(device);
}

const char *orlop_device_name(const orlop_device *device) {
  return device ? device->name : "";
}

const char *orlop_device_description(const orlop_device *device) {
  return device ? device->description.text : "";
}

orlop_status *orlop_device_read_usage(orlop_device *device, orlop_device_usage *usage) {
  OL_CLEAR_SIZED(usage, downloaded_bytes);
  OL_REQUIRE(device);
  orlop_device_usage whole;
  OL_TRY(ol_device_read_usage(device, &whole));
  whole.size = usage->size;
  memcpy(usage, &whole, OL_MIN(usage->size, sizeof whole));
  return NULL;
}

orlop_status *orlop_device_wait(orlop_device *device) {
  OL_REQUIRE(device);
  return ol_device_wait(device);
}

orlop_status *orlop_session_options_set_device(orlop_session_options *options,
                                               orlop_device *device) {
  OL_REQUIRE(options);
  ol_device *earlier = options->device;
  options->device = ol_device_retain(device);
  ol_device_release(earlier);
  return NULL;
}
