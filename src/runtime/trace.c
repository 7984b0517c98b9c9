#include "runtime/trace.h"

#include "base/fork.h"
#include "base/json_text.h"

#define NANOSECONDS_PER_TICK 1000

/* These two go by their names in ONNX. */
static const char *type_name(orlop_dtype dtype) {
  if (dtype == ORLOP_FLOAT32) return "float";
  return dtype == ORLOP_FLOAT64 ? "double" : ol_dtype_name(dtype);
}

static void put_types(ol_sink *sink, const char *before, const ol_operand_type *types,
                      size_t count) {
  ol_json_put(sink, before);
  ol_json_put(sink, "[");
  for (size_t i = 0; i < count; i++) {
    ol_json_escaped(sink, i ? ",{\"" : "{\"", type_name(types[i].dtype));
    ol_json_put(sink, "\":[");
    for (int axis = 0; axis < types[i].rank; axis++)
      ol_json_count(sink, axis ? "," : "", (uint64_t)types[i].dims[axis]);
    ol_json_put(sink, "]}");
  }
  ol_json_put(sink, "]");
}

static void put_node_arguments(ol_sink *sink, const ol_activity *a) {
  ol_json_escaped(sink, ",\"op_name\":\"", a->op_type);
  ol_json_escaped(sink, "\",\"kernel\":\"", a->kernel);
  ol_json_escaped(sink, "\",\"provider\":\"", a->provider ? a->provider : "CPUExecutionProvider");
  ol_json_put(sink, "\"");
  put_types(sink, ",\"input_type_shape\":", a->operands, a->input_count);
  put_types(sink, ",\"output_type_shape\":", a->operands + a->input_count, a->output_count);
}

/* Leaves the event's arguments open. Both ends are rounded, and not the duration, so that events
 * still nest and sums have no bias. */
static void begin_event(ol_sink *sink, const ol_event *event, uint32_t process) {
  bool is_node = event->activity->op_type != NULL;
  uint64_t start = event->start / NANOSECONDS_PER_TICK;
  ol_json_put(sink, is_node ? "{\"cat\":\"Node\"" : "{\"cat\":\"Session\"");
  ol_json_count(sink, ",\"pid\":", process);
  ol_json_count(sink, ",\"tid\":", event->thread);
  ol_json_count(sink, ",\"dur\":", event->end / NANOSECONDS_PER_TICK - start);
  ol_json_count(sink, ",\"ts\":", start);
  ol_json_escaped(sink, ",\"ph\":\"X\",\"name\":\"", event->activity->name);
  if (is_node) ol_json_put(sink, "_kernel_time");
  ol_json_count(sink, "\",\"args\":{\"nanoseconds\":", event->end - event->start);
  if (is_node) put_node_arguments(sink, event->activity);
}

static void put_dropped(ol_sink *sink, uint64_t count, uint64_t time, uint32_t process) {
  static const ol_activity dropping = {"events_dropped"};
  begin_event(sink, &(ol_event){&dropping, time, time, process}, process);
  ol_json_count(sink, ",\"count\":", count);
  ol_json_put(sink, "}}");
}

/* Runs may add events meanwhile, and so move the array. */
static ol_event event_at(const ol_profile *profile, size_t index) {
  ol_lock_object(profile);
  ol_event event = profile->events[index];
  ol_unlock_object(profile);
  return event;
}

void ol_write_trace(const ol_profile *profile, ol_sink *sink) {
  uint32_t process = ol_process_id();
  ol_lock_object(profile);
  size_t count = profile->count;
  uint64_t dropped = profile->dropped;
  ol_unlock_object(profile);

  ol_event event = {0};
  ol_json_put(sink, "[");
  for (size_t i = 0; i < count && !sink->status; i++) {
    event = event_at(profile, i);
    ol_json_put(sink, i ? ",\n" : "\n");
    begin_event(sink, &event, process);
    ol_json_put(sink, "}}");
  }
  if (dropped) {
    ol_json_put(sink, count ? ",\n" : "\n");
    put_dropped(sink, dropped, event.end, process);
  }
  ol_json_put(sink, "\n]\n");
}
