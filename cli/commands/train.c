#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/interrupts.h"
#include "base/outputs.h"
#include "base/results.h"
#include "commands/commands.h"
#include "data/classes.h"
#include "models/device.h"
#include "mpi/cluster.h"
#include "training/class_weights.h"
#include "training/epochs.h"
#include "training/goals.h"
#include "training/lora.h"
#include "training/report/report.h"
#include "training/trainer.h"

static void check_validation_flags(const options *given) {
  if (given->val_split > 0 && given->val_data.count)
    fail_usage("train", "--val-split takes the place of --val-data");
  if (given->val_labels.count && !given->val_data.count)
    fail_usage("train", "--val-data and --val-labels go together");
  bool judges = given->keep_best || given->patience;
  if (given->val_split == 0 && !given->val_data.count &&
      (judges || given->val_steps || given->val_batch_size)) {
    fail_usage("train", "flags about validation need --val-split or --val-data");
  }
  if (given->monitor && !judges) fail_usage("train", "--monitor needs --keep-best or --patience");
  if (given->min_delta > 0 && !given->patience) fail_usage("train", "--min-delta needs --patience");
}

static void check_flags(const options *given) {
  if (!given->data.count) fail_usage("train", "train needs --data");
  objective_check_flags(given);
  if (!given->output) fail_usage("train", "train needs -o, the file for the trained model");
  check_validation_flags(given);
  if (given->nesterov && given->momentum == 0) fail_usage("train", "--nesterov needs --momentum");
  if (given->log_steps && !given->log_dir) fail_usage("train", "--log-steps needs --log-dir");
}

static void check_class_weights_count(const job *j) {
  for (size_t i = 0; j->batch_size == 1 && i < j->goals.count; i++) {
    const objective *goal = &j->goals.terms[i];
    if (goal->kind != CLASS_INDICES || !goal->class_weights) continue;
    if (array_sample_size(&j->training.targets[i].labels) > 1) continue;
    fail(
        "--class-weights weighs a batch's samples against each other, and does nothing in batches "
        "of 1");
  }
}

static void check_job(const job *j, const char *adapter_folder) {
  const options *given = &j->given;
  job_check_kept(j, given->output, "-o");
  if (given->report) job_check_kept(j, given->report, "--report");
  check_class_weights_count(j);
  bool has_accuracy = false;
  for (const objective *goal = j->goals.terms; goal < j->goals.terms + j->goals.count; goal++) {
    has_accuracy = has_accuracy || objective_has_classes(goal) || goal->kind == YES_OR_NO;
  }
  if (is_same_text(given->monitor, "accuracy") && !has_accuracy)
    fail("--monitor accuracy needs a loss with classes");
  if (adapter_folder) {
    check_adapter_can_be_saved(j->trainer);
  } else if (given->exported_values.count) {
    orlop_model *trial;
    check(orlop_trainer_export(j->trainer, given->exported_values.items,
                               given->exported_values.count, &trial));
    orlop_model_release(trial);
  }
}

static void print_schedule(const job *j) {
  const options *given = &j->given;
  say_field("schedule", "%d epoch%s, batches of %zu%s", given->epochs,
            plural((size_t)given->epochs), j->batch_size,
            j->training.fixed_batch ? " (fixed by the model)" : "");
  if (!given->no_shuffle) say(", shuffled with seed %" PRIu64, given->seed);
  if (given->steps) say(", at most %d update%s", given->steps, plural((size_t)given->steps));
  if (given->warmup_steps) say(", warm-up to update %" PRIu64, given->warmup_steps);
  if (strcmp(given->schedule, "constant") != 0) say(", %s decay", given->schedule);
  say("\n");
}

static void print_planned_memory(const job *j) {
  const dataset *set = &j->training;
  size_t rows = (MIN(j->batch_size, set->count) - 1) / cluster_size() + 1;
  orlop_batch *batch;
  check(orlop_batch_create(&batch));
  char *problem = dataset_gather_in_order(set, 0, 1, dataset_rows_for(set, rows), batch);
  if (problem) fail("%s", problem);
  print_memory(j->trainer, batch);
  orlop_batch_release(batch);
}

static void print_ranks(const job *j) {
  say_field("ranks", "%zu, which share each batch\n", cluster_size());
  if (orlop_trainer_flat_count(j->trainer, ORLOP_FLAT_STATISTICS) && !j->given.freeze_statistics) {
    size_t own = MAX(j->batch_size / cluster_size(), 1);
    say_field("note",
              "BatchNorm sees only a rank's own %zu sample%s; with few, add --freeze-statistics.\n",
              own, plural(own));
  }
  if (j->goals.count > 1 && labels_weigh_unevenly(&j->goals)) {
    say_field("note",
              "With several targets, each rank weighs its own labels, unlike one process.\n");
  }
}

static void print_choices(const job *j, const checkpoints *saver) {
  say_field("model", "%s\n", j->given.model);
  say_lines("new head", j->new_head);
  dataset_print(&j->training, "data", "labels");
  classes_print(&j->prepared.classes);
  if (j->given.val_split > 0) {
    say_field("validation", "%zu samples held out, which leaves %zu\n", j->validation.count,
              j->training.count);
  } else if (j->validation.count) {
    dataset_print(&j->validation, "val data", "val labels");
  }
  goals_print(&j->goals, &j->given);
  print_trainer(j->trainer, &j->given);
  print_lora(&j->given);
  print_schedule(j);
  print_planned_memory(j);
  if (cluster_size() > 1) print_ranks(j);
  print_device(&j->given);
  if (cluster_size() > 1) print_devices_of_ranks(&j->given);
  print_threads(orlop_trainer_threads(j->trainer));
  checkpoints_print(saver, j);
  say_lines("note", j->batch_note);
  print_notes(j->trainer);
}

