#include "onnx/contents.h"

#include <string.h>

#include "onnx/fields.h"
#include "onnx/read_type.h"
#include "onnx/wire.h"

#define DEEPEST_TYPE 32
#define LONGEST_VARINT 10

static const ol_schema sequence_type_schema = {"a type", .bytes = OL_BIT(SEQUENCE_TYPE_ELEMENT)};
static const ol_schema map_type_schema = {"a type", .varint = OL_BIT(MAP_TYPE_KEY),
                                          .bytes = OL_BIT(MAP_TYPE_VALUE)};

static ol_bytes outer_type(const ol_value *value) {
  return ol_last_payload(value->declaration, VALUE_TYPE);
}

static ol_bytes present_type(const ol_value *value) {
  if (!value->is_optional) return outer_type(value);
  return ol_last_payload(ol_last_payload(outer_type(value), TYPE_OPTIONAL), OPTIONAL_TYPE_ELEMENT);
}

/* Gives `value` a declaration that holds only a copy of `type`, so that it reads like any other. */
static ol_status declare(ol_arena *arena, ol_bytes type, ol_value *value) {
  uint8_t *bytes = OL_NEW(arena, uint8_t, 1 + LONGEST_VARINT + type.size);
  if (!bytes) return ol_out_of_memory();
  size_t at = 0, left = type.size;
  bytes[at++] = VALUE_TYPE << 3 | OL_WIRE_BYTES;
  for (; left >= 0x80; left >>= 7) bytes[at++] = (uint8_t)(left | 0x80);
  bytes[at++] = (uint8_t)left;
  memcpy(bytes + at, type.data, type.size);
  value->declaration = (ol_bytes){bytes, at + type.size};
  return ol_read_declared_type(arena, type, value);
}

static ol_status add_part(ol_arena *arena, ol_bytes type, ol_value_list *contents) {
  ol_value *part = OL_NEW(arena, ol_value, 1);
  if (!part || !OL_PUSH(arena, *contents, part)) return ol_out_of_memory();
  *part = (ol_value){.name = "", .type.rank = OL_UNKNOWN};
  return type.size ? declare(arena, type, part) : NULL;
}

ol_status ol_read_contents(ol_arena *arena, const ol_value *value, ol_value_list *contents) {
  ol_bytes type = present_type(value);
  ol_message message;
  if (value->type.dtype == ORLOP_SEQUENCE) {
    OL_TRY(ol_message_open(ol_last_payload(type, TYPE_SEQUENCE), &sequence_type_schema, &message));
    return add_part(arena, message.field[SEQUENCE_TYPE_ELEMENT].payload, contents);
  }
  if (value->type.dtype != ORLOP_MAP) return NULL;
  OL_TRY(ol_message_open(ol_last_payload(type, TYPE_MAP), &map_type_schema, &message));
  OL_TRY(add_part(arena, (ol_bytes){0}, contents));
  int64_t key = (int64_t)message.field[MAP_TYPE_KEY].value;
  if (ol_dtype_valid(key)) contents->items[contents->count - 1]->type.dtype = (orlop_dtype)key;
  return add_part(arena, message.field[MAP_TYPE_VALUE].payload, contents);
}

ol_bytes ol_denotation(const ol_value *value) {
  return ol_last_payload(present_type(value), TYPE_DENOTATION);
}

ol_bytes ol_outer_denotation(const ol_value *value) {
  return ol_last_payload(outer_type(value), TYPE_DENOTATION);
}

ol_status ol_check_type_depth(int depth) {
  if (depth <= DEEPEST_TYPE) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "types are nested more than %d deep", DEEPEST_TYPE);
}
