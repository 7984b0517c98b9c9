#include "runtime/trace.h"

#include <inttypes.h>
#include <string.h>

#define NANOSECONDS_PER_TICK 1000

static void put(ol_sink *sink, const char *text) {
  ol_sink_write(sink, text, strlen(text));
}

static void put_number(ol_sink *sink, const char *before, uint64_t number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, number);
  put(sink, before);
  put(sink, digits);
}

/* The length of the UTF-8 character that starts `text`; 0 if it is malformed. */
static size_t character_length(const unsigned char *text) {
  unsigned first = text[0];
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;

  /* The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF. */
  unsigned lowest = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  unsigned highest = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  if (text[1] < lowest || text[1] > highest) return 0;
  size_t length = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
  for (size_t i = 2; i < length; i++) {
    if ((text[i] & 0xc0) != 0x80) return 0;
  }
  return length;
}

/* The inside of a JSON string. A byte that is not UTF-8 becomes U+FFFD. */
static void put_escaped(ol_sink *sink, const char *before, const char *text) {
  put(sink, before);
  const unsigned char *plain = (const unsigned char *)text;
  const unsigned char *next = plain;
  while (*next) {
    size_t length = character_length(next);
    if (length && *next >= ' ' && *next != '"' && *next != '\\') {
      next += length;
      continue;
    }
    char escape[8];
    snprintf(escape, sizeof escape, "\\u%04x", length ? *next : 0xfffdU);
    ol_sink_write(sink, plain, (size_t)(next - plain));
    put(sink, escape);
    plain = ++next;
  }
  ol_sink_write(sink, plain, (size_t)(next - plain));
}

/* These two go by their names in ONNX. */
static const char *type_name(orlop_dtype dtype) {
  if (dtype == ORLOP_FLOAT32) return "float";
  return dtype == ORLOP_FLOAT64 ? "double" : ol_dtype_name(dtype);
}

static void put_types(ol_sink *sink, const char *before, const ol_operand_type *types,
                      size_t count) {
  put(sink, before);
  put(sink, "[");
  for (size_t i = 0; i < count; i++) {
    put_escaped(sink, i ? ",{\"" : "{\"", type_name(types[i].dtype));
    put(sink, "\":[");
    for (int axis = 0; axis < types[i].rank; axis++)
      put_number(sink, axis ? "," : "", (uint64_t)types[i].dims[axis]);
    put(sink, "]}");
  }
  put(sink, "]");
}

static void put_node_arguments(ol_sink *sink, const ol_activity *a) {
  put_escaped(sink, ",\"op_name\":\"", a->op_type);
  put_escaped(sink, "\",\"kernel\":\"", a->kernel);
  put(sink, "\",\"provider\":\"CPUExecutionProvider\"");
  put_types(sink, ",\"input_type_shape\":", a->operands, a->input_count);
  put_types(sink, ",\"output_type_shape\":", a->operands + a->input_count, a->output_count);
}

/* Leaves the event's arguments open. Both ends are rounded, and not the duration, so that events
 * still nest and sums have no bias. */
static void begin_event(ol_sink *sink, const ol_event *event, uint32_t process) {
  bool is_node = event->activity->op_type != NULL;
  uint64_t start = event->start / NANOSECONDS_PER_TICK;
  put(sink, is_node ? "{\"cat\":\"Node\"" : "{\"cat\":\"Session\"");
  put_number(sink, ",\"pid\":", process);
  put_number(sink, ",\"tid\":", event->thread);
  put_number(sink, ",\"dur\":", event->end / NANOSECONDS_PER_TICK - start);
  put_number(sink, ",\"ts\":", start);
  put_escaped(sink, ",\"ph\":\"X\",\"name\":\"", event->activity->name);
  if (is_node) put(sink, "_kernel_time");
  put_number(sink, "\",\"args\":{\"nanoseconds\":", event->end - event->start);
  if (is_node) put_node_arguments(sink, event->activity);
}

static void put_dropped(ol_sink *sink, const ol_profile *profile, uint32_t process) {
  static const ol_activity dropping = {"events_dropped"};
  uint64_t last = profile->count ? profile->events[profile->count - 1].end : 0;
  put(sink, profile->count ? ",\n" : "\n");
  begin_event(sink, &(ol_event){&dropping, last, last, process}, process);
  put_number(sink, ",\"count\":", profile->dropped);
  put(sink, "}}");
}

void ol_write_trace(const ol_profile *profile, ol_sink *sink) {
  ol_mutex *mutex = (ol_mutex *)&profile->mutex;
  uint32_t process = ol_process_id();
  ol_lock(mutex);
  put(sink, "[");
  for (size_t i = 0; i < profile->count && !sink->status; i++) {
    put(sink, i ? ",\n" : "\n");
    begin_event(sink, &profile->events[i], process);
    put(sink, "}}");
  }
  if (profile->dropped) put_dropped(sink, profile, process);
  put(sink, "\n]\n");
  ol_unlock(mutex);
}
