/* Copies of a run's values, as the engine's profile shows them. */
#ifndef OL_RUNTIME_DEVICE_TRANSFERS_H
#define OL_RUNTIME_DEVICE_TRANSFERS_H

#include "runtime/engine.h"
#include "tensor/mirror.h"

/* Adds an event that began at `start`, by ol_profile_clock. */
void ol_record_transfer(const ol_engine *engine, const ol_value *value, size_t size, bool is_upload,
                        uint64_t start);

/* ol_tensor_fetch and ol_tensor_publish, for a tensor that holds `value`. */
ol_status ol_fetch_value(const ol_engine *engine, const ol_value *value, const ol_tensor *tensor);
ol_status ol_publish_value(const ol_engine *engine, const ol_value *value, const ol_tensor *tensor);

#endif
