#include "onnx/read_value.h"

#include <string.h>

#include "onnx/read_tensor.h"

/* A sequence of maps of tensors, inside an optional, is as deep as Orlop's values go. */
#define DEEPEST_VALUE 4

/* SequenceProto and OptionalProto number their fields alike. */
enum {
  HOLDER_TENSORS = 3,
  HOLDER_SPARSE_TENSORS = 4,
  HOLDER_SEQUENCES = 5,
  HOLDER_MAPS = 6,
  HOLDER_OPTIONALS = 7
};

enum { MAP_KEY_TYPE = 2, MAP_INT_KEYS = 3, MAP_STRING_KEYS = 4, MAP_VALUES = 5 };

enum { HOLDER_NAME = 1, HOLDER_ITEM_KIND = 2 };

static const ol_schema holder_schema = {
    "a sequence or optional", .varint = OL_BIT(HOLDER_ITEM_KIND),
    .bytes = OL_BIT(HOLDER_NAME) | OL_BIT(HOLDER_TENSORS) | OL_BIT(HOLDER_SPARSE_TENSORS) |
             OL_BIT(HOLDER_SEQUENCES) | OL_BIT(HOLDER_MAPS) | OL_BIT(HOLDER_OPTIONALS)};

static const ol_schema map_schema = {
    "a map", .varint = OL_BIT(MAP_KEY_TYPE) | OL_BIT(MAP_INT_KEYS),
    .bytes = OL_BIT(MAP_INT_KEYS) | OL_BIT(MAP_STRING_KEYS) | OL_BIT(MAP_VALUES)};

static ol_status read_item(ol_onnx_reader *reader, uint32_t field, ol_bytes bytes, int depth,
                           ol_tensor **value);

static bool holds_item(uint32_t field) {
  return field >= HOLDER_TENSORS && field <= HOLDER_OPTIONALS;
}

static ol_status read_tensor(ol_onnx_reader *reader, bool sparse, ol_bytes bytes,
                             ol_tensor **value) {
  ol_stored_tensor stored;
  OL_TRY((sparse ? ol_read_sparse_tensor : ol_read_tensor)(reader, bytes, &stored));
  ol_status status = ol_tensor_aligned(stored.tensor, value);
  ol_tensor_release(stored.tensor);
  return status;
}

static ol_status check_item(const ol_tensor *item, const ol_tensor *first) {
  orlop_dtype dtype = item->type.dtype;
  if (!ol_dtype_in(dtype, OL_TENSOR_TYPES | OL_MAP_TYPE)) {
    return ol_error(ORLOP_UNSUPPORTED, "a sequence holds something other than tensors or maps");
  }
  if (dtype == first->type.dtype) return NULL;
  return ol_error(ORLOP_INVALID_DATA, "a sequence holds both %s and %s",
                  ol_dtype_name(first->type.dtype), ol_dtype_name(dtype));
}

static ol_status read_sequence(ol_onnx_reader *reader, ol_bytes bytes, int depth,
                               ol_tensor **sequence) {
  ol_message message;
  OL_TRY(ol_message_open(bytes, &holder_schema, &message));
  size_t count = 0;
  for (uint32_t field = HOLDER_TENSORS; holds_item(field); field++) {
    count += message.field[field].count;
  }
  ol_tensor **items = OL_NEW(&reader->scratch, ol_tensor *, count);
  if (!items) return ol_out_of_memory();
  ol_status status = NULL;
  size_t done = 0;
  for (ol_fields f = ol_fields_of(bytes); !status && ol_next_field(&f);) {
    if (!holds_item(f.number)) continue;
    status = read_item(reader, f.number, f.payload, depth + 1, &items[done]);
    if (!status) status = check_item(items[done++], items[0]);
  }
  if (!status) status = ol_tensor_from_items(ORLOP_SEQUENCE, items, done, sequence);
  ol_tensors_release(items, done);
  return status;
}

static ol_status read_optional(ol_onnx_reader *reader, ol_bytes bytes, int depth,
                               ol_tensor **value) {
  ol_message message;
  OL_TRY(ol_message_open(bytes, &holder_schema, &message));
  for (uint32_t field = HOLDER_TENSORS; holds_item(field); field++) {
    if (message.field[field].count == 0) continue;
    return read_item(reader, field, message.field[field].payload, depth + 1, value);
  }
  return ol_tensor_create(&OL_NONE_TYPE, value);
}

static ol_status make_vector(orlop_dtype dtype, size_t count, const void *data,
                             ol_tensor **vector) {
  ol_type type;
  OL_TRY(ol_type_make(dtype, &(int64_t){(int64_t)count}, 1, &type));
  return ol_tensor_from_data(&type, data, vector);
}

