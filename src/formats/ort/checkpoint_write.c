/* Writing version 2. Every list is sorted by name, and none that ONNX Runtime needs is left out. */
#include <stdlib.h>
#include <string.h>

#include "formats/ort/checkpoint_parts.h"
#include "formats/ort/flatbuffer_writer.h"
#include "onnx/write_tensor.h"

typedef struct {
  ol_named_tensor *items;
  size_t count;
} sorted;

typedef struct {
  const ol_ort_checkpoint *checkpoint;
  ol_arena arena;
  sorted trainable, frozen, first_moments, properties;
  ol_flat_writer flat;
  bool is_external;
  ol_sink *data; /* the data file, if there is one */
  uint64_t data_size;
} writer;

typedef enum { INSIDE, OUTSIDE, NOWHERE } elements_place;

static int compare_names(const void *a, const void *b) {
  return strcmp(((const ol_named_tensor *)a)->name, ((const ol_named_tensor *)b)->name);
}

static ol_status sort(const ol_tensor_set *set, ol_arena *arena, sorted *list) {
  size_t count = set->tensors.count;
  if (count == 0) return NULL;
  *list = (sorted){ol_arena_copy(arena, set->tensors.items, count, sizeof *list->items), count};
  if (!list->items) return ol_out_of_memory();
  qsort(list->items, count, sizeof *list->items, compare_names);
  return NULL;
}

static ol_status check_numbers(const ol_tensor_set *set) {
  for (size_t i = 0; i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    orlop_dtype dtype = entry.tensor->type.dtype;
    if (ol_dtype_valid(dtype) && dtype != ORLOP_STRING) continue;
    return ol_error(ORLOP_UNSUPPORTED, "'%s' is %s, but a checkpoint's parameters are numbers",
                    entry.name, ol_describe(&entry.tensor->type).text);
  }
  return NULL;
}

static ol_status prepare(writer *w) {
  const ol_ort_checkpoint *c = w->checkpoint;
  OL_TRY(check_numbers(&c->trainable));
  OL_TRY(check_numbers(&c->frozen));
  for (size_t i = 0; i < c->properties.tensors.count; i++) {
    ol_named_tensor entry = c->properties.tensors.items[i];
    if (ol_is_ort_property(entry.tensor)) continue;
    return ol_error(ORLOP_UNSUPPORTED,
                    "the property '%s' is %s, but must be one int64, float32 or string", entry.name,
                    ol_describe(&entry.tensor->type).text);
  }
  OL_TRY(sort(&c->trainable, &w->arena, &w->trainable));
  OL_TRY(sort(&c->frozen, &w->arena, &w->frozen));
  OL_TRY(sort(&c->moments[0], &w->arena, &w->first_moments));
  return sort(&c->properties, &w->arena, &w->properties);
}

static void put_name(writer *w, ol_flat_field field, const char *name) {
  ol_flat_put_string(&w->flat, field.reference, (ol_bytes){name, strlen(name)});
}

/* ---- Tensors ---- */

/* Returns the elements' offset in the data file. */
static int64_t put_outside(writer *w, const ol_tensor *tensor) {
  static const char zeros[OL_ALIGNMENT];
  size_t padding = (size_t)((OL_ALIGNMENT - w->data_size % OL_ALIGNMENT) % OL_ALIGNMENT);
  if (w->flat.sink) {
    ol_sink_write(w->data, zeros, padding);
    ol_write_elements(w->data, tensor);
  }
  uint64_t offset = w->data_size + padding;
  w->data_size = offset + ol_type_size(&tensor->type);
  return (int64_t)offset;
}

static void put_tensor(writer *w, ol_flat_reference from, ol_named_tensor named,
                       elements_place place) {
  const ol_type *type = &named.tensor->type;
  int32_t dtype = (int32_t)type->dtype;
  int64_t offset = place == OUTSIDE ? put_outside(w, named.tensor) : -1;
  ol_flat_field fields[STORED_OFFSET + 1] = {[STORED_NAME] = OL_FLAT_REFERENCE,
                                             [STORED_DIMS] = OL_FLAT_REFERENCE,
                                             [STORED_DTYPE] = OL_FLAT_SCALAR(dtype)};
  if (place == OUTSIDE) {
    fields[STORED_OFFSET] = OL_FLAT_SCALAR(offset);
  } else {
    fields[STORED_DATA] = OL_FLAT_REFERENCE;
  }
  ol_flat_put_table(&w->flat, from, fields, OL_COUNT(fields));
  put_name(w, fields[STORED_NAME], named.name);
  ol_flat_put_vector(&w->flat, fields[STORED_DIMS].reference, type->dims,
                     place == NOWHERE ? 0 : (size_t)type->rank, sizeof *type->dims);
  if (place == OUTSIDE) return;
  ol_flat_begin_bytes(&w->flat, fields[STORED_DATA].reference,
                      place == INSIDE ? ol_type_size(type) : 0);
  if (place == INSIDE && w->flat.sink) ol_write_elements(w->flat.sink, named.tensor);
}

