#include "timing/workload.h"

#include <stdlib.h>

#include "arguments/flags.h"
#include "base/clock.h"
#include "base/console.h"
#include "base/memory.h"
#include "base/results.h"
#include "data/random_inputs.h"
#include "models/adapters.h"
#include "models/device.h"
#include "models/open.h"
#include "training/trainer.h"

#define WARM_UP_SECONDS 0.2
#define TIMED_SECONDS 2.0

enum { FEWEST_RUNS = 5, MOST_RUNS = 100000 };

double workload_run(const workload *w) {
  const feed *in = &w->inputs, *out = &w->outputs;
  double started = now();
  if (w->trainer) {
    check(orlop_trainer_step(w->trainer, w->batch, NULL, NULL));
  } else {
    check(orlop_session_run_with(w->session, w->settings, in->names, in->tensors, in->count,
                                 out->names, out->tensors, out->count));
    feed_clear(out);
  }
  if (w->device) check(orlop_device_wait(w->device));
  return now() - started;
}

const char *workload_noun(const workload *w) {
  return w->trainer ? "step" : "run";
}

void workload_warm_up(const workload *w) {
  double first = workload_run(w);
  put_number("first_ms", first * 1e3);
  say_field("first", "%.3f ms, with planning and packing\n", first * 1e3);
  for (double spent = first; spent < WARM_UP_SECONDS;) spent += workload_run(w);
}

double *workload_time(const workload *w, size_t asked_runs, size_t *runs) {
  size_t fewest = asked_runs ? asked_runs : FEWEST_RUNS;
  size_t most = asked_runs ? asked_runs : MOST_RUNS;
  double *ms = allocate(most, sizeof *ms);
  double end = now() + TIMED_SECONDS;
  for (*runs = 0; *runs < fewest || (*runs < most && now() < end); ++*runs)
    ms[*runs] = workload_run(w) * 1e3;
  return ms;
}

static void prepare_training(workload *w, const orlop_model *model, const options *given,
                             uint64_t *state) {
  const orlop_tensor *first = w->inputs.count ? w->inputs.tensors[0] : NULL;
  if (orlop_tensor_rank(first) == 0) fail("--train needs a model whose first input is a batch");
  size_t batch_size = (size_t)orlop_tensor_dims(first)[0];
  objective goal = objective_choose(model, given, w->session, &w->inputs, batch_size, NULL);
  orlop_session_release(w->session);
  w->session = NULL;

  check(orlop_batch_create(&w->batch));
  for (size_t i = 0; i < w->inputs.count; i++) {
    check(orlop_batch_set_input(w->batch, w->inputs.names[i], w->inputs.tensors[i]));
  }
  if (goal.kind != NO_LABELS) {
    shape labels = shape_of_batch(objective_label_shape(&goal), batch_size);
    orlop_tensor *drawn = random_tensor(&labels, objective_class_count(&goal), state);
    check(orlop_batch_set_labels(w->batch, 0, drawn));
    orlop_tensor_release(drawn);
  }
  options settled = options_with_defaults(given);
  w->trainer = open_trainer(model, &settled, &(objectives){{goal}, 1});
  objective_print(&goal, given);
  free(goal.value);
  print_trainer(w->trainer, &settled);
  print_memory(w->trainer, w->batch);
  print_threads(orlop_trainer_threads(w->trainer));
}

void check_training_flags(const options *given) {
  bool follows_loss = false;
  for (const flag *f = flags; !given->train && f->name; f++) {
    follows_loss = follows_loss || is_same_text(f->name, "--loss");
    bool is_for_training = follows_loss || is_same_text(f->name, "--recompute");
    if (is_for_training && (f->commands & TIMING) && flag_is_given(f, given))
      fail_usage(given->command, "%s needs --train", f->name);
  }
}

workload workload_open(const options *given) {
  orlop_model *model = open_model(given);
  if (given->train) model = merge_adapters(model, given, given->adapters);
  workload w = {model, .session = open_session(model, given), .device = given->device};
  say_field("model", "%s\n", given->model);
  for (size_t i = 0; i < given->adapters.count; i++)
    say_field("adapter", "%s\n", given->adapters.items[i]);
  uint64_t state = given->seed;
  w.inputs = feed_from_files(model, given, /*required=*/false);
  add_random_inputs(&w.inputs, model, given, &state);
  if (given->train) {
    prepare_training(&w, model, given, &state);
  } else {
    w.settings = run_options(given);
    w.outputs = feed_of_outputs(model);
    print_threads(orlop_session_threads(w.session));
  }
  print_device(given);
  return w;
}

void workload_release(workload *w) {
  orlop_run_options_release(w->settings);
  orlop_batch_release(w->batch);
  orlop_trainer_release(w->trainer);
  feed_release(&w->outputs);
  feed_release(&w->inputs);
  orlop_session_release(w->session);
  orlop_model_release(w->model);
}
