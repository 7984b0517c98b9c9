#include "train/batch.h"

#include <string.h>

/* Far above any loss's, so that a wild index is an error and not a huge list. */
#define MAX_LABELS 65536

static void replace(ol_tensor **place, ol_tensor *tensor) {
  ol_tensor *old = *place;
  *place = ol_tensor_retain(tensor);
  ol_tensor_release(old);
}

ol_tensor **ol_batch_find(const ol_batch *batch, const char *name) {
  for (size_t i = 0; i < batch->inputs.count; i++) {
    if (strcmp(batch->names.items[i], name) == 0) return &batch->inputs.items[i];
  }
  return NULL;
}

ol_status ol_batch_set_input(ol_batch *batch, const char *name, ol_tensor *tensor) {
  ol_tensor **place = ol_batch_find(batch, name);
  if (!place) {
    const char *copy = ol_arena_string(&batch->arena, name);
    if (!copy || !OL_PUSH(&batch->arena, batch->names, copy)) return ol_out_of_memory();
    if (!OL_PUSH(&batch->arena, batch->inputs, NULL)) {
      batch->names.count--;
      return ol_out_of_memory();
    }
    place = &batch->inputs.items[batch->inputs.count - 1];
  }
  replace(place, tensor);
  return NULL;
}

ol_status ol_batch_set_labels(ol_batch *batch, size_t index, ol_tensor *tensor) {
  if (index >= MAX_LABELS)
    return ol_error(ORLOP_INVALID_ARGUMENT, "no loss has labels of index %zu", index);
  while (batch->labels.count <= index) {
    if (!OL_PUSH(&batch->arena, batch->labels, NULL)) return ol_out_of_memory();
  }
  replace(&batch->labels.items[index], tensor);
  return NULL;
}

void ol_batch_clear(ol_batch *batch) {
  ol_tensors_release(batch->inputs.items, batch->inputs.count);
  ol_tensors_release(batch->labels.items, batch->labels.count);
  ol_arena_release(&batch->arena);
  *batch = (ol_batch){0};
}
