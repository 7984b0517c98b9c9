#include "train/artifacts/state.h"

#include <string.h>

#include "base/memory.h"
#include "base/path.h"
#include "ops/common.h"

#define DEFAULT_RATE 1e-3f

ol_status ol_ort_state_create(ol_ort_state **state) {
  *state = ol_alloc(1, sizeof **state);
  if (!*state) return ol_out_of_memory();
  **state = (ol_ort_state){1, .content.initial_rate = DEFAULT_RATE, .rate = DEFAULT_RATE};
  return NULL;
}

ol_ort_state *ol_ort_state_retain(ol_ort_state *state) {
  atomic_fetch_add(&state->references, 1);
  return state;
}

void ol_ort_state_release(ol_ort_state *state) {
  if (!state || atomic_fetch_sub(&state->references, 1) != 1) return;
  ol_ort_checkpoint_clear(&state->content);
  ol_store_release(&state->weights);
  ol_store_release(&state->statistics);
  for (size_t i = 0; i < OL_COUNT(state->moments); i++) ol_store_release(&state->moments[i]);
  ol_free(state);
}

/* Programs save over the file that they loaded, and not always by renaming. */
static ol_status copy_out_of_file(ol_tensor_set *set) {
  for (size_t i = 0; i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    ol_tensor *copy;
    OL_TRY(ol_tensor_from_data(&entry.tensor->type, entry.tensor->data, &copy));
    copy->read_only = true;
    ol_tensor_evict(entry.tensor);
    ol_tensor_set_replace(set, entry.name, copy);
    ol_tensor_release(copy);
  }
  return NULL;
}

/* Clients of the releases that kept a checkpoint in a folder still save to that folder. */
static const char *file_in(ol_arena *arena, const char *folder) {
  return ol_arena_concat(arena, folder, "/checkpoint");
}

static ol_status read_path(const char *path, ol_ort_checkpoint *content) {
  ol_arena scratch = {0};
  const char *inner = file_in(&scratch, path);
  ol_status status = inner ? ol_ort_checkpoint_load(ol_path_exists(inner) ? inner : path, content)
                           : ol_out_of_memory();
  ol_arena_release(&scratch);
  return status;
}

static ol_status read_bytes(ol_bytes bytes, ol_ort_checkpoint *content) {
  ol_buffer *file;
  OL_TRY(ol_buffer_borrow(bytes.data, bytes.size, NULL, NULL, &file));
  ol_status status = ol_ort_checkpoint_read(file, content);
  ol_buffer_release(file);
  return status;
}

static ol_status read_content(const char *path, ol_bytes bytes, ol_ort_checkpoint *content) {
  *content = (ol_ort_checkpoint){0};
  OL_TRY(path ? read_path(path, content) : read_bytes(bytes, content));
  if (!content->has_optimizer) content->initial_rate = DEFAULT_RATE;
  ol_tensor_set *const sets[] = {&content->trainable, &content->frozen, &content->moments[0],
                                 &content->moments[1], &content->properties};
  for (size_t i = 0; i < OL_COUNT(sets); i++) OL_TRY(copy_out_of_file(sets[i]));
  return NULL;
}

ol_status ol_ort_state_load(const char *path, ol_bytes bytes, ol_ort_state **state) {
  OL_TRY(ol_ort_state_create(state));
  ol_status status = read_content(path, bytes, &(*state)->content);
  if (status) {
    ol_ort_state_release(*state);
    *state = NULL;
  }
  return status;
}

/* It borrows all that it holds. */
static ol_ort_checkpoint to_save(const ol_ort_state *state, unsigned flags) {
  ol_ort_checkpoint saved = state->content;
  saved.has_optimizer = saved.has_optimizer && !flags;
  saved.is_nominal = saved.is_nominal || flags & ORLOP_CHECKPOINT_NOMINAL;
  if (!saved.has_optimizer || saved.is_nominal) memset(saved.moments, 0, sizeof saved.moments);
  return saved;
}

static ol_status fetch_stores(const ol_ort_state *state, const ol_ort_checkpoint *saved) {
  OL_TRY(ol_buffer_fetch(state->weights.buffer));
  OL_TRY(ol_buffer_fetch(state->statistics.buffer));
  for (size_t i = 0; saved->has_optimizer && i < OL_COUNT(state->moments); i++)
    OL_TRY(ol_buffer_fetch(state->moments[i].buffer));
  return NULL;
}

ol_status ol_ort_state_save(const ol_ort_state *state, unsigned flags, const char *path) {
  ol_ort_checkpoint saved = to_save(state, flags);
  OL_TRY(fetch_stores(state, &saved));
  ol_arena scratch = {0};
  if (ol_path_is_folder(path)) path = file_in(&scratch, path);
  ol_status status = path ? ol_ort_checkpoint_save(&saved, path) : ol_out_of_memory();
  ol_arena_release(&scratch);
  return status;
}

ol_status ol_ort_state_write(const ol_ort_state *state, unsigned flags, void **bytes,
                             size_t *size) {
  ol_ort_checkpoint saved = to_save(state, flags);
  OL_TRY(fetch_stores(state, &saved));
  saved.has_external_data = false;
  return ol_ort_checkpoint_write(&saved, bytes, size);
}

