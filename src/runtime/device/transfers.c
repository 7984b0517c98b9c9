#include "runtime/device/transfers.h"

void ol_record_transfer(const ol_engine *engine, const ol_value *value, size_t size, bool is_upload,
                        uint64_t start) {
  if (!start || !engine->device) return;
  ol_transfer transfer = {value, size, is_upload, engine->device};
  ol_profile_record(engine->profile, ol_profile_transfer(engine->profile, &transfer), start);
}

ol_status ol_fetch_value(const ol_engine *engine, const ol_value *value, const ol_tensor *tensor) {
  const ol_mirror *mirror = ol_mirror_of(tensor);
  if (!mirror || !mirror->host_is_stale) return NULL;
  uint64_t start = ol_profile_clock(engine->profile);
  OL_TRY(ol_tensor_fetch(tensor));
  ol_record_transfer(engine, value, ol_type_size(&tensor->type), /*is_upload=*/false, start);
  return NULL;
}

ol_status ol_publish_value(const ol_engine *engine, const ol_value *value,
                           const ol_tensor *tensor) {
  const ol_mirror *mirror = ol_mirror_of(tensor);
  if (!mirror || mirror->device_is_stale) return NULL;
  uint64_t start = ol_profile_clock(engine->profile);
  OL_TRY(ol_tensor_publish(tensor));
  ol_record_transfer(engine, value, ol_type_size(&tensor->type), /*is_upload=*/true, start);
  return NULL;
}
