#include "base/console.h"
#include "commands/commands.h"
#include "models/adapters.h"
#include "models/engine.h"
#include "training/metrics.h"

static void eval(const options *given) {
  if (!given->data.count) fail_usage("eval", "eval needs --data");
  objective_check_flags(given);
  orlop_model *model = merge_adapters(open_model(given), given, given->adapters);
  orlop_session *session = open_session(model, given);
  dataset set = dataset_open(model, given, "--data", &given->data, given->labels);
  objective goal = dataset_choose_objective(&set, given, session);
  orlop_session_release(session);
  orlop_trainer *evaluator = open_evaluator(model, given, &goal);
  say_field("model", "%s\n", given->model);
  dataset_print(&set, "data", "labels");
  objective_print(&goal, given);

  metrics totals = metrics_measure(evaluator, &set, &goal, "evaluating");
  say_field("mean loss", "%#.6g\n", totals.loss);
  if (totals.cases) {
    say_field("accuracy", "%.2f%% (%zu of %zu)\n", metrics_accuracy_percent(&totals),
              totals.correct, totals.cases);
  }

  orlop_trainer_release(evaluator);
  dataset_release(&set);
  orlop_model_release(model);
}

const command eval_command = {
    .id = EVAL,
    .name = "eval",
    .summary = "Measure a model's loss and accuracy on labelled data",
    .usage = "MODEL --data FILE --labels FILE [FLAGS]",
    .details = DATA_HELP LOSS_HELP
    "\nExample:\n"
    "  orlop eval trained.onnx --data test-images.gz --labels test-labels.gz\n",
    .run = eval};