ol_tensor *ol_ort_state_find(const ol_ort_state *state, const char *name) {
  ol_tensor *tensor = ol_tensor_set_find(&state->content.trainable, name);
  return tensor ? tensor : ol_tensor_set_find(&state->content.frozen, name);
}

ol_status ol_ort_state_check_complete(const ol_ort_state *state) {
  if (!state->content.is_nominal) return NULL;
  return OL_BAD_INPUT(
      "the checkpoint is nominal, so its parameters have no elements yet; "
      "first copy a buffer with all of them, trainable and frozen, into them");
}

ol_status ol_ort_state_parameter(const ol_ort_state *state, const char *name, ol_tensor **tensor) {
  OL_TRY(ol_ort_state_check_complete(state));
  *tensor = ol_ort_state_find(state, name);
  return *tensor ? NULL : OL_BAD_INPUT("the checkpoint has no parameter '%s'", name);
}

ol_status ol_ort_state_give_type(ol_ort_state *state, const char *name, const ol_type *type) {
  const ol_type *old = &ol_ort_state_find(state, name)->type;
  if (old->dtype == type->dtype && ol_shapes_equal(old, type)) return NULL;
  ol_tensor *zeros;
  OL_TRY(ol_tensor_from_data(type, NULL, &zeros));
  zeros->read_only = true;
  ol_tensor_set_replace(&state->content.trainable, name, zeros);
  ol_tensor_set_replace(&state->content.frozen, name, zeros);
  ol_tensor_release(zeros);

  /* Those of an earlier trainer have its shapes. */
  for (size_t i = 0; i < OL_COUNT(state->moments); i++) {
    if (state->moments[i].buffer) ol_tensor_set_clear(&state->content.moments[i]);
    ol_store_release(&state->moments[i]);
  }
  return NULL;
}

static bool lie_in(const ol_store *home, const ol_tensor_set *set, const ol_value_list *values) {
  if (!home->buffer || home->count != values->count) return false;
  for (size_t i = 0; i < values->count; i++) {
    if (home->tensors[i] != ol_tensor_set_find(set, values->items[i]->name)) return false;
  }
  return true;
}

static ol_status add_all(ol_tensor_set *set, const ol_value_list *values, const ol_store *store) {
  ol_status status = NULL;
  for (size_t i = 0; !status && i < values->count; i++)
    status = ol_tensor_set_add(set, values->items[i]->name, store->tensors[i]);
  if (status) ol_tensor_set_clear(set);
  return status;
}

static void move_all(ol_tensor_set *set, const ol_value_list *values, const ol_store *store) {
  for (size_t i = 0; i < values->count; i++) {
    const char *name = values->items[i]->name;
    const ol_tensor *source = ol_tensor_set_find(set, name);
    memcpy(store->tensors[i]->data, source->data, ol_type_size(&source->type));
    ol_tensor_set_replace(set, name, store->tensors[i]);
  }
}

static ol_status check_fit(const ol_tensor_set *set, const ol_value_list *values) {
  for (size_t i = 0; set->tensors.count && i < values->count; i++) {
    const ol_value *value = values->items[i];
    const ol_tensor *tensor = ol_tensor_set_find(set, value->name);
    if (tensor && tensor->type.dtype == ORLOP_FLOAT32 &&
        ol_shapes_equal(&tensor->type, &value->type)) {
      continue;
    }
    return ol_error(ORLOP_INVALID_DATA, "what the checkpoint has for '%s' is %s, but must be %s",
                    value->name, tensor ? ol_describe(&tensor->type).text : "incomplete",
                    ol_describe(&value->type).text);
  }
  return NULL;
}

ol_status ol_ort_state_house(ol_tensor_set *set, const ol_value_list *values, bool is_in_use,
                             ol_store *home) {
  if (lie_in(home, set, values)) return NULL;
  if (home->buffer && is_in_use) {
    return OL_BAD_INPUT(
        "the checkpoint is in use by a trainer whose graph lists the parameters otherwise");
  }
  OL_TRY(check_fit(set, values));
  OL_TRY(ol_buffer_fetch(home->buffer));
  ol_store store = {0};
  OL_TRY(ol_store_init(&store, values));
  ol_status status = NULL;
  if (set->tensors.count) {
    move_all(set, values, &store);
  } else {
    status = add_all(set, values, &store);
  }
  if (!status) ol_store_swap(home, &store);
  ol_store_release(&store);
  return status;
}

ol_status ol_ort_state_view(const ol_tensor_set *set, const ol_value_list *values,
                            const ol_store *home, ol_store *view) {
  ol_tensor **tensors = ol_alloc(values->count, sizeof(ol_tensor *));
  if (!tensors) return ol_out_of_memory();
  for (size_t i = 0; i < values->count; i++)
    tensors[i] = ol_tensor_retain(ol_tensor_set_find(set, values->items[i]->name));
  *view = (ol_store){ol_buffer_retain(home->buffer), tensors, values->count};
  return NULL;
}