static void put_parameters(writer *w, ol_flat_field field, sorted list) {
  elements_place place = w->checkpoint->is_nominal ? NOWHERE : w->is_external ? OUTSIDE : INSIDE;
  ol_flat_reference first = ol_flat_put_tables(&w->flat, field.reference, list.count);
  for (size_t i = 0; i < list.count; i++) put_tensor(w, first + i, list.items[i], place);
}

static void put_module(writer *w, ol_flat_reference from) {
  ol_flat_field fields[] = {[MODULE_TRAINABLE] = OL_FLAT_REFERENCE,
                            [MODULE_FROZEN] = OL_FLAT_REFERENCE,
                            [MODULE_IS_NOMINAL] = OL_FLAT_SCALAR(w->checkpoint->is_nominal),
                            [MODULE_HAS_EXTERNAL_DATA] = OL_FLAT_SCALAR(w->is_external)};
  ol_flat_put_table(&w->flat, from, fields, OL_COUNT(fields));
  put_parameters(w, fields[MODULE_TRAINABLE], w->trainable);
  put_parameters(w, fields[MODULE_FROZEN], w->frozen);
}

/* ---- The optimizer ---- */

/* ONNX Runtime looks for moments only in the checkpoint's own file. */
static void put_state(writer *w, ol_flat_reference from, ol_named_tensor first_moment) {
  ol_flat_field fields[] = {[STATE_PARAMETER] = OL_FLAT_REFERENCE,
                            [STATE_MOMENTS] = OL_FLAT_REFERENCE};
  ol_flat_put_table(&w->flat, from, fields, OL_COUNT(fields));
  put_name(w, fields[STATE_PARAMETER], first_moment.name);
  ol_tensor *moments[] = {first_moment.tensor,
                          ol_tensor_set_find(&w->checkpoint->moments[1], first_moment.name)};
  size_t count = moments[1] ? 2 : 1;
  ol_flat_reference first = ol_flat_put_tables(&w->flat, fields[STATE_MOMENTS].reference, count);
  for (size_t i = 0; i < count; i++)
    put_tensor(w, first + i, (ol_named_tensor){ol_ort_moment_name(i), moments[i]}, INSIDE);
}

static void put_group(writer *w, ol_flat_reference from) {
  ol_flat_field fields[] = {[GROUP_NAME] = OL_FLAT_REFERENCE,
                            [GROUP_STEP] = OL_FLAT_SCALAR(w->checkpoint->step),
                            [GROUP_RATE] = OL_FLAT_SCALAR(w->checkpoint->initial_rate),
                            [GROUP_STATES] = OL_FLAT_REFERENCE};
  ol_flat_put_table(&w->flat, from, fields, OL_COUNT(fields));
  put_name(w, fields[GROUP_NAME], OL_ORT_GROUP);
  sorted list = w->first_moments;
  ol_flat_reference first =
      ol_flat_put_tables(&w->flat, fields[GROUP_STATES].reference, list.count);
  for (size_t i = 0; i < list.count; i++) put_state(w, first + i, list.items[i]);
}

/* ---- Properties ---- */

static void put_property(writer *w, ol_flat_reference from, ol_named_tensor property) {
  const ol_tensor *value = property.tensor;
  bool is_string = value->type.dtype == ORLOP_STRING;
  ol_flat_field number = {ol_dtype_size(value->type.dtype), value->data};
  ol_flat_field fields[] = {[PROPERTY_NAME] = OL_FLAT_REFERENCE,
                            [PROPERTY_VALUE] = is_string ? OL_FLAT_REFERENCE : number};
  ol_flat_put_table(&w->flat, from, fields, OL_COUNT(fields));
  put_name(w, fields[PROPERTY_NAME], property.name);
  if (is_string)
    ol_flat_put_string(&w->flat, fields[PROPERTY_VALUE].reference, *(const ol_string *)value->data);
}

