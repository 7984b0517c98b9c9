#include "train/batch.h"

/* Far above any loss's, so that a wild index is an error and not a huge list. */
#define MAX_LABELS 65536

static void replace(ol_tensor **place, ol_tensor *tensor) {
  ol_tensor *old = *place;
  *place = ol_tensor_retain(tensor);
  ol_tensor_release(old);
}

ol_tensor **ol_batch_find(const ol_batch *batch, const char *name) {
  const size_t *place = ol_map_get(&batch->places, name);
  return place ? &batch->inputs.items[*place] : NULL;
}

static bool add_input(ol_batch *batch, const char *name) {
  ol_arena *arena = &batch->arena;
  size_t count = batch->inputs.count;
  const char *copy = ol_arena_string(arena, name);
  size_t *place = ol_arena_copy(arena, &count, 1, sizeof count);
  bool is_added = copy && place && OL_PUSH(arena, batch->names, copy) &&
                  OL_PUSH(arena, batch->inputs, NULL) &&
                  ol_map_put(&batch->places, arena, copy, place);
  if (!is_added) batch->names.count = batch->inputs.count = count;
  return is_added;
}

ol_status ol_batch_set_input(ol_batch *batch, const char *name, ol_tensor *tensor) {
  if (!ol_batch_find(batch, name) && !add_input(batch, name)) return ol_out_of_memory();
  replace(ol_batch_find(batch, name), tensor);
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