static void put_checkup(const char *key, const checkup *c) {
  results_open_object(key);
  put_integer("step", (int64_t)c->step);
  put_number("epochs", c->epochs);
  put_number("loss", c->loss);
  put_number("val_loss", c->val_loss);
  put_number("val_accuracy", c->val_accuracy);
  results_close();
}

static void put_results(const job *j, const checkup *kept) {
  put_text("output", j->given.output);
  put_integer("ranks", (int64_t)cluster_size());
  put_integer("samples", (int64_t)j->training.count);
  put_integer("val_samples", (int64_t)j->validation.count);
  put_integer("steps", (int64_t)orlop_trainer_step_count(j->trainer));
  results_open_list("classes");
  for (size_t i = 0; i < j->prepared.classes.count; i++)
    put_text(NULL, j->prepared.classes.items[i]);
  results_close();
  results_open_list("history");
  for (size_t i = 0; i < j->past.checkup_count; i++) put_checkup(NULL, &j->past.checkups[i]);
  results_close();
  if (!kept) kept = history_last(&j->past);
  if (kept) put_checkup("kept", kept);
}

static const checkup *return_to_best(const job *j) {
  const checkup *best = job_keeps_best(j) ? history_best(&j->past, &j->given) : NULL;
  if (!best) return NULL;
  return_to_best_weights(j->trainer);
  say_field("best", "after %.4g epoch%s: val loss %#.4g", best->epochs,
            best->epochs == 1 ? "" : "s", best->val_loss);
  if (!isnan(best->val_accuracy)) say(", val accuracy %.2f%%", 100 * best->val_accuracy);
  say("\n");
  return best;
}

static void write_model(const job *j) {
  const string_list *outputs = &j->given.exported_values;
  remove_abandoned_writes(j->given.output);
  check(
      orlop_trainer_export_file(j->trainer, outputs->items, outputs->count, NULL, j->given.output));
  say("wrote %s\n", j->given.output);
}

static void write_report(const job *j, const checkup *kept) {
  bool has_validation = j->validation.count > 0;
  const dataset *set = has_validation ? &j->validation : &j->training;
  const objectives *goals = has_validation ? &j->validation_goals : &j->goals;
  findings found = findings_for(goals);
  metrics totals = metrics_measure(j->trainer, set, goals, "reporting", &found);
  if (is_interrupted()) exit_interrupted();
  report_write(&(report){&j->given, j->given.output, set,
                         has_validation ? "validation" : "training", goals, &j->prepared, &totals,
                         &found, j->batch_size, &j->past, kept});
  findings_release(&found);
}

static void write_results(const job *j, const char *adapter_folder) {
  const checkup *kept = return_to_best(j);
  if (adapter_folder) {
    write_adapter(j->trainer, j->model, adapter_folder);
  } else {
    write_model(j);
  }
  put_results(j, kept);
  if (j->given.report) write_report(j, kept);
}

/* Everything that can fail for a reason known beforehand fails before the first batch. */
static void train(const options *given) {
  check_flags(given);
  char *folder = is_leader() ? adapter_folder(given) : NULL;
  if (is_leader() && !folder) check_writable(given->output);
  if (is_leader() && given->report) report_check_path(given);
  job j;
  job_open(&j, given);
  if (folder) j.given.output = folder;
  checkpoints saver = checkpoints_plan(&j);
  j.trainer = open_trainer(j.model, &j.given, &j.goals);
  check_job(&j, folder);
  checkpoints_resume(&saver, &j, given);
  print_choices(&j, &saver);

  checkpoints_start(&saver, &j);
  defer_interrupts();
  run_epochs(&j, &saver);
  if (cluster_is_interrupted()) checkpoints_after_interrupt(&saver, &j);
  if (is_leader()) write_results(&j, folder);
  cluster_leave();

  free(folder);
  checkpoints_release(&saver);
  job_release(&j);
}

const command train_command = {
    .id = TRAIN,
    .name = "train",
    .summary = "Train a model and write it out as a plain .onnx file, or as an adapter",
    .usage = "MODEL --data PATH [--labels FILE] -o FILE [FLAGS]",
    .details = DATA_HELP LOSS_HELP
    "\nCtrl-C saves a checkpoint, by default beside the output. With --resume, one\n"
    "command line can be run again and again until it is done. Under mpirun, the\n"
    "ranks share each batch.\n",
    .examples =
        "  orlop train resnet18.onnx --data photos --new-head --val-split 0.1 \\\n"
        "      --report report.html -o trained.onnx\n"
        "  orlop train net.onnx --data rows.csv --label-column kind --epochs 50 -o out.onnx\n"
        "  orlop train cnn.onnx --data train-images.gz --labels train-labels.gz \\\n"
        "      --val-data test-images.gz --val-labels test-labels.gz --epochs 2 -o trained.onnx\n"
        "  mpirun -n 4 orlop train cnn.onnx --data set.npz --resume run.ckpt -o trained.onnx\n",
    .run = train,
    .has_ranks = true};
