#include <stdlib.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/results.h"
#include "commands/commands.h"
#include "data/classes.h"
#include "models/adapters.h"
#include "models/batching.h"
#include "models/device.h"
#include "models/open.h"
#include "training/class_weights.h"
#include "training/goals.h"
#include "training/report/report.h"
#include "training/standardize.h"
#include "training/trainer.h"

static void print_metrics(const metrics *totals, const objectives *goals) {
  say_field("mean loss", "%#.6g\n", totals->loss);
  for (size_t i = 0; i < goals->count; i++) {
    const tally *t = &totals->terms[i];
    if (t->cases > 0) {
      say_field("accuracy", "%.2f%% (%.0f of %.0f)", 100 * tally_accuracy(t), t->correct, t->cases);
    } else if (t->numbers > 0) {
      say_field("mean error", "%#.6g", tally_error(t));
    } else {
      continue;
    }
    if (goals->count > 1) say(" of '%s'", goals->terms[i].value);
    say("\n");
  }
}

static void eval(const options *given) {
  if (!given->data.count) fail_usage("eval", "eval needs --data");
  objective_check_flags(given);
  if (given->report) report_check_path(given);
  orlop_model *model = merge_adapters(open_model(given), given, given->adapters);
  preparation prepared = preparation_of(model, given);
  data_arguments arguments = {"--data", &given->data,
                              objective_takes_labels(given) ? &given->labels : NULL};
  dataset set = dataset_open(model, given, arguments, &prepared);
  if (given->report) check_named_files_kept(given, given->report, "--report");
  if (given->report) dataset_check_kept(&set, given->report, "--report");
  char *batch_note = choose_batches(&model, &set, given);
  orlop_session *session = open_session(model, given);
  objectives goals = goals_choose(&set, given, session, &prepared, NULL);
  orlop_session_release(session);
  standardize_use_scales(&set, &goals, &prepared);
  class_weights_choose(&goals, &set, given);
  orlop_trainer *evaluator = open_evaluator(model, given, &goals);
  say_field("model", "%s\n", given->model);
  dataset_print(&set, "data", "labels");
  classes_print(&prepared.classes);
  goals_print(&goals, given);
  print_device(given);
  say_lines("note", batch_note);
  free(batch_note);

  findings found = findings_for(&goals);
  metrics totals =
      metrics_measure(evaluator, &set, &goals, "evaluating", given->report ? &found : NULL);
  print_metrics(&totals, &goals);
  put_integer("samples", (int64_t)set.count);
  metrics_put(&totals, &goals);
  if (given->report) {
    report_write(&(report){given, given->model, &set, "labelled", &goals, &prepared, &totals,
                           &found, set.batch_size});
  }

  findings_release(&found);
  orlop_trainer_release(evaluator);
  goals_release(&goals);
  dataset_release(&set);
  preparation_release(&prepared);
  orlop_model_release(model);
}

const command eval_command = {
    .id = EVAL,
    .name = "eval",
    .summary = "Measure a model's loss and accuracy on labelled data",
    .usage = "MODEL --data PATH [--labels FILE] [FLAGS]",
    .details = DATA_HELP LOSS_HELP,
    .examples =
        "  orlop eval trained.onnx --data test-photos --report report.html\n"
        "  orlop eval trained.onnx --data test-images.gz --labels test-labels.gz\n",
    .run = eval};
