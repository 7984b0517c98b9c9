#include "onnx/encoder.h"

#include <string.h>

#include "onnx/wire.h"

bool ol_encoder_next_pass(ol_encoder *e, ol_sink *sink) {
  if (e->out_of_memory) ol_sink_fail(sink, ol_out_of_memory());
  if (e->passes == 2 || sink->status) {
    ol_encoder_release(e);
    return false;
  }
  if (e->passes++ == 1) {
    ol_sink_reserve(sink, (size_t)OL_MIN(e->size, SIZE_MAX));
    e->sink = sink;
  }
  return true;
}

void ol_encoder_release(ol_encoder *e) {
  ol_arena_release(&e->arena);
  *e = (ol_encoder){0};
}

void ol_put_encoded(ol_encoder *e, ol_bytes fields) {
  if (e->sink) {
    ol_sink_write(e->sink, fields.data, fields.size);
  } else {
    e->size += fields.size;
  }
}

static void put_varint(ol_encoder *e, uint64_t value) {
  uint8_t bytes[10];
  size_t size = 0;
  for (; value >= 0x80; value >>= 7) bytes[size++] = (uint8_t)(value | 0x80);
  bytes[size++] = (uint8_t)value;
  ol_put_encoded(e, (ol_bytes){bytes, size});
}

static void put_tag(ol_encoder *e, uint32_t field, ol_wire_type type) {
  put_varint(e, (uint64_t)field << 3 | type);
}

void ol_put_int(ol_encoder *e, uint32_t field, int64_t value) {
  put_tag(e, field, OL_WIRE_VARINT);
  put_varint(e, (uint64_t)value);
}

void ol_put_float(ol_encoder *e, uint32_t field, float value) {
  put_tag(e, field, OL_WIRE_FIXED32);
  ol_put_encoded(e, (ol_bytes){&value, sizeof value});
}

void ol_put_double(ol_encoder *e, uint32_t field, double value) {
  put_tag(e, field, OL_WIRE_FIXED64);
  ol_put_encoded(e, (ol_bytes){&value, sizeof value});
}

void ol_put_bytes(ol_encoder *e, uint32_t field, ol_bytes bytes) {
  put_tag(e, field, OL_WIRE_BYTES);
  put_varint(e, bytes.size);
  ol_put_encoded(e, bytes);
}

void ol_put_string(ol_encoder *e, uint32_t field, const char *text) {
  ol_put_bytes(e, field, (ol_bytes){text, strlen(text)});
}

void ol_put_nonempty(ol_encoder *e, uint32_t field, const char *text) {
  if (*text) ol_put_string(e, field, text);
}

size_t ol_begin_message(ol_encoder *e, uint32_t field) {
  put_tag(e, field, OL_WIRE_BYTES);
  size_t message = e->lengths.count;
  if (e->sink) {
    put_varint(e, e->lengths.items[e->next_length++]);
  } else if (!OL_PUSH(&e->arena, e->lengths, e->size)) { /* its start, until it ends */
    e->out_of_memory = true;
  }
  return message;
}

void ol_end_message(ol_encoder *e, size_t message) {
  if (e->sink || e->out_of_memory) return;
  uint64_t *length = &e->lengths.items[message];
  *length = e->size - *length;
  put_varint(e, *length);
}
