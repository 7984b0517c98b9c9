#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "commands/commands.h"
#include "timing/workload.h"

static int ascending(const void *left, const void *right) {
  double a = *(const double *)left;
  double b = *(const double *)right;
  return (a > b) - (a < b);
}

static double quantile(const double *sorted, size_t count, double share) {
  double place = share * (double)(count - 1);
  double below = sorted[(size_t)floor(place)];
  return below + (sorted[(size_t)ceil(place)] - below) * (place - floor(place));
}

static void measure(const workload *w, size_t asked_runs) {
  const char *noun = workload_noun(w);
  size_t runs;
  double *ms = workload_time(w, asked_runs, &runs);
  qsort(ms, runs, sizeof *ms, ascending);
  say_field("median", "%.4f ms over %zu %s%s\n", quantile(ms, runs, 0.5), runs, noun, plural(runs));
  say_field("spread", "min %.4f, 10%% %.4f, 90%% %.4f, max %.4f ms\n", ms[0],
            quantile(ms, runs, 0.1), quantile(ms, runs, 0.9), ms[runs - 1]);
  put_integer("runs", (int64_t)runs);
  put_number("median_ms", quantile(ms, runs, 0.5));
  put_number("min_ms", ms[0]);
  put_number("max_ms", ms[runs - 1]);
  free(ms);
}

static void print_usage(const orlop_memory_usage *usage) {
  say_field("holds", "%s", "");
  say_size("mapped weights ", (double)usage->mapped_weights);
  say_size(", other weights ", (double)usage->memory_weights);
  say_size(", copies ", (double)usage->copies);
  say_size(", workspaces ", (double)usage->workspaces);
  say_size(", programs ", (double)usage->programs);
  if (usage->training) say_size(", training ", (double)usage->training);
  say("\n");
}

static void bench(const options *given) {
  check_training_flags(given);
  workload w = workload_open(given);
  workload_warm_up(&w);
  measure(&w, (size_t)given->runs);
  orlop_memory_usage usage = {.size = sizeof usage};
  check(w.trainer ? orlop_trainer_memory_usage(w.trainer, &usage)
                  : orlop_session_memory_usage(w.session, &usage));
  print_usage(&usage);
  workload_release(&w);
}

const command bench_command = {.id = BENCH,
                               .name = "bench",
                               .summary = "Time a run of a model, or a training step",
                               .usage = "MODEL [FLAGS]",
                               .details = WORKLOAD_HELP,
                               .examples =
                                   "  orlop bench resnet50.onnx --shape pixel_values=1x3x224x224\n"
                                   "  orlop bench cnn.onnx --train --batch-size 64\n",
                               .run = bench};
