#include "formats/ort/flatbuffer_writer.h"

#include <inttypes.h>

enum { WORD_SIZE = 4, WIDEST_SCALAR = 8, BYTES_ALIGNMENT = 16 };

bool ol_flat_next_pass(ol_flat_writer *w, ol_sink *sink) {
  if (w->out_of_memory) ol_sink_fail(sink, ol_out_of_memory());
  if (w->size >= OL_FLATBUFFER_LIMIT) {
    ol_sink_fail(sink,
                 ol_error(ORLOP_UNSUPPORTED,
                          "it would take %" PRIu64 " bytes, and its format ends at 2 GB", w->size));
  }
  if (w->passes == 2 || sink->status) {
    ol_flat_writer_release(w);
    return false;
  }
  if (w->passes++ == 1) {
    ol_sink_reserve(sink, (size_t)w->size);
    w->sink = sink;
    w->size = 0;
    w->next_reference = 0;
  }
  return true;
}

void ol_flat_writer_release(ol_flat_writer *w) {
  ol_arena_release(&w->arena);
  *w = (ol_flat_writer){0};
}

static void put(ol_flat_writer *w, const void *bytes, size_t size) {
  if (w->sink) ol_sink_write(w->sink, bytes, size);
  w->size += size;
}

static void put_word(ol_flat_writer *w, uint64_t word) {
  put(w, &(uint32_t){(uint32_t)word}, WORD_SIZE);
}

static void put_half_word(ol_flat_writer *w, size_t half) {
  put(w, &(uint16_t){(uint16_t)half}, sizeof(uint16_t));
}

/* Pads until the byte that lies `ahead` is aligned. */
static void align(ol_flat_writer *w, size_t alignment, size_t ahead) {
  static const char zeros[BYTES_ALIGNMENT];
  put(w, zeros, (size_t)((alignment - (w->size + ahead) % alignment) % alignment));
}

static ol_flat_reference put_reference(ol_flat_writer *w) {
  if (!w->sink && !OL_PUSH(&w->arena, w->targets, 0)) w->out_of_memory = true;
  put_word(w, w->sink ? w->targets.items[w->next_reference] - w->size : 0);
  return w->next_reference++;
}

static void arrive(ol_flat_writer *w, ol_flat_reference from) {
  if (!w->out_of_memory) w->targets.items[from] = w->size;
}

ol_flat_reference ol_flat_put_head(ol_flat_writer *w, const char *identifier) {
  ol_flat_reference root = put_reference(w);
  put(w, identifier, WORD_SIZE);
  return root;
}

/* Moves *end, an offset within a table, past the field. Returns the field's own; 0 if absent. */
static size_t place_field(const ol_flat_field *field, size_t *end) {
  if (!field->size) return 0;
  *end = ol_round_up(*end, field->size) + field->size;
  return *end - field->size;
}

static void put_vtable(ol_flat_writer *w, const ol_flat_field *fields, size_t count) {
  size_t table_size = WORD_SIZE;
  for (size_t i = 0; i < count; i++) place_field(&fields[i], &table_size);
  put_half_word(w, (2 + count) * sizeof(uint16_t));
  put_half_word(w, table_size);
  for (size_t i = 0, end = WORD_SIZE; i < count; i++)
    put_half_word(w, place_field(&fields[i], &end));
}

void ol_flat_put_table(ol_flat_writer *w, ol_flat_reference from, ol_flat_field *fields,
                       size_t count) {
  align(w, sizeof(uint16_t), 0);
  uint64_t vtable = w->size;
  put_vtable(w, fields, count);
  align(w, WIDEST_SCALAR, 0);
  arrive(w, from);
  put_word(w, w->size - vtable);
  for (size_t i = 0; i < count; i++) {
    if (!fields[i].size) continue;
    align(w, fields[i].size, 0);
    if (fields[i].scalar) {
      put(w, fields[i].scalar, fields[i].size);
    } else {
      fields[i].reference = put_reference(w);
    }
  }
}

static void begin_vector(ol_flat_writer *w, ol_flat_reference from, size_t count,
                         size_t alignment) {
  align(w, OL_MAX(alignment, WORD_SIZE), WORD_SIZE);
  arrive(w, from);
  put_word(w, count);
}

ol_flat_reference ol_flat_put_tables(ol_flat_writer *w, ol_flat_reference from, size_t count) {
  begin_vector(w, from, count, WORD_SIZE);
  ol_flat_reference first = w->next_reference;
  for (size_t i = 0; i < count; i++) put_reference(w);
  return first;
}

void ol_flat_put_vector(ol_flat_writer *w, ol_flat_reference from, const void *items, size_t count,
                        size_t item_size) {
  begin_vector(w, from, count, item_size);
  put(w, items, count * item_size);
}

void ol_flat_put_string(ol_flat_writer *w, ol_flat_reference from, ol_bytes text) {
  ol_flat_put_vector(w, from, text.data, text.size, 1);
  put(w, "", 1);
}

void ol_flat_begin_bytes(ol_flat_writer *w, ol_flat_reference from, size_t size) {
  begin_vector(w, from, size, BYTES_ALIGNMENT);
  w->size += size;
}
