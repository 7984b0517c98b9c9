#include "commands.h"
#include "console.h"
#include "engine.h"
#include "metrics.h"
#include "progress.h"

static metrics measure(orlop_session *session, const dataset *set, const objective *goal) {
  metrics totals = {0};
  progress p = progress_start("evaluating", set->count, 0);
  while (p.done < p.total) {
    batch b = dataset_batch(set, p.done);
    orlop_tensor *predictions = feed_run(&b.inputs, session, goal->value);
    metrics_add(&totals, goal, &b, predictions);
    progress_advance(&p, b.count, metrics_loss(&totals));
    orlop_tensor_release(predictions);
    batch_release(&b);
  }
  return totals;
}

static void eval(const options *given) {
  if (!given->data.count) fail_usage("eval", "eval needs --data");
  if (!given->labels) fail_usage("eval", "eval needs --labels");
  orlop_model *model = open_model(given);
  orlop_session *session = open_session(model, given);
  dataset set = dataset_open(model, given, "--data", &given->data, given->labels);
  objective goal = dataset_choose_objective(&set, given, session);
  say_field("model", "%s\n", given->model);
  dataset_print(&set, "data", "labels");
  objective_print(&goal);

  metrics totals = measure(session, &set, &goal);
  say_field("mean loss", "%#.6g\n", metrics_loss(&totals));
  if (goal.kind != TARGETS) {
    say_field("accuracy", "%.2f%% (%zu of %zu)\n", metrics_accuracy_percent(&totals),
              totals.correct, totals.cases);
  }

  dataset_release(&set);
  orlop_session_release(session);
  orlop_model_release(model);
}

const command eval_command = {
    .id = EVAL,
    .name = "eval",
    .summary = "Measure a model's loss and accuracy on labelled data",
    .usage = "MODEL --data FILE --labels FILE [FLAGS]",
    .details = DATA_HELP
    "\nExample:\n"
    "  orlop eval trained.onnx --data test-images.gz --labels test-labels.gz\n",
    .run = eval};
