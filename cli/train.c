#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "console.h"
#include "engine.h"
#include "files.h"
#include "metrics.h"
#include "progress.h"

typedef struct {
  const options *given;
  orlop_model *model;
  dataset training;
  dataset validation; /* zero if there is none */
  objective goal;
  objective validation_goal; /* may differ in the length of a sequence, or the form of labels */
  orlop_trainer *trainer;
} job;

static void check_flags(const options *given) {
  if (!given->data.count) fail_usage("train", "train needs --data");
  if (!given->labels) fail_usage("train", "train needs --labels");
  if (!given->output) fail_usage("train", "train needs -o, the file for the trained model");
  if (!given->val_data.count != !given->val_labels) {
    fail_usage("train", "--val-data and --val-labels go together");
  }
}

static void check_not_overwritten(const array *a, const char *output) {
  if (is_same_file(a->path, output)) fail("-o would overwrite the data in '%s'", a->path);
}

static void check_data_is_kept(const dataset *set, const char *output) {
  check_not_overwritten(&set->labels, output);
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) {
    check_not_overwritten(&set->inputs[i], output);
  }
}

/* Everything that can fail for a reason known beforehand fails here. */
static job prepare(const options *given) {
  check_flags(given);
  check_writable(given->output);
  job j = {given, open_model(given)};
  orlop_session *session = open_session(j.model, given);
  j.training = dataset_open(j.model, given, "--data", &given->data, given->labels);
  j.goal = dataset_choose_objective(&j.training, given, session);
  check_data_is_kept(&j.training, given->output);

  if (given->val_labels) {
    j.validation = dataset_open(j.model, given, "--val-data", &given->val_data, given->val_labels);
    options same_loss = *given;
    same_loss.loss = objective_loss(&j.goal);
    j.validation_goal = dataset_choose_objective(&j.validation, &same_loss, session);
    check_data_is_kept(&j.validation, given->output);
  }
  orlop_session_release(session);
  j.trainer = open_trainer(j.model, given, &j.goal);
  return j;
}

static void print_choices(const job *j) {
  const options *given = j->given;
  say_field("model", "%s\n", given->model);
  dataset_print(&j->training, "data", "labels");
  if (j->validation.count) dataset_print(&j->validation, "val data", "val labels");
  objective_print(&j->goal);
  print_trainer(j->trainer, given);
  say_field("schedule", "%d epoch%s, batches of %zu%s, shuffled with seed %" PRIu64 "\n",
            given->epochs, plural((size_t)given->epochs), j->training.batch_size,
            j->training.fixed_batch ? " (fixed by the model)" : "", given->seed);
  print_threads(orlop_trainer_threads(j->trainer));
}

static metrics validate(const job *j) {
  metrics totals = {0};
  progress p = progress_start("validating", j->validation.count, 0);
  while (p.done < p.total) {
    batch b = dataset_batch(&j->validation, p.done);
    orlop_tensor *predictions;
    orlop_batch *fed = trainer_batch(&b.inputs, b.labels);
    check(orlop_trainer_evaluate(j->trainer, fed, NULL, &predictions));
    orlop_batch_release(fed);
    metrics_add(&totals, &j->validation_goal, &b, predictions);
    progress_advance(&p, b.count, metrics_loss(&totals));
    orlop_tensor_release(predictions);
    batch_release(&b);
  }
  return totals;
}

/* Returns the mean loss. */
static double train_on_all(const job *j, progress *p) {
  double loss_sum = 0;
  for (size_t step = 1; p->done < p->total; step++) {
    batch b = dataset_batch(&j->training, p->done);
    float loss;
    orlop_batch *fed = trainer_batch(&b.inputs, b.labels);
    orlop_status *status = orlop_trainer_step(j->trainer, fed, &loss, NULL);
    orlop_batch_release(fed);
    if (status) {
      fail("%s, batch %zu: %s%s", p->title, step, orlop_status_message(status),
           orlop_status_code(status) == ORLOP_NOT_FINITE ? "; try a lower --lr" : "");
    }
    loss_sum += (double)loss * (double)b.count;
    progress_advance(p, b.count, loss_sum / (double)(p->done + b.count));
    batch_release(&b);
  }
  return loss_sum / (double)p->total;
}

static void run_epoch(job *j, int epoch) {
  char title[40];
  snprintf(title, sizeof title, "epoch %d/%d", epoch, j->given->epochs);
  dataset_shuffle(&j->training, j->given->seed, epoch);
  progress p = progress_start(title, j->training.count, j->given->epochs - epoch);
  double loss = train_on_all(j, &p);
  double seconds = progress_seconds(&p);
  metrics validated = j->validation.count ? validate(j) : (metrics){0};

  say("%s  loss %#.4g", title, loss);
  if (validated.cases) say("  val loss %#.4g", metrics_loss(&validated));
  if (validated.cases && j->goal.kind != TARGETS) {
    say("  val accuracy %.2f%%", metrics_accuracy_percent(&validated));
  }
  say("  %.0f samples/s  %.1f s\n", (double)p.total / seconds, seconds);
}

static void save(const job *j) {
  orlop_model *trained;
  check(orlop_trainer_export(j->trainer, NULL, 0, &trained));
  ignore_interrupts();
  check(orlop_model_save(trained, j->given->output));
  orlop_model_release(trained);
  say("wrote %s\n", j->given->output);
}

static void train(const options *given) {
  job j = prepare(given);
  print_choices(&j);
  for (int done = 0; done < given->epochs; done++) run_epoch(&j, done + 1);
  save(&j);

  orlop_trainer_release(j.trainer);
  dataset_release(&j.validation);
  dataset_release(&j.training);
  orlop_model_release(j.model);
}

const command train_command = {
    .id = TRAIN,
    .name = "train",
    .summary = "Train a model and write it out as a plain .onnx file",
    .usage = "MODEL --data FILE --labels FILE -o FILE [FLAGS]",
    .details = DATA_HELP
    "\nExample:\n"
    "  orlop train cnn.onnx --data train-images.gz --labels train-labels.gz \\\n"
    "      --val-data test-images.gz --val-labels test-labels.gz --epochs 2 -o trained.onnx\n",
    .run = train};
