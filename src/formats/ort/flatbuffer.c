#include "formats/ort/flatbuffer.h"

#include <inttypes.h>
#include <string.h>

enum { OFFSET_SIZE = 4, IDENTIFIER_SIZE = 4, VTABLE_HEAD_SIZE = 4, SLOT_SIZE = 2 };

static void note_damage(ol_flatbuffer *buffer, uint64_t position) {
  if (!buffer->is_damaged) buffer->damage = position;
  buffer->is_damaged = true;
}

/* NULL unless all of these bytes lie in the buffer. */
static const char *bytes_at(ol_flatbuffer *buffer, uint64_t position, uint64_t size) {
  if (position <= buffer->bytes.size && size <= buffer->bytes.size - position) {
    return (const char *)buffer->bytes.data + position;
  }
  note_damage(buffer, position);
  return NULL;
}

static bool read_at(ol_flatbuffer *buffer, uint64_t position, void *value, size_t size) {
  const char *bytes = bytes_at(buffer, position, size);
  if (bytes) memcpy(value, bytes, size);
  return bytes != NULL;
}

/* Where the reference at `position` points, which is always forward; 0 if it is damaged. */
static uint64_t follow(ol_flatbuffer *buffer, uint64_t position) {
  uint32_t offset = 0;
  if (read_at(buffer, position, &offset, sizeof offset) && offset) return position + offset;
  note_damage(buffer, position);
  return 0;
}

static ol_flat_table table_behind(ol_flatbuffer *buffer, uint64_t reference) {
  ol_flat_table table = {buffer, follow(buffer, reference)};
  int32_t distance = 0;
  uint16_t size = 0;
  if (!table.start || !read_at(buffer, table.start, &distance, sizeof distance)) return table;
  int64_t vtable = (int64_t)table.start - distance;
  table.vtable = (uint64_t)vtable;
  if (vtable >= 0 && read_at(buffer, table.vtable, &size, sizeof size) &&
      size >= VTABLE_HEAD_SIZE && bytes_at(buffer, table.vtable, size)) {
    table.field_count = (size_t)(size - VTABLE_HEAD_SIZE) / SLOT_SIZE;
  } else {
    note_damage(buffer, table.start);
  }
  return table;
}

/* 0 if the field is absent. */
static uint64_t position_of(ol_flat_table table, size_t field) {
  uint16_t offset = 0;
  if (field < table.field_count) {
    read_at(table.buffer, table.vtable + VTABLE_HEAD_SIZE + field * SLOT_SIZE, &offset, SLOT_SIZE);
  }
  return offset ? table.start + offset : 0;
}

bool ol_flatbuffer_is(ol_bytes bytes, const char *identifier) {
  return bytes.size >= OFFSET_SIZE + IDENTIFIER_SIZE &&
         memcmp((const char *)bytes.data + OFFSET_SIZE, identifier, IDENTIFIER_SIZE) == 0;
}

ol_flat_table ol_flatbuffer_root(ol_flatbuffer *buffer) {
  return table_behind(buffer, 0);
}

ol_flat_table ol_flat_read_table(ol_flat_table table, size_t field) {
  uint64_t reference = position_of(table, field);
  return reference ? table_behind(table.buffer, reference) : (ol_flat_table){table.buffer};
}

ol_status ol_flatbuffer_check(const ol_flatbuffer *buffer) {
  if (!buffer->is_damaged) return NULL;
  return ol_error(ORLOP_INVALID_DATA,
                  "the file of %zu bytes is damaged or cut short at byte %" PRIu64,
                  buffer->bytes.size, buffer->damage);
}

void ol_flat_read_scalar(ol_flat_table table, size_t field, void *value, size_t size) {
  uint64_t position = position_of(table, field);
  if (position) read_at(table.buffer, position, value, size);
}

ol_flat_vector ol_flat_read_vector(ol_flat_table table, size_t field, size_t item_size) {
  ol_flat_vector empty = {table.buffer, ""};
  uint64_t reference = position_of(table, field);
  uint64_t start = reference ? follow(table.buffer, reference) : 0;
  uint32_t count = 0;
  if (!start || !read_at(table.buffer, start, &count, sizeof count)) return empty;
  const char *items = bytes_at(table.buffer, start + sizeof count, (uint64_t)count * item_size);
  return items ? (ol_flat_vector){table.buffer, items, count} : empty;
}

static uint64_t start_of(ol_flat_vector vector) {
  return (uint64_t)((const char *)vector.items - (const char *)vector.buffer->bytes.data);
}

const char *ol_flat_read_string(ol_flat_table table, size_t field) {
  ol_flat_vector text = ol_flat_read_vector(table, field, 1);
  if (!position_of(table, field) || table.buffer->is_damaged) return NULL;
  const char *chars = bytes_at(table.buffer, start_of(text), (uint64_t)text.count + 1);
  if (chars && memchr(chars, 0, text.count + 1) == chars + text.count) return chars;
  note_damage(table.buffer, start_of(text));
  return NULL;
}

ol_flat_vector ol_flat_read_tables(ol_flat_table table, size_t field) {
  return ol_flat_read_vector(table, field, OFFSET_SIZE);
}

ol_flat_table ol_flat_table_at(ol_flat_vector tables, size_t index) {
  return table_behind(tables.buffer, start_of(tables) + (uint64_t)index * OFFSET_SIZE);
}
