/* Properties: what a user keeps in a trainer, so that checkpoints carry it. */
#include "formats/safetensors.h"
#include "ops/common.h"
#include "train/checkpoint/format.h"

static ol_status add_copy(ol_tensor_set *properties, const char *name, const ol_type *type,
                          const void *data) {
  ol_tensor *copy;
  OL_TRY(ol_tensor_from_data(type, data, &copy));
  copy->read_only = true;
  ol_status status = ol_tensor_set_add(properties, name, copy);
  ol_tensor_release(copy);
  return status;
}

static ol_status add_value(ol_tensor_set *properties, const char *name, const ol_tensor *value) {
  const ol_type *type = &value->type;
  if (type->dtype == ORLOP_STRING && ol_type_count(type) == 1)
    return add_copy(properties, name, &(ol_type){ORLOP_STRING}, value->data);
  if (ol_safetensors_dtypes[type->dtype] && ol_safetensors_fills_bytes(type))
    return add_copy(properties, name, type, value->data);
  return OL_BAD_INPUT(
      "the property '%s' is %s, but must be one string, or numbers that safetensors can hold", name,
      ol_describe(type).text);
}

static ol_status copy_with_change(const ol_tensor_set *old, const char *name,
                                  const ol_tensor *value, ol_tensor_set *changed) {
  for (size_t i = 0; i < old->tensors.count; i++) {
    ol_named_tensor entry = old->tensors.items[i];
    if (strcmp(entry.name, name) != 0) {
      OL_TRY(ol_tensor_set_add(changed, entry.name, entry.tensor));
    } else if (value) {
      OL_TRY(add_value(changed, name, value));
    }
  }
  return value && !ol_tensor_set_find(old, name) ? add_value(changed, name, value) : NULL;
}

ol_status ol_set_property(ol_tensor_set *properties, const char *name, const ol_tensor *value) {
  ol_tensor_set changed = {0};
  ol_status status = copy_with_change(properties, name, value, &changed);
  ol_tensor_set_clear(status ? &changed : properties);
  if (!status) *properties = changed;
  return status;
}

/* A string may hold any bytes, which the metadata may not. */
static ol_status add_text(ol_tensor_set *file, const char *name, const ol_string *text) {
  ol_tensor *bytes;
  OL_TRY(
      ol_tensor_view(&(ol_type){ORLOP_UINT8, 1, {(int64_t)text->size}}, NULL, text->data, &bytes));
  ol_status status = ol_tensor_set_add(file, name, bytes);
  ol_tensor_release(bytes);
  return status;
}

ol_status ol_add_properties(const ol_tensor_set *properties, ol_arena *arena, ol_tensor_set *file) {
  for (size_t i = 0; i < properties->tensors.count; i++) {
    ol_named_tensor entry = properties->tensors.items[i];
    bool is_text = entry.tensor->type.dtype == ORLOP_STRING;
    const char *name =
        ol_arena_concat(arena, is_text ? OL_NAME_TEXT : OL_NAME_PROPERTY, entry.name);
    if (!name) return ol_out_of_memory();
    OL_TRY(is_text ? add_text(file, name, entry.tensor->data)
                   : ol_tensor_set_add(file, name, entry.tensor));
  }
  return NULL;
}

ol_status ol_read_properties(const ol_tensor_set *file, ol_tensor_set *properties) {
  for (size_t i = 0; i < file->tensors.count; i++) {
    ol_named_tensor entry = file->tensors.items[i];
    const char *name = ol_after_prefix(entry.name, OL_NAME_PROPERTY);
    if (name) OL_TRY(add_value(properties, name, entry.tensor));
    name = ol_after_prefix(entry.name, OL_NAME_TEXT);
    ol_string text = {entry.tensor->data, ol_type_size(&entry.tensor->type)};
    if (name) OL_TRY(add_copy(properties, name, &(ol_type){ORLOP_STRING}, &text));
  }
  return NULL;
}
