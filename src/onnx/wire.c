#include "onnx/wire.h"

#include <inttypes.h>
#include <string.h>

#define LARGEST_FIELD_NUMBER ((UINT32_C(1) << 29) - 1)

ol_wire_fault ol_take_bytes(ol_bytes *from, uint64_t size, ol_bytes *taken) {
  if (size > from->size) return OL_WIRE_CUT_SHORT;
  *taken = (ol_bytes){from->data, (size_t)size};
  *from = (ol_bytes){(const char *)from->data + size, from->size - (size_t)size};
  return OL_WIRE_WHOLE;
}

ol_wire_fault ol_take_varint(ol_bytes *from, uint64_t *value) {
  const uint8_t *bytes = from->data;
  *value = 0;
  for (size_t i = 0; i * 7 < 64; i++) {
    if (i == from->size) return OL_WIRE_CUT_SHORT;
    *value |= (uint64_t)(bytes[i] & 0x7f) << (i * 7);
    if (bytes[i] < 0x80) {
      *from = (ol_bytes){bytes + i + 1, from->size - i - 1};
      return OL_WIRE_WHOLE;
    }
  }
  return OL_WIRE_MALFORMED;
}

static ol_wire_fault take_number(ol_bytes *from, ol_wire_type type, uint64_t *value) {
  if (type == OL_WIRE_VARINT) return ol_take_varint(from, value);
  if (type != OL_WIRE_FIXED32 && type != OL_WIRE_FIXED64) return OL_WIRE_MALFORMED;
  ol_bytes bytes;
  ol_wire_fault fault = ol_take_bytes(from, type == OL_WIRE_FIXED32 ? 4 : 8, &bytes);
  *value = 0;
  if (!fault) memcpy(value, bytes.data, bytes.size);
  return fault;
}

static ol_wire_fault take_field(ol_fields *f) {
  uint64_t tag;
  ol_wire_fault fault = ol_take_varint(&f->rest, &tag);
  if (fault) return fault;
  if (tag >> 3 == 0 || tag >> 3 > LARGEST_FIELD_NUMBER) return OL_WIRE_MALFORMED;
  f->number = (uint32_t)(tag >> 3);
  f->type = (ol_wire_type)(tag & 7);
  if (f->type == OL_WIRE_BYTES) {
    fault = ol_take_varint(&f->rest, &f->value);
    return fault ? fault : ol_take_bytes(&f->rest, f->value, &f->payload);
  }
  f->payload = f->rest;
  fault = take_number(&f->rest, f->type, &f->value);
  f->payload.size -= f->rest.size;
  return fault;
}

bool ol_next_field(ol_fields *fields) {
  if (fields->rest.size == 0 || fields->fault) return false;
  fields->whole = fields->rest;
  fields->fault = take_field(fields);
  fields->whole.size -= fields->rest.size;
  return !fields->fault;
}

bool ol_next_numbered(ol_fields *fields, uint32_t number) {
  while (ol_next_field(fields)) {
    if (fields->number == number) return true;
  }
  return false;
}

bool ol_next_number(ol_numbers *numbers, uint64_t *value) {
  /* A field with a single number is a run of one. */
  while (numbers->run.size == 0) {
    if (!ol_next_numbered(&numbers->fields, numbers->number)) return false;
    numbers->run = numbers->fields.payload;
  }
  numbers->fields.fault = take_number(&numbers->run, numbers->type, value);
  return !numbers->fields.fault;
}

ol_status ol_count_numbers(ol_numbers numbers, size_t *count) {
  *count = 0;
  for (uint64_t value; ol_next_number(&numbers, &value);) ++*count;
  if (numbers.fields.fault) return ol_error(ORLOP_INVALID_MODEL, "a list of numbers is damaged");
  return NULL;
}

static bool is_listed(const ol_schema *schema, uint32_t number) {
  uint64_t listed = schema->varint | schema->fixed32 | schema->fixed64 | schema->bytes;
  return number < OL_FIELD_LIMIT && (listed & OL_BIT(number));
}

static uint64_t fields_of_type(const ol_schema *schema, ol_wire_type type) {
  switch (type) {
    case OL_WIRE_VARINT:
      return schema->varint;
    case OL_WIRE_FIXED32:
      return schema->fixed32;
    case OL_WIRE_FIXED64:
      return schema->fixed64;
    default:
      return schema->bytes;
  }
}

ol_status ol_message_open(ol_bytes bytes, const ol_schema *schema, ol_message *message) {
  *message = (ol_message){.schema = schema, .bytes = bytes};
  ol_fields f = ol_fields_of(bytes);
  while (ol_next_field(&f)) {
    if (!is_listed(schema, f.number)) {
      message->extra_size += f.whole.size;
      continue;
    }
    if (!(fields_of_type(schema, f.type) & OL_BIT(f.number))) {
      return ol_error(ORLOP_INVALID_MODEL, "%s is damaged: field %" PRIu32 " has the wrong type",
                      schema->name, f.number);
    }
    message->field[f.number].count++;
    message->field[f.number].value = f.value;
    message->field[f.number].payload = f.payload;
  }
  if (!f.fault) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "%s is damaged: a field %s", schema->name,
                  f.fault == OL_WIRE_CUT_SHORT ? "runs past its end" : "is malformed");
}

ol_status ol_message_extra(const ol_message *message, ol_arena *arena, ol_bytes *extra) {
  *extra = (ol_bytes){0};
  if (message->extra_size == 0) return NULL;
  char *copy = OL_NEW(arena, char, message->extra_size);
  if (!copy) return ol_out_of_memory();
  *extra = (ol_bytes){copy, message->extra_size};
  for (ol_fields f = ol_fields_of(message->bytes); ol_next_field(&f);) {
    if (is_listed(message->schema, f.number)) continue;
    memcpy(copy, f.whole.data, f.whole.size);
    copy += f.whole.size;
  }
  return NULL;
}

ol_status ol_read_name(ol_bytes bytes, ol_arena *arena, const char **name) {
  const char *copy = bytes.size ? ol_arena_substring(arena, bytes.data, bytes.size) : "";
  if (!copy) return ol_out_of_memory();
  *name = copy;
  if (strlen(copy) == bytes.size) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "the text that starts with '%s' has a zero byte", copy);
}

ol_bytes ol_last_payload(ol_bytes message, uint32_t number) {
  ol_bytes payload = {0};
  for (ol_fields f = ol_fields_of(message); ol_next_numbered(&f, number);) payload = f.payload;
  return payload;
}
