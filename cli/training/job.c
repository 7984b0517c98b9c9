#include "training/job.h"

#include <limits.h>
#include <stdlib.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/files.h"
#include "data/labels.h"
#include "models/adapter_metadata.h"
#include "models/batching.h"
#include "models/head.h"
#include "models/open.h"
#include "mpi/cluster.h"
#include "training/class_weights.h"
#include "training/goals.h"
#include "training/standardize.h"

static size_t head_width(const job *j) {
  const dataset *set = &j->training;
  if (set->target_count != 1) fail("--new-head needs labels for one value");
  const array *labels = &set->targets[0].labels;
  bool is_binary =
      is_same_text(j->given.loss, "bce") || is_same_text(j->given.loss, "bce_with_logits");
  if (array_sample_size(labels) > 1 || is_binary || asks_for_regression(&j->given))
    return array_sample_size(labels);
  return j->prepared.classes.count ? j->prepared.classes.count : MAX(labels_class_count(labels), 1);
}

/* The first dimension of the first input, or DYNAMIC. */
static int64_t declared_batch_size(const orlop_model *model) {
  const orlop_value_info *input = orlop_model_input(model, 0);
  return orlop_value_rank(input) > 0 ? orlop_value_dim(input, 0) : DYNAMIC;
}

static void replace_head(job *j) {
  int64_t rows = declared_batch_size(j->model);
  feed example = dataset_example(&j->training, rows > 0 ? (size_t)rows : 2);
  j->training.model = j->model =
      with_new_head(j->model, &j->given, &example, head_width(j), &j->new_head);
  feed_release(&example);
}

static void choose_batch_size(job *j) {
  options one_rank = j->given;
  int64_t fixed = declared_batch_size(j->model);
  if (fixed > 1 && one_rank.batch_size == fixed * (int64_t)cluster_size()) one_rank.batch_size = 0;
  j->batch_note = choose_batches(&j->model, &j->training, &one_rank);
  j->batch_size = j->training.batch_size * (j->training.fixed_batch ? cluster_size() : 1);
  if (j->given.batch_size && (size_t)j->given.batch_size != j->batch_size) {
    fail("the model fixes each rank's batch size, so that --batch-size is %zu in all",
         j->batch_size);
  }
}

static const string_list *labels_if_taken(const job *j, const string_list *labels) {
  return objective_takes_labels(&j->given) ? labels : NULL;
}

static void open_validation(job *j, orlop_session *session) {
  const options *given = &j->given;
  options settled = *given;
  settled.new_head = false;
  if (given->val_split > 0) {
    j->validation = dataset_hold_out(&j->training, given->val_split, given->seed);
  } else {
    data_arguments arguments = {"--val-data", &given->val_data,
                                labels_if_taken(j, &given->val_labels)};
    j->validation = dataset_open(j->model, &settled, arguments, &j->prepared);
  }
  int asked = j->training.fixed_batch ? 0 : (int)j->training.batch_size;
  dataset_choose_batch_size(&j->validation, given->val_batch_size ? given->val_batch_size : asked,
                            NULL);
  if (given->val_split > 0) return;
  j->validation_goals = goals_choose(&j->validation, &settled, session, &j->prepared, &j->goals);
}

static void note_meaning(job *j) {
  for (const objective *goal = j->goals.terms; goal < j->goals.terms + j->goals.count; goal++) {
    if (!is_same_text(goal->value, orlop_value_name(orlop_model_output(j->model, 0)))) continue;
    if (objective_has_classes(goal)) j->prepared.meaning = SCORES_OF_CLASSES;
    if (goal->kind == YES_OR_NO) j->prepared.meaning = EACH_YES_OR_NO;
    if (goal->kind != TARGETS || goal->is_probability) continue;
    j->prepared.meaning = PLAIN_NUMBERS;
    string_list_free(&j->prepared.classes);
  }
}

static void choose_goals(job *j) {
  const options *given = &j->given;
  orlop_session *session = open_session(j->model, given);
  j->goals = goals_choose(&j->training, given, session, &j->prepared, NULL);
  if (given->val_split > 0 || given->val_data.count) open_validation(j, session);
  orlop_session_release(session);

  class_weights_choose(&j->goals, &j->training, given);
  if (given->val_split > 0) {
    j->validation_goals = j->goals;
  } else {
    class_weights_copy(&j->validation_goals, &j->goals);
  }
  standardize_choose_scales(&j->training, &j->goals, &j->prepared);
  standardize_use_scales(&j->training, &j->goals, &j->prepared);
  if (j->validation.count)
    standardize_use_scales(&j->validation, &j->validation_goals, &j->prepared);
}

/* Without --epochs, --steps takes as many as it needs. */
static void settle_epochs(job *j, const options *given) {
  if (job_epoch_samples(j) == 0) {
    fail("--drop-last leaves no batch of %zu among %zu samples", j->batch_size, j->training.count);
  }
  if (given->epochs || !given->steps) return;
  uint64_t batches = (uint64_t)given->steps * (uint64_t)given->accumulate;
  j->given.epochs = (int)MIN((batches - 1) / job_epoch_batches(j) + 1, INT_MAX);
}

void job_open(job *j, const options *given) {
  *j = (job){options_with_defaults(given), open_model(given)};
  if (!j->given.threads) j->given.threads = cluster_threads();
  if (given->first_adapter) {
    j->model = with_metadata_of_adapters(j->model, (string_list){&j->given.first_adapter, 1});
  }
  j->prepared = preparation_of(j->model, given);
  data_arguments arguments = {"--data", &j->given.data, labels_if_taken(j, &j->given.labels)};
  j->training = dataset_open(j->model, &j->given, arguments, &j->prepared);
  if ((given->flip || given->crop > 0) && !dataset_has_pictures(&j->training)) {
    fail_usage(given->command, "--flip and --crop need a folder of pictures");
  }
  if (given->new_head) replace_head(j);
  choose_batch_size(j);
  choose_goals(j);
  note_meaning(j);
  j->training.model = j->model = with_preparation(j->model, &j->prepared);
  if (j->validation.count) j->validation.model = j->model;
  settle_epochs(j, given);
}

void job_release(job *j) {
  free(j->new_head);
  free(j->batch_note);
  history_release(&j->past);
  orlop_trainer_release(j->trainer);
  goals_release(&j->goals);
  if (j->given.val_split == 0) {
    goals_release(&j->validation_goals);
    dataset_release(&j->validation);
  }
  dataset_release(&j->training);
  preparation_release(&j->prepared);
  orlop_model_release(j->model);
}

size_t job_epoch_samples(const job *j) {
  return j->training.count - (j->given.drop_last ? j->training.count % j->batch_size : 0);
}

size_t job_epoch_batches(const job *j) {
  return (job_epoch_samples(j) + j->batch_size - 1) / j->batch_size;
}

bool job_keeps_best(const job *j) {
  return j->given.keep_best || j->given.patience;
}

void job_check_kept(const job *j, const char *path, const char *writer) {
  check_named_files_kept(&j->given, path, writer);
  dataset_check_kept(&j->training, path, writer);
  dataset_check_kept(&j->validation, path, writer);
}
