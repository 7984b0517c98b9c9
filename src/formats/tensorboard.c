#include "formats/tensorboard.h"

#include "base/crc32.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "onnx/encoder.h"

enum { EVENT_WALL_TIME = 1, EVENT_STEP = 2, EVENT_FILE_VERSION = 3, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_SIMPLE = 2 };

static void write_checked(ol_sink *sink, const void *bytes, size_t size) {
  uint32_t crc = ol_crc32c(bytes, size);
  uint32_t masked = (crc >> 15 | crc << 17) + 0xa282ead8;
  ol_sink_write(sink, bytes, size);
  ol_sink_write(sink, &masked, sizeof masked);
}

/* Ends `event`, which is a memory sink. */
static void write_record(ol_sink *sink, ol_sink *event) {
  void *bytes;
  size_t size;
  ol_sink_fail(sink, ol_sink_finish_memory(event, &bytes, &size));
  write_checked(sink, &(uint64_t){size}, sizeof(uint64_t));
  write_checked(sink, bytes, size);
  ol_free(bytes);
}

void ol_write_first_event(double time, ol_sink *sink) {
  ol_sink event = {0};
  for (ol_encoder e = {0}; ol_encoder_next_pass(&e, &event);) {
    ol_put_double(&e, EVENT_WALL_TIME, time);
    ol_put_string(&e, EVENT_FILE_VERSION, "brain.Event:2");
  }
  write_record(sink, &event);
}

/* Readers refuse a string that is not UTF-8, so a stray byte becomes U+FFFD. */
static void put_characters(ol_encoder *e, const char *text) {
  while (*text) {
    size_t length = ol_utf8_length(text);
    ol_put_encoded(e, length ? (ol_bytes){text, length} : (ol_bytes){"\xef\xbf\xbd", 3});
    text += OL_MAX(length, 1);
  }
}

static void put_value(ol_encoder *e, const char *series, const char *name, double number) {
  size_t value = ol_begin_message(e, SUMMARY_VALUE);
  size_t tag = ol_begin_message(e, VALUE_TAG);
  put_characters(e, series);
  if (*series) put_characters(e, "/");
  put_characters(e, name);
  ol_end_message(e, tag);
  ol_put_float(e, VALUE_SIMPLE, (float)number);
  ol_end_message(e, value);
}

void ol_write_scalars_event(const ol_scalars *scalars, ol_sink *sink) {
  ol_sink event = {0};
  for (ol_encoder e = {0}; ol_encoder_next_pass(&e, &event);) {
    ol_put_double(&e, EVENT_WALL_TIME, scalars->time);
    ol_put_int(&e, EVENT_STEP, (int64_t)scalars->step);
    size_t summary = ol_begin_message(&e, EVENT_SUMMARY);
    for (size_t i = 0; i < scalars->count; i++)
      put_value(&e, scalars->series, scalars->names[i], scalars->values[i]);
    ol_end_message(&e, summary);
  }
  write_record(sink, &event);
}