static void put_properties_of_type(writer *w, ol_flat_reference from, orlop_dtype dtype) {
  sorted all = w->properties;
  size_t count = 0;
  for (size_t i = 0; i < all.count; i++) count += all.items[i].tensor->type.dtype == dtype;
  ol_flat_reference next = ol_flat_put_tables(&w->flat, from, count);
  for (size_t i = 0; i < all.count; i++) {
    if (all.items[i].tensor->type.dtype == dtype) put_property(w, next++, all.items[i]);
  }
}

static void put_properties(writer *w, ol_flat_reference from) {
  ol_flat_field fields[BAG_FIELDS] = {OL_FLAT_REFERENCE, OL_FLAT_REFERENCE, OL_FLAT_REFERENCE};
  ol_flat_put_table(&w->flat, from, fields, BAG_FIELDS);
  for (size_t i = 0; i < BAG_FIELDS; i++)
    put_properties_of_type(w, fields[i].reference, ol_ort_property_type(i));
}

/* ---- The whole ---- */

static void put_checkpoint(writer *w) {
  const int32_t version = OL_ORT_CHECKPOINT_VERSION;
  w->data_size = 0;
  ol_flat_field fields[] = {[ROOT_VERSION] = OL_FLAT_SCALAR(version),
                            [ROOT_MODULE] = OL_FLAT_REFERENCE,
                            [ROOT_GROUPS] = OL_FLAT_REFERENCE,
                            [ROOT_PROPERTIES] = OL_FLAT_REFERENCE};
  ol_flat_reference root = ol_flat_put_head(&w->flat, OL_ORT_IDENTIFIER);
  ol_flat_put_table(&w->flat, root, fields, OL_COUNT(fields));
  put_module(w, fields[ROOT_MODULE].reference);
  size_t groups = w->checkpoint->has_optimizer ? 1 : 0;
  ol_flat_reference group = ol_flat_put_tables(&w->flat, fields[ROOT_GROUPS].reference, groups);
  if (groups) put_group(w, group);
  put_properties(w, fields[ROOT_PROPERTIES].reference);
}

static ol_status choose_layout(writer *w) {
  if (w->checkpoint->is_nominal) return NULL;
  put_checkpoint(w);
  bool ran_out = w->flat.out_of_memory;
  w->is_external = w->checkpoint->has_external_data || w->flat.size >= OL_FLATBUFFER_LIMIT;
  ol_flat_writer_release(&w->flat);
  return ran_out ? ol_out_of_memory() : NULL;
}

static ol_status save(writer *w, const char *path) {
  const char *data_path = ol_arena_concat(&w->arena, path, OL_ORT_DATA_SUFFIX);
  if (!data_path) return ol_out_of_memory();
  OL_TRY(prepare(w));
  OL_TRY(choose_layout(w));
  ol_sink file = {0};
  ol_sink data = {0};
  ol_sink_open_file(&file, path);
  if (w->is_external) ol_sink_open_file(&data, data_path);
  w->data = &data;
  while (ol_flat_next_pass(&w->flat, &file)) put_checkpoint(w);
  w->data = NULL;
  if (file.status && file.status->code == ORLOP_UNSUPPORTED)
    file.status = ol_add_context(file.status, "the optimizer's state cannot go to a data file");
  return w->is_external ? ol_sink_finish_pair(&file, &data) : ol_sink_finish_file(&file);
}

ol_status ol_ort_checkpoint_save(const ol_ort_checkpoint *checkpoint, const char *path) {
  writer w = {checkpoint};
  ol_status status = save(&w, path);
  ol_arena_release(&w.arena);
  return status;
}

ol_status ol_ort_checkpoint_write(const ol_ort_checkpoint *checkpoint, void **bytes, size_t *size) {
  writer w = {checkpoint};
  ol_sink sink = {0};
  ol_sink_fail(&sink, prepare(&w));
  while (ol_flat_next_pass(&w.flat, &sink)) put_checkpoint(&w);
  ol_arena_release(&w.arena);
  return ol_sink_finish_memory(&sink, bytes, size);
}
