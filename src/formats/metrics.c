#include "formats/metrics.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/json_text.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/system.h"

static double seconds_since_1970(void) {
  uint64_t microseconds = ol_nanoseconds_since_1970() / 1000;
  return (double)microseconds / 1e6;
}

/* Ends `record`, which is a memory sink. */
static ol_status append(ol_journal *journal, ol_sink *record) {
  void *bytes;
  size_t size;
  OL_TRY(ol_sink_finish_memory(record, &bytes, &size));
  ol_status status = ol_journal_append(journal, (ol_bytes){bytes, size});
  ol_free(bytes);
  return status;
}

static ol_status open_lines(ol_metrics *m, const char *folder) {
  const char *path = ol_arena_concat(&m->arena, folder, "/metrics.jsonl");
  if (!path) return ol_out_of_memory();
  OL_TRY(ol_journal_open(&m->lines, path));

  /* A line that a crash cut short must not swallow the next. */
  if (!ol_journal_lacks_end(&m->lines, '\n')) return NULL;
  return ol_journal_append(&m->lines, (ol_bytes){"\n", 1});
}

/* TensorBoard reads a folder's files in the order of their names. */
static ol_status open_events(ol_metrics *m, const char *folder) {
  static atomic_uint serial;
  double time = seconds_since_1970();
  char name[96];
  snprintf(name, sizeof name, "/events.out.tfevents.%" PRIu64 ".orlop.%" PRIu32 ".%06u",
           (uint64_t)time, ol_process_id(), atomic_fetch_add(&serial, 1));
  const char *path = ol_arena_concat(&m->arena, folder, name);
  if (!path) return ol_out_of_memory();
  OL_TRY(ol_journal_open(&m->events, path));
  ol_sink record = {0};
  ol_write_first_event(time, &record);
  return append(&m->events, &record);
}

ol_status ol_metrics_open(const char *folder, unsigned formats, ol_metrics **metrics) {
  ol_metrics *m = ol_alloc(1, sizeof *m);
  if (!m) return ol_out_of_memory();
  ol_status status = ol_path_make_folders(&m->arena, folder);
  if (!status && (formats & ORLOP_METRICS_JSON_LINES)) status = open_lines(m, folder);
  if (!status && (formats & ORLOP_METRICS_TENSORBOARD)) status = open_events(m, folder);
  if (status) ol_metrics_release(m);
  *metrics = status ? NULL : m;
  return status;
}

static void write_line(const ol_scalars *scalars, ol_sink *sink) {
  ol_json_escaped(sink, "{\"series\":\"", scalars->series);
  ol_json_count(sink, "\",\"step\":", scalars->step);
  ol_json_number(sink, ",\"time\":", scalars->time);
  ol_json_put(sink, ",\"values\":{");
  for (size_t i = 0; i < scalars->count; i++) {
    ol_json_escaped(sink, i ? ",\"" : "\"", scalars->names[i]);
    ol_json_number(sink, "\":", scalars->values[i]);
  }
  ol_json_put(sink, "}}\n");
}

ol_status ol_metrics_write(ol_metrics *metrics, ol_scalars scalars) {
  scalars.time = seconds_since_1970();
  if (metrics->lines.path) {
    ol_sink line = {0};
    write_line(&scalars, &line);
    OL_TRY(append(&metrics->lines, &line));
  }
  if (!metrics->events.path) return NULL;
  ol_sink record = {0};
  ol_write_scalars_event(&scalars, &record);
  return append(&metrics->events, &record);
}

void ol_metrics_release(ol_metrics *metrics) {
  if (!metrics) return;
  ol_journal_close(&metrics->lines);
  ol_journal_close(&metrics->events);
  ol_arena_release(&metrics->arena);
  ol_free(metrics);
}
