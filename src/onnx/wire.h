/* Reading protobuf's wire format in place. Sizes are 64-bit, and nothing is trusted. */
#ifndef OL_ONNX_WIRE_H
#define OL_ONNX_WIRE_H

#include "base/arena.h"
#include "base/status.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tensors are used in place, so the machine must be little-endian, as ONNX files are."
#endif

typedef enum {
  OL_WIRE_VARINT = 0,
  OL_WIRE_FIXED64 = 1,
  OL_WIRE_BYTES = 2,
  OL_WIRE_FIXED32 = 5
} ol_wire_type;

typedef enum { OL_WIRE_WHOLE, OL_WIRE_CUT_SHORT, OL_WIRE_MALFORMED } ol_wire_fault;

/* Both take from the front of `from`. */
ol_wire_fault ol_take_varint(ol_bytes *from, uint64_t *value);
ol_wire_fault ol_take_bytes(ol_bytes *from, uint64_t size, ol_bytes *taken);

/* Walks the fields of a message: for (ol_fields f = ol_fields_of(bytes); ol_next_field(&f);) */
typedef struct {
  ol_bytes rest;
  ol_wire_fault fault; /* why the walk ended */

  uint32_t number;
  ol_wire_type type;
  uint64_t value;   /* of a field that is a number */
  ol_bytes payload; /* what follows the tag and any length */
  ol_bytes whole;   /* the tag too */
} ol_fields;

static inline ol_fields ol_fields_of(ol_bytes message) {
  return (ol_fields){.rest = message};
}

/* False at the end of the message, or at a fault. */
bool ol_next_field(ol_fields *fields);

/* The same, but skips fields with other numbers. */
bool ol_next_numbered(ol_fields *fields, uint32_t number);

/* The payload of the last field with this number; empty if there is none. */
ol_bytes ol_last_payload(ol_bytes message, uint32_t number);

/* Walks a repeated number, whose items may come packed, one to a field, or both. */
typedef struct {
  ol_fields fields;
  uint32_t number;
  ol_wire_type type;
  ol_bytes run; /* what is left of the current field */
} ol_numbers;

static inline ol_numbers ol_numbers_of(ol_bytes message, uint32_t number, ol_wire_type type) {
  return (ol_numbers){.fields = ol_fields_of(message), .number = number, .type = type};
}

bool ol_next_number(ol_numbers *numbers, uint64_t *value);

/* How many are left. Fails if a packed run ends inside a number. */
ol_status ol_count_numbers(ol_numbers numbers, size_t *count);

/* The fields of one kind of message that are interpreted, as a set of numbers for each wire type.
 * A repeated number is in its own set and, since it may be packed, in `bytes`. */
typedef struct {
  const char *name;
  uint64_t varint, fixed32, fixed64, bytes;
} ol_schema;

/* Interpreted fields have numbers below this. */
#define OL_FIELD_LIMIT 21

/* A message whose own fields are well formed. Those of the messages inside it may not be. */
typedef struct {
  const ol_schema *schema;
  ol_bytes bytes;
  size_t extra_size; /* of the fields that the schema does not list */
  struct {
    size_t count;
    uint64_t value; /* these two are of the last occurrence, and zero if there is none */
    ol_bytes payload;
  } field[OL_FIELD_LIMIT];
} ol_message;

ol_status ol_message_open(ol_bytes bytes, const ol_schema *schema, ol_message *message);

/* Copies the fields that the schema does not list. */
ol_status ol_message_extra(const ol_message *message, ol_arena *arena, ol_bytes *extra);

/* Copies a name as a C string. Fails if it has a zero byte, which would cut it short. */
ol_status ol_read_name(ol_bytes bytes, ol_arena *arena, const char **name);

#endif
