#include "train/batch.h"

#include "api/arguments.h"
#include "base/memory.h"

orlop_status *orlop_batch_create(orlop_batch **batch) {
  OL_REQUIRE_RESULT(batch);
  *batch = ol_alloc(1, sizeof **batch);
  return *batch ? NULL : ol_out_of_memory();
}

void orlop_batch_release(orlop_batch *batch) {
  if (batch) ol_batch_clear(batch);
  ol_free(batch);
}

orlop_status *orlop_batch_set_input(orlop_batch *batch, const char *name, orlop_tensor *tensor) {
  OL_REQUIRE(batch);
  OL_REQUIRE(name);
  OL_REQUIRE(tensor);
  return ol_batch_set_input(batch, name, tensor);
}

orlop_status *orlop_batch_set_labels(orlop_batch *batch, size_t index, orlop_tensor *tensor) {
  OL_REQUIRE(batch);
  OL_REQUIRE(tensor);
  return ol_batch_set_labels(batch, index, tensor);
}

orlop_tensor *orlop_batch_input(const orlop_batch *batch, const char *name) {
  ol_tensor **place = batch && name ? ol_batch_find(batch, name) : NULL;
  return place ? *place : NULL;
}

orlop_tensor *orlop_batch_labels(const orlop_batch *batch, size_t index) {
  return batch && index < batch->labels.count ? batch->labels.items[index] : NULL;
}