static ol_status read_keys(ol_arena *scratch, const ol_message *map, ol_tensor **keys) {
  size_t count = map->field[MAP_STRING_KEYS].count;
  if (map->field[MAP_KEY_TYPE].value == ORLOP_STRING) {
    ol_string *strings = OL_NEW(scratch, ol_string, count);
    if (!strings) return ol_out_of_memory();
    ol_fields f = ol_fields_of(map->bytes);
    for (size_t i = 0; ol_next_numbered(&f, MAP_STRING_KEYS); i++) strings[i] = f.payload;
    return make_vector(ORLOP_STRING, count, strings, keys);
  }
  ol_numbers numbers = ol_numbers_of(map->bytes, MAP_INT_KEYS, OL_WIRE_VARINT);
  OL_TRY(ol_count_numbers(numbers, &count));
  uint64_t *integers = OL_NEW(scratch, uint64_t, count);
  if (!integers) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) ol_next_number(&numbers, &integers[i]);
  return make_vector(ORLOP_INT64, count, integers, keys);
}

/* The file has a tensor for each key, whereas Orlop keeps one vector. */
static ol_status join_values(ol_arena *scratch, const ol_tensor *sequence, size_t key_count,
                             ol_tensor **values) {
  size_t count = ol_type_count(&sequence->type);
  if (count != key_count) {
    return ol_error(ORLOP_INVALID_DATA, "a map has %zu keys but %zu values", key_count, count);
  }
  ol_tensor *const *items = ol_tensor_items(sequence);
  orlop_dtype dtype = count ? items[0]->type.dtype : ORLOP_FLOAT32;
  size_t size = ol_dtype_size(dtype);
  ol_string *joined = OL_NEW(scratch, ol_string, count); /* room for the widest element */
  if (!joined) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) {
    if (!ol_dtype_in(dtype, OL_PLAIN_TYPES) || size > sizeof *joined ||
        ol_type_count(&items[i]->type) != 1) {
      return ol_error(ORLOP_UNSUPPORTED, "a map's values must be single numbers or strings");
    }
    memcpy((char *)joined + i * size, items[i]->data, size);
  }
  return make_vector(dtype, count, joined, values);
}

static ol_status read_map(ol_onnx_reader *reader, ol_bytes bytes, int depth, ol_tensor **map) {
  ol_message message;
  OL_TRY(ol_message_open(bytes, &map_schema, &message));
  ol_tensor *items[2] = {0}, *listed = NULL;
  ol_status status = read_keys(&reader->scratch, &message, &items[0]);
  if (!status) status = read_sequence(reader, message.field[MAP_VALUES].payload, depth, &listed);
  if (!status) {
    status = join_values(&reader->scratch, listed, ol_type_count(&items[0]->type), &items[1]);
  }
  if (!status) status = ol_tensor_from_items(ORLOP_MAP, items, 2, map);
  ol_tensors_release(items, 2);
  ol_tensor_release(listed);
  return status;
}

/* `field` is the one in which a sequence would hold this kind of message. */
static ol_status read_item(ol_onnx_reader *reader, uint32_t field, ol_bytes bytes, int depth,
                           ol_tensor **value) {
  if (depth > DEEPEST_VALUE) return ol_error(ORLOP_UNSUPPORTED, "values are nested too deeply");
  switch (field) {
    case HOLDER_SEQUENCES:
      return read_sequence(reader, bytes, depth, value);
    case HOLDER_MAPS:
      return read_map(reader, bytes, depth, value);
    case HOLDER_OPTIONALS:
      return read_optional(reader, bytes, depth, value);
    default:
      return read_tensor(reader, field == HOLDER_SPARSE_TENSORS, bytes, value);
  }
}

ol_status ol_onnx_read_value(ol_buffer *source, const char *path, orlop_proto kind,
                             ol_tensor **value) {
  static const uint32_t fields[] = {[ORLOP_TENSOR_PROTO] = HOLDER_TENSORS,
                                    [ORLOP_SEQUENCE_PROTO] = HOLDER_SEQUENCES,
                                    [ORLOP_MAP_PROTO] = HOLDER_MAPS,
                                    [ORLOP_OPTIONAL_PROTO] = HOLDER_OPTIONALS};
  if ((size_t)kind >= OL_COUNT(fields) || !fields[kind]) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "%d is not a kind of message", (int)kind);
  }
  ol_onnx_reader reader = {.source = source, .files.model_path = path};
  ol_status status =
      read_item(&reader, fields[kind], (ol_bytes){source->data, source->size}, 0, value);
  ol_data_files_release(&reader.files);
  ol_arena_release(&reader.scratch);
  return ol_recode(status, ORLOP_INVALID_MODEL, ORLOP_INVALID_DATA);
}
