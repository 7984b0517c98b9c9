#include "dataset.h"

#include <stdlib.h>

#include "console.h"
#include "files.h"
#include "random.h"

#define DEFAULT_BATCH_SIZE 64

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

static array load_samples(const char *path, const orlop_value_info *input, const array *labels,
                          bool scale_pixels) {
  array a = array_load(path);
  size_t count = count_samples(&a);
  shape wanted = shape_of_sample(shape_of_value(input));
  if (!array_fit_samples(&a, &wanted)) array_fail_to_fit(&a, input);
  if (count != count_samples(labels)) {
    fail("'%s' has %zu sample%s, but '%s' has labels for %zu", path, count, plural(count),
         labels->path, count_samples(labels));
  }
  array_check_finite(&a);
  array_convert_to(&a, wanted.dtype, scale_pixels);
  return a;
}

static void reset_order(dataset *set) {
  for (size_t i = 0; i < set->count; i++) set->order[i] = i;
}

dataset dataset_open(const orlop_model *model, const options *given, const char *flag,
                     const string_list *data, const char *labels) {
  dataset set = {.model = model};
  const char **paths = assign_to_inputs(model, data, flag, true);
  choose_batch_size(&set, given);
  set.labels = array_load(labels);
  set.count = count_samples(&set.labels);

  set.inputs = allocate(orlop_model_input_count(model), sizeof *set.inputs);
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    set.inputs[i] = load_samples(paths[i], input, &set.labels, !given->no_scale);
    if (set.inputs[i].scaled && is_same_file(paths[i], labels)) set.labels_are_pixels = true;
  }
  free((void *)paths);

  set.order = allocate(set.count, sizeof *set.order);
  reset_order(&set);
  return set;
}

void dataset_release(dataset *set) {
  if (!set->model) return;
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) array_release(&set->inputs[i]);
  array_release(&set->labels);
  free(set->inputs);
  free(set->order);
}

static batch gather(const dataset *set, size_t first, size_t size) {
  size_t left = set->count - first;
  batch b = {.inputs = feed_create(set->model), .count = left < size ? left : size};
  size_t rows = set->fixed_batch ? set->batch_size : b.count;
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = set->order[(first + i) % set->count];

  for (size_t i = 0; i < b.inputs.count; i++) {
    b.inputs.tensors[i] = array_gather(&set->inputs[i], samples, rows);
  }
  b.labels = array_gather(&set->labels, samples, rows);
  free(samples);
  return b;
}

objective dataset_choose_objective(dataset *set, const options *given, orlop_session *session) {
  batch example = gather(set, 0, 2); /* a model may squeeze a batch of one away */
  size_t rows = (size_t)orlop_tensor_dims(example.labels)[0];
  objective goal =
      objective_choose(set->model, given, session, &example.inputs, rows, &set->labels);
  batch_release(&example);
  objective_fit_labels(&goal, &set->labels, set->labels_are_pixels);
  return goal;
}

void dataset_shuffle(dataset *set, uint64_t seed, int epoch) {
  uint64_t epoch_seed = random_bits(&seed) + (uint64_t)epoch;
  uint64_t state = random_bits(&epoch_seed);
  reset_order(set);
  for (size_t left = set->count; left > 1; left--) {
    size_t chosen = random_below(&state, left);
    size_t sample = set->order[chosen];
    set->order[chosen] = set->order[left - 1];
    set->order[left - 1] = sample;
  }
}

batch dataset_batch(const dataset *set, size_t first) {
  return gather(set, first, set->batch_size);
}

void batch_release(batch *b) {
  feed_release(&b->inputs);
  orlop_tensor_release(b->labels);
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
  print_array(labels_title, &set->labels);
}
