#include "formats/safetensors.h"

#ifndef OL_WITH_JANSSON

void ol_safetensors_write(ol_sink *sink, const ol_tensor_set *set) {
  ol_sink_fail(sink, ol_safetensors_unavailable());
}

#else

#include <jansson.h>
#include <string.h>

/* The data starts at a multiple of the widest element. Wider elements come first, which aligns each
 * tensor with no padding. */
#define WIDEST_ELEMENT ((size_t)8)

static size_t element_size(const ol_tensor *tensor) {
  return ol_dtype_size(tensor->type.dtype);
}

/* Packing tells bad UTF-8 from a lack of memory, which json_string does not. */
static ol_status make_string(const char *text, const char *what, json_t **string) {
  json_error_t error;
  *string = json_pack_ex(&error, 0, "s", text);
  if (*string) return NULL;
  if (!error.text[0] || json_error_code(&error) != json_error_invalid_utf8) {
    return ol_out_of_memory();
  }
  return ol_error(ORLOP_INVALID_ARGUMENT, "its %s is not UTF-8", what);
}

/* Takes over `value`, which is NULL if memory ran out. */
static ol_status put(json_t *object, const char *name, json_t *value) {
  json_t *checked_name;
  ol_status status = make_string(name, "name", &checked_name);
  if (!status && json_object_set(object, name, value) != 0) status = ol_out_of_memory();
  json_decref(checked_name);
  json_decref(value);
  return status;
}

static ol_status describe_metadata(json_t *header, const ol_tensor_set *set) {
  if (set->metadata.count == 0) return NULL;
  OL_TRY(put(header, OL_SAFETENSORS_METADATA, json_object()));
  json_t *metadata = json_object_get(header, OL_SAFETENSORS_METADATA);
  for (size_t i = 0; i < set->metadata.count; i++) {
    ol_metadata entry = set->metadata.items[i];
    json_t *value;
    ol_status status = make_string(entry.value, "value", &value);
    if (!status) status = put(metadata, entry.key, value);
    OL_TRY(OL_ANNOTATE(status, "metadata entry '%s'", entry.key));
  }
  return NULL;
}

static ol_status check_tensor(const char *name, const ol_type *type) {
  if (strcmp(name, OL_SAFETENSORS_METADATA) == 0) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "safetensors keeps this name for its metadata");
  }
  if (!ol_safetensors_dtypes[type->dtype]) {
    return ol_error(ORLOP_UNSUPPORTED, "safetensors has no type for %s",
                    ol_dtype_name(type->dtype));
  }
  if (!ol_safetensors_fills_bytes(type)) {
    return ol_error(ORLOP_UNSUPPORTED, "%s does not fill whole bytes, as safetensors demands",
                    ol_describe(type).text);
  }
  return NULL;
}

static ol_status describe_tensor(json_t *header, const char *name, const ol_type *type,
                                 uint64_t begin) {
  uint64_t end = begin + ol_type_size(type);
  OL_TRY(put(header, name,
             json_pack("{s:s, s:[], s:[I,I]}", "dtype", ol_safetensors_dtypes[type->dtype], "shape",
                       "data_offsets", (json_int_t)begin, (json_int_t)end)));
  json_t *shape = json_object_get(json_object_get(header, name), "shape");
  for (int axis = 0; axis < type->rank; axis++) {
    if (json_array_append_new(shape, json_integer(type->dims[axis])) != 0) {
      return ol_out_of_memory();
    }
  }
  return NULL;
}

/* The bytes that all tensors with elements wider than `width` take. */
static uint64_t size_of_wider(const ol_tensor_set *set, size_t width) {
  uint64_t size = 0;
  for (size_t i = 0; i < set->tensors.count; i++) {
    const ol_tensor *tensor = set->tensors.items[i].tensor;
    if (element_size(tensor) > width) size += ol_type_size(&tensor->type);
  }
  return size;
}

static ol_status describe_tensors(json_t *header, const ol_tensor_set *set) {
  uint64_t next_offset[WIDEST_ELEMENT + 1] = {0}; /* by the size of an element */
  for (size_t width = 1; width <= WIDEST_ELEMENT; width *= 2) {
    next_offset[width] = size_of_wider(set, width);
  }
  for (size_t i = 0; i < set->tensors.count; i++) {
    ol_named_tensor entry = set->tensors.items[i];
    const ol_type *type = &entry.tensor->type;
    ol_status status = check_tensor(entry.name, type);
    if (!status) {
      uint64_t *offset = &next_offset[element_size(entry.tensor)];
      status = describe_tensor(header, entry.name, type, *offset);
      *offset += ol_type_size(type);
    }
    OL_TRY(OL_ANNOTATE(status, "tensor '%s'", entry.name));
  }
  return NULL;
}

/* Always seems to succeed, since the sink keeps the error. */
static int write_piece(const char *text, size_t size, void *sink) {
  ol_sink_write(sink, text, size);
  return 0;
}

static ol_status write_header(ol_sink *sink, const json_t *header, uint64_t data_size) {
  size_t length = json_dumpb(header, NULL, 0, JSON_COMPACT);
  if (length == 0) return ol_out_of_memory();
  uint64_t size = ol_round_up(length, WIDEST_ELEMENT);
  if (size > OL_SAFETENSORS_MAX_HEADER) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "the names and metadata take %zu bytes, and safetensors allows %d", length,
                    OL_SAFETENSORS_MAX_HEADER);
  }
  ol_sink_reserve(sink, (size_t)(sizeof size + size + data_size));
  ol_sink_write(sink, &size, sizeof size);
  if (json_dump_callback(header, write_piece, sink, JSON_COMPACT) != 0) return ol_out_of_memory();
  for (; length < size; length++) ol_sink_write(sink, " ", 1);
  return NULL;
}

static void write_data(ol_sink *sink, const ol_tensor_set *set) {
  for (size_t width = WIDEST_ELEMENT; width > 0; width /= 2) {
    for (size_t i = 0; i < set->tensors.count; i++) {
      const ol_tensor *tensor = set->tensors.items[i].tensor;
      if (element_size(tensor) != width) continue;
      ol_sink_write(sink, tensor->data, ol_type_size(&tensor->type));
    }
  }
}

void ol_safetensors_write(ol_sink *sink, const ol_tensor_set *set) {
  if (sink->status) return;
  json_t *header = json_object();
  ol_status status = header ? describe_metadata(header, set) : ol_out_of_memory();
  if (!status) status = describe_tensors(header, set);
  if (!status) status = write_header(sink, header, size_of_wider(set, 0));
  json_decref(header);
  ol_sink_fail(sink, status);
  write_data(sink, set);
}

#endif
