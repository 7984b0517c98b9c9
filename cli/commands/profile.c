#include <stdlib.h>
#include <string.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/outputs.h"
#include "base/results.h"
#include "commands/commands.h"
#include "timing/workload.h"

/* What all timed runs spent on one kernel of one operator, or of one node. */
typedef struct {
  const char *subject, *kernel;
  const char *device; /* NULL without --device */
  double calls, seconds, operations, bytes;
} row;

typedef struct {
  row *rows;
  size_t count;
} table;

static int by_subject(const void *left, const void *right) {
  const row *a = left, *b = right;
  int order = strcmp(a->subject, b->subject);
  if (!order) order = strcmp(a->kernel, b->kernel);
  return order || !a->device ? order : strcmp(a->device, b->device);
}

static int slowest_first(const void *left, const void *right) {
  const row *a = left, *b = right;
  int order = (a->seconds < b->seconds) - (a->seconds > b->seconds);
  return order ? order : by_subject(left, right);
}

static void add_row(row *sum, const row *term) {
  sum->calls += term->calls;
  sum->seconds += term->seconds;
  sum->operations += term->operations;
  sum->bytes += term->bytes;
}

static table read_entries(const options *recording) {
  const orlop_profile *record = recording->profile;
  size_t count = orlop_profile_entry_count(record);
  table t = {allocate(count, sizeof(row))};
  for (size_t i = 0; i < count; i++) {
    orlop_profile_entry entry = {.size = sizeof entry};
    check(orlop_profile_read_entry(record, i, &entry));
    double calls = (double)entry.calls;
    if (calls == 0) continue;
    t.rows[t.count++] = (row){recording->by_node ? entry.name : entry.op_type,
                              entry.kernel,
                              recording->device ? entry.device : NULL,
                              calls,
                              entry.seconds,
                              calls * entry.operations,
                              calls * entry.bytes};
  }
  return t;
}

static void merge_equal_rows(table *t) {
  qsort(t->rows, t->count, sizeof(row), by_subject);
  size_t kept = 0;
  for (size_t i = 0; i < t->count; i++) {
    if (kept && by_subject(&t->rows[kept - 1], &t->rows[i]) == 0) {
      add_row(&t->rows[kept - 1], &t->rows[i]);
    } else {
      t->rows[kept++] = t->rows[i];
    }
  }
  t->count = kept;
}

static void print_rate(double amount, double seconds) {
  if (amount > 0 && seconds > 0) {
    say(" %8.1f", 1e-9 * amount / seconds);
  } else {
    say(" %8s", "-");
  }
}

static void print_row(const row *r, double runs, double all_seconds) {
  say("%10.4f %5.1f%% %6.4g", 1e3 * r->seconds / runs, 100 * r->seconds / all_seconds,
      r->calls / runs);
  print_rate(r->operations, r->seconds);
  print_rate(r->bytes, r->seconds);
  if (r->device) say("  %-9s", r->device);
  bool is_alike = strcmp(r->subject, r->kernel) == 0;
  say(is_alike ? "  %s\n" : "  %s (%s)\n", r->subject, r->kernel);
}

static void put_row(const row *r, double runs) {
  results_open_object(NULL);
  put_text("name", r->subject);
  put_text("kernel", r->kernel);
  put_text("device", r->device ? r->device : "cpu");
  put_number("ms", 1e3 * r->seconds / runs);
  put_number("calls", r->calls / runs);
  put_number("operations", r->operations / runs);
  put_number("bytes", r->bytes / runs);
  results_close();
}

static void print_table(const options *recording, size_t runs, double seconds) {
  table t = read_entries(recording);
  merge_equal_rows(&t);
  qsort(t.rows, t.count, sizeof(row), slowest_first);
  say("\n%10s %6s %6s %8s %8s", "ms", "share", "calls", "GFLOP/s", "GB/s");
  if (recording->device) say("  %-9s", "device");
  say("  %s (kernel)\n", recording->by_node ? "node" : "operator");
  row total = {"in all", "in all", recording->device ? "-" : NULL};
  put_number("mean_ms", 1e3 * seconds / (double)runs);
  results_open_list("rows");
  for (size_t i = 0; i < t.count; i++) {
    print_row(&t.rows[i], (double)runs, seconds);
    put_row(&t.rows[i], (double)runs);
    add_row(&total, &t.rows[i]);
  }
  results_close();
  total.seconds = seconds;
  print_row(&total, (double)runs, seconds);
  free(t.rows);
}

static void check_trace_path(const options *given) {
  if (is_same_file(given->output, given->model)) fail("-o would overwrite the model");
  check_named_files_kept(given, given->output, "-o");
  check_writable(given->output);
}

static void profile(const options *given) {
  check_training_flags(given);
  if (given->output) check_trace_path(given);
  options recording = *given;
  check(orlop_profile_create(&recording.profile));
  workload w = workload_open(&recording);
  workload_warm_up(&w);
  orlop_profile_clear(recording.profile);
  size_t runs;
  double *ms = workload_time(&w, (size_t)given->runs, &runs);
  double seconds = 0;
  for (size_t i = 0; i < runs; i++) seconds += 1e-3 * ms[i];
  free(ms);

  say_field("timed", "%zu %s%s; the table has their means\n", runs, workload_noun(&w),
            plural(runs));
  if (given->output) {
    check(orlop_profile_save(recording.profile, given->output));
    say_field("trace", "%s\n", given->output);
  }
  print_table(&recording, runs, seconds);
  workload_release(&w);
  orlop_profile_release(recording.profile);
}

const command profile_command = {
    .id = PROFILE,
    .name = "profile",
    .summary = "Show where the time of a run or a training step goes",
    .usage = "MODEL [FLAGS]",
    .details = WORKLOAD_HELP,
    .examples =
        "  orlop profile resnet50.onnx --shape pixel_values=1x3x224x224 --by-node\n"
        "  orlop profile cnn.onnx --train --batch-size 64 -o trace.json\n",
    .run = profile};
