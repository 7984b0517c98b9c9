#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/interrupts.h"
#include "commands/commands.h"
#include "models/engine.h"
#include "training/epochs.h"
#include "training/train_lora.h"

static void check_flags(const options *given) {
  if (!given->data.count) fail_usage("train", "train needs --data");
  objective_check_flags(given);
  if (!given->output) fail_usage("train", "train needs -o, the file for the trained model");
  if (given->labels && !given->val_data.count != !given->val_labels) {
    fail_usage("train", "--val-data and --val-labels go together");
  }
  if (given->nesterov && given->momentum == 0) fail_usage("train", "--nesterov needs --momentum");
}

static void open_data(job *j) {
  const options *given = &j->given;
  orlop_session *session = open_session(j->model, given);
  j->training = dataset_open(j->model, given, "--data", &given->data, given->labels);
  j->goal = dataset_choose_objective(&j->training, given, session);
  if (given->val_data.count) {
    j->validation =
        dataset_open(j->model, given, "--val-data", &given->val_data, given->val_labels);
    options same_loss = *given;
    same_loss.loss = j->goal.loss;
    j->validation_goal = dataset_choose_objective(&j->validation, &same_loss, session);
  }
  orlop_session_release(session);
  dataset_check_kept(&j->training, given->output, "-o");
  dataset_check_kept(&j->validation, given->output, "-o");
}

static void print_schedule(const job *j) {
  const options *given = &j->given;
  say_field("schedule", "%d epoch%s, batches of %zu%s, shuffled with seed %" PRIu64, given->epochs,
            plural((size_t)given->epochs), j->training.batch_size,
            j->training.fixed_batch ? " (fixed by the model)" : "", given->seed);
  if (given->warmup_steps) say(", warm-up to update %" PRIu64, given->warmup_steps);
  if (strcmp(given->schedule, "constant") != 0) say(", %s decay", given->schedule);
  say("\n");
}

static void print_planned_memory(const job *j) {
  const dataset *set = &j->training;
  size_t rows = set->fixed_batch || set->batch_size < set->count ? set->batch_size : set->count;
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = i % set->count;
  orlop_batch *batch;
  check(orlop_batch_create(&batch));
  dataset_gather(set, samples, rows, batch);
  print_memory(j->trainer, batch);
  orlop_batch_release(batch);
  free(samples);
}

static void print_choices(const job *j, const checkpoints *saver) {
  say_field("model", "%s\n", j->given.model);
  dataset_print(&j->training, "data", "labels");
  if (j->validation.count) dataset_print(&j->validation, "val data", "val labels");
  objective_print(&j->goal, &j->given);
  print_trainer(j->trainer, &j->given);
  print_lora(&j->given);
  print_schedule(j);
  print_planned_memory(j);
  print_threads(orlop_trainer_threads(j->trainer));
  checkpoints_print(saver, j);
  print_notes(j->trainer);
}

static void write_model(const job *j) {
  remove_abandoned_writes(j->given.output);
  check(orlop_trainer_export_file(j->trainer, NULL, 0, NULL, j->given.output));
  say("wrote %s\n", j->given.output);
}

/* Everything that can fail for a reason known beforehand fails before the first batch. */
static void train(const options *given) {
  check_flags(given);
  char *folder = adapter_folder(given);
  if (!folder) check_writable(given->output);
  job j = {options_with_defaults(given), open_model(given)};
  if (folder) j.given.output = folder;
  open_data(&j);
  checkpoints saver = checkpoints_plan(&j);
  j.trainer = open_trainer(j.model, &j.given, &j.goal);
  if (folder) check_adapter_can_be_saved(j.trainer);
  checkpoints_resume(&saver, &j, given);
  print_choices(&j, &saver);

  checkpoints_start(&saver, &j);
  defer_interrupts();
  run_epochs(&j, &saver);
  if (is_interrupted()) checkpoints_after_interrupt(&saver, &j);
  if (folder) {
    write_adapter(j.trainer, folder);
  } else {
    write_model(&j);
  }

  free(folder);
  checkpoints_release(&saver);
  orlop_trainer_release(j.trainer);
  dataset_release(&j.validation);
  dataset_release(&j.training);
  orlop_model_release(j.model);
}

const command train_command = {
    .id = TRAIN,
    .name = "train",
    .summary = "Train a model and write it out as a plain .onnx file, or as an adapter",
    .usage = "MODEL --data FILE --labels FILE -o FILE [FLAGS]",
    .details = DATA_HELP LOSS_HELP
    "\nCtrl-C saves a checkpoint, by default beside the output. With --resume, one\n"
    "command line can be run again and again until it is done.\n"
    "\nExample:\n"
    "  orlop train cnn.onnx --data train-images.gz --labels train-labels.gz \\\n"
    "      --val-data test-images.gz --val-labels test-labels.gz --epochs 2 -o trained.onnx\n",
    .run = train};
