#include "data/dataset.h"

#include <stdlib.h>

#include "base/console.h"
#include "base/files.h"
#include "base/random.h"

#define DEFAULT_BATCH_SIZE 64
#define FINGERPRINTED_SAMPLES 64
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static size_t count_samples(const array *a) {
  if (a->stored.rank == 0 || orlop_tensor_count(a->tensor) == 0) {
    fail("'%s' holds no samples: it is %s", a->path, describe(a->stored).text);
  }
  return (size_t)a->stored.dims[0];
}

static void choose_batch_size(dataset *set, const options *given) {
  set->batch_size = given->batch_size ? (size_t)given->batch_size : DEFAULT_BATCH_SIZE;
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) {
    const orlop_value_info *input = orlop_model_input(set->model, i);
    shape wanted = shape_of_value(input);
    if (wanted.rank == 0) {
      fail("the model's input '%s' is a scalar, so it cannot take samples",
           orlop_value_name(input));
    }
    if (wanted.rank == DYNAMIC || wanted.dims[0] <= 0) continue;
    if (given->batch_size && given->batch_size != wanted.dims[0]) {
      fail(
          "the model's input '%s' is %s, which fixes the batch size; leave out --batch-size, or "
          "export the model with a dynamic first dimension",
          orlop_value_name(input), describe_value(input).text);
    }
    set->batch_size = (size_t)wanted.dims[0];
    set->fixed_batch = true;
  }
}

static array load_samples(const char *path, const orlop_value_info *input, bool scale_pixels) {
  array a = array_load(path);
  count_samples(&a);
  shape wanted = shape_of_sample(shape_of_value(input));
  if (!array_fit_samples(&a, &wanted)) array_fail_to_fit(&a, input);
  array_check_finite(&a);
  array_convert_to(&a, wanted.dtype, scale_pixels);
  return a;
}

static void check_count(const dataset *set, const array *a) {
  size_t count = count_samples(a);
  if (count == set->count) return;
  bool has_labels = set->labels.tensor != NULL;
  fail("'%s' has %zu sample%s, but '%s' has %s%zu", a->path, count, plural(count),
       has_labels ? set->labels.path : set->inputs[0].path, has_labels ? "labels for " : "",
       set->count);
}

dataset dataset_open(const orlop_model *model, const options *given, const char *flag,
                     const string_list *data, const char *labels) {
  dataset set = {.model = model};
  const char **paths = assign_to_inputs(model, data, flag, true);
  choose_batch_size(&set, given);
  if (labels) {
    set.labels = array_load(labels);
    set.count = count_samples(&set.labels);
  }

  set.inputs = allocate(orlop_model_input_count(model), sizeof *set.inputs);
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    array *a = &set.inputs[i];
    *a = load_samples(paths[i], orlop_model_input(model, i), !given->no_scale);
    if (!set.count) set.count = count_samples(a);
    check_count(&set, a);
    if (labels && a->scaled && is_same_file(paths[i], labels)) set.labels_are_pixels = true;
  }
  free((void *)paths);
  return set;
}

void dataset_release(dataset *set) {
  if (!set->model) return;
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) array_release(&set->inputs[i]);
  array_release(&set->labels);
  free(set->inputs);
}

/* The set's files in turn, the labels last, and then NULL. */
static const array *array_at(const dataset *set, size_t index) {
  size_t inputs = set->model ? orlop_model_input_count(set->model) : 0;
  if (index < inputs) return &set->inputs[index];
  return index == inputs && set->labels.tensor ? &set->labels : NULL;
}

void dataset_check_kept(const dataset *set, const char *path, const char *writer) {
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    if (is_same_file(a->path, path)) fail("%s would overwrite the data in '%s'", writer, a->path);
  }
}

objective dataset_choose_objective(dataset *set, const options *given, orlop_session *session) {
  size_t rows = set->fixed_batch ? set->batch_size : 2; /* a model may squeeze a batch of one */
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = i % set->count;
  feed example = feed_create(set->model);
  for (size_t i = 0; i < example.count; i++) {
    example.tensors[i] = array_gather(&set->inputs[i], samples, rows);
  }
  free(samples);

  objective goal = objective_choose(set->model, given, session, &example, rows, &set->labels);
  feed_release(&example);
  if (goal.kind != NO_LABELS) objective_fit_labels(&goal, &set->labels, set->labels_are_pixels);
  return goal;
}

void dataset_gather(const dataset *set, const size_t *samples, size_t count, orlop_batch *batch) {
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    orlop_tensor *rows = array_gather(a, samples, count);
    if (a == &set->labels) {
      check(orlop_batch_set_labels(batch, 0, rows));
    } else {
      check(orlop_batch_set_input(batch, orlop_value_name(orlop_model_input(set->model, i)), rows));
    }
    orlop_tensor_release(rows);
  }
}

/* One that is not among the `count` that are `taken`, unless those are all that there are. */
static size_t draw_another(const dataset *set, const size_t *taken, size_t count, uint64_t *state) {
  if (count >= set->count) return taken[count - set->count];
  for (;;) {
    size_t drawn = random_below(state, set->count);
    size_t i = 0;
    while (i < count && taken[i] != drawn) i++;
    if (i == count) return drawn;
  }
}

void dataset_gather_for_training(const dataset *set, const uint64_t *samples, size_t count,
                                 orlop_batch *batch) {
  size_t rows = set->fixed_batch ? set->batch_size : count;
  size_t *chosen = allocate(rows, sizeof *chosen);
  uint64_t state = samples[0];
  for (size_t i = 0; i < rows; i++) {
    chosen[i] = i < count ? (size_t)samples[i] : draw_another(set, chosen, i, &state);
  }
  dataset_gather(set, chosen, rows, batch);
  free(chosen);
}

static void hash_tensor(uint64_t *hash, const orlop_tensor *tensor) {
  bool is_text = orlop_tensor_dtype(tensor) == ORLOP_STRING;
  for (size_t piece = 0; piece < (is_text ? orlop_tensor_count(tensor) : 1); piece++) {
    size_t size = orlop_tensor_size(tensor);
    const char *bytes = orlop_tensor_data(tensor);
    if (is_text) bytes = orlop_tensor_string(tensor, piece, &size);
    for (size_t i = 0; i < size; i++) *hash = (*hash ^ (unsigned char)bytes[i]) * FNV_PRIME;
  }
}

uint64_t dataset_fingerprint(const dataset *set) {
  uint64_t hash = FNV_BASIS;
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    for (size_t place = 0; place < FINGERPRINTED_SAMPLES; place++) {
      size_t sample = place * (set->count - 1) / (FINGERPRINTED_SAMPLES - 1);
      orlop_tensor *row = array_gather(a, &sample, 1);
      hash_tensor(&hash, row);
      orlop_tensor_release(row);
    }
  }
  return hash;
}

static void print_array(const char *title, const array *a) {
  say_field(title, "%s", "");
  array_print(a);
  say("\n");
}

void dataset_print(const dataset *set, const char *data_title, const char *labels_title) {
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) {
    print_array(data_title, &set->inputs[i]);
  }
  if (set->labels.tensor) print_array(labels_title, &set->labels);
}
