#include "formats/tensor_set.h"

#include <string.h>

ol_status ol_tensor_set_add(ol_tensor_set *set, const char *name, ol_tensor *tensor) {
  if (ol_tensor_set_find(set, name)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "two tensors are called '%s'", name);
  }
  ol_named_tensor entry = {ol_arena_string(&set->arena, name), tensor};
  size_t *place = ol_arena_copy(&set->arena, &set->tensors.count, 1, sizeof *place);
  if (!entry.name || !place || !OL_PUSH(&set->arena, set->tensors, entry))
    return ol_out_of_memory();
  if (!ol_map_put(&set->places_by_name, &set->arena, entry.name, place)) {
    set->tensors.count--;
    return ol_out_of_memory();
  }
  ol_tensor_retain(tensor);
  return NULL;
}

ol_status ol_tensor_set_add_view(ol_tensor_set *set, const char *name, const ol_type *type,
                                 ol_buffer *file, const void *data) {
  ol_tensor *tensor;
  OL_TRY(ol_tensor_view(type, file, data, &tensor));
  tensor->read_only = true;
  ol_status status = ol_check_booleans(tensor);
  if (!status) status = ol_tensor_set_add(set, name, tensor);
  ol_tensor_release(tensor);
  return status;
}

ol_status ol_tensor_set_add_metadata(ol_tensor_set *set, const char *key, const char *value) {
  if (ol_tensor_set_find_metadata(set, key)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "two metadata entries are called '%s'", key);
  }
  ol_metadata entry = {ol_arena_string(&set->arena, key), ol_arena_string(&set->arena, value)};
  if (!entry.key || !entry.value || !OL_PUSH(&set->arena, set->metadata, entry)) {
    return ol_out_of_memory();
  }
  if (!ol_map_put(&set->metadata_by_key, &set->arena, entry.key, (void *)entry.value)) {
    set->metadata.count--;
    return ol_out_of_memory();
  }
  return NULL;
}

void ol_tensor_set_replace(ol_tensor_set *set, const char *name, ol_tensor *tensor) {
  const size_t *place = ol_map_get(&set->places_by_name, name);
  if (!place) return;
  ol_tensor *old = set->tensors.items[*place].tensor;
  set->tensors.items[*place].tensor = ol_tensor_retain(tensor);
  ol_tensor_release(old);
}

ol_tensor *ol_tensor_set_find(const ol_tensor_set *set, const char *name) {
  const size_t *place = ol_map_get(&set->places_by_name, name);
  return place ? set->tensors.items[*place].tensor : NULL;
}

const char *ol_tensor_set_find_metadata(const ol_tensor_set *set, const char *key) {
  return ol_map_get(&set->metadata_by_key, key);
}

void ol_tensor_set_clear(ol_tensor_set *set) {
  for (size_t i = 0; i < set->tensors.count; i++) ol_tensor_release(set->tensors.items[i].tensor);
  ol_arena_release(&set->arena);
  *set = (ol_tensor_set){0};
}
