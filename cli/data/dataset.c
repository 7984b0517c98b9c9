#include "data/dataset.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"

#define DEFAULT_BATCH_SIZE 64
#define FINGERPRINTED_SAMPLES 64
#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

static size_t input_count(const dataset *set) {
  return set->model ? orlop_model_input_count(set->model) : 0;
}

void dataset_release(dataset *set) {
  for (size_t i = 0; i < input_count(set); i++) array_release(&set->inputs[i]);
  for (size_t i = 0; i < set->target_count; i++) {
    array_release(&set->targets[i].labels);
    free(set->targets[i].value);
  }
  free(set->inputs);
}

void dataset_choose_batch_size(dataset *set, int asked, const char *why_fixed) {
  set->batch_size = asked ? (size_t)asked : DEFAULT_BATCH_SIZE;
  for (size_t i = 0; i < input_count(set); i++) {
    const orlop_value_info *input = orlop_model_input(set->model, i);
    shape wanted = shape_of_value(input);
    if (wanted.rank == DYNAMIC || wanted.dims[0] <= 0) continue;
    if (asked && asked != wanted.dims[0]) {
      fail(
          "the model's input '%s' is %s, which fixes the batch size; leave out --batch-size, or "
          "export the model with a dynamic first dimension%s%s",
          orlop_value_name(input), describe_value(input).text, why_fixed ? ". " : "",
          why_fixed ? why_fixed : "");
    }
    set->batch_size = (size_t)wanted.dims[0];
    set->fixed_batch = true;
  }
}

dataset dataset_hold_out(dataset *set, double share, uint64_t seed) {
  size_t held = (size_t)round(share * (double)set->count);
  if (held == 0 || held == set->count) {
    fail("--val-split %g of %zu sample%s leaves none to %s on", share, set->count,
         plural(set->count), held ? "train" : "validate");
  }
  set->part = (split){set->count, held, seed};
  set->count -= held;
  dataset held_out = *set;
  held_out.part.takes_held = true;
  held_out.count = held;
  return held_out;
}

/* The set's arrays in turn, the labels last, and then NULL. */
static const array *array_at(const dataset *set, size_t index) {
  if (index < input_count(set)) return &set->inputs[index];
  index -= input_count(set);
  return index < set->target_count ? &set->targets[index].labels : NULL;
}

void dataset_check_kept(const dataset *set, const char *path, const char *writer) {
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    if (is_same_file(a->file, path)) fail("%s would overwrite the data in '%s'", writer, a->file);
  }
}

static char *gather(const dataset *set, const array *a, const size_t *samples, size_t count,
                    variation v, orlop_tensor **rows) {
  size_t *places = allocate(count, sizeof *places);
  for (size_t i = 0; i < count; i++) places[i] = split_sample(&set->part, samples[i]);
  char *problem = array_gather(a, places, count, v, rows);
  free(places);
  return problem;
}

char *dataset_gather(const dataset *set, const size_t *samples, size_t count, variation v,
                     orlop_batch *batch) {
  char *problem = NULL;
  const array *a;
  for (size_t i = 0; !problem && (a = array_at(set, i)); i++) {
    orlop_tensor *rows;
    problem = gather(set, a, samples, count, v, &rows);
    if (i < input_count(set)) {
      check(orlop_batch_set_input(batch, orlop_value_name(orlop_model_input(set->model, i)), rows));
    } else {
      check(orlop_batch_set_labels(batch, i - input_count(set), rows));
    }
    orlop_tensor_release(rows);
  }
  return problem;
}

char *dataset_gather_in_order(const dataset *set, size_t first, size_t count, size_t rows,
                              orlop_batch *batch) {
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = i < count ? first + i : first;
  char *problem = dataset_gather(set, samples, rows, (variation){0}, batch);
  free(samples);
  return problem;
}

orlop_tensor *dataset_take(const dataset *set, const array *a, const size_t *samples,
                           size_t count) {
  orlop_tensor *rows;
  char *problem = gather(set, a, samples, count, (variation){0}, &rows);
  if (problem) fail("%s", problem);
  return rows;
}

orlop_tensor *dataset_take_block(const dataset *set, const array *a, size_t first) {
  size_t samples[BLOCK_SAMPLES], count = MIN(BLOCK_SAMPLES, set->count - first);
  for (size_t i = 0; i < count; i++) samples[i] = first + i;
  return dataset_take(set, a, samples, count);
}

feed dataset_inputs(const dataset *set, const size_t *samples, size_t count) {
  feed inputs = feed_create(set->model);
  for (size_t i = 0; i < inputs.count; i++) {
    inputs.tensors[i] = dataset_take(set, &set->inputs[i], samples, count);
  }
  return inputs;
}

feed dataset_example(const dataset *set, size_t rows) {
  size_t *samples = allocate(rows, sizeof *samples);
  for (size_t i = 0; i < rows; i++) samples[i] = i * set->count / rows;
  feed example = dataset_inputs(set, samples, rows);
  free(samples);
  return example;
}

bool dataset_has_pictures(const dataset *set) {
  return input_count(set) && !set->inputs[0].tensor;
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

/* A picture counts by its file's name, so that a damaged one can be replaced and the run resumed.
 */
static orlop_tensor *trace_of_sample(const dataset *set, const array *a, size_t sample) {
  if (a->tensor) return dataset_take(set, a, &sample, 1);
  const char *name = strrchr(a->pictures.paths.items[split_sample(&set->part, sample)], '/');
  orlop_tensor *trace;
  check(orlop_tensor_create_strings(NULL, 0, &name, NULL, &trace));
  return trace;
}

uint64_t dataset_fingerprint(const dataset *set) {
  uint64_t hash = FNV_BASIS;
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    for (size_t place = 0; place < FINGERPRINTED_SAMPLES; place++) {
      size_t sample = place * (set->count - 1) / (FINGERPRINTED_SAMPLES - 1);
      orlop_tensor *row = trace_of_sample(set, a, sample);
      hash_tensor(&hash, row);
      orlop_tensor_release(row);
    }
  }
  return hash;
}

void dataset_print(const dataset *set, const char *data_title, const char *labels_title) {
  const array *a;
  for (size_t i = 0; (a = array_at(set, i)); i++) {
    bool is_input = i < input_count(set);
    if (!is_input && (dataset_has_pictures(set) || (set->is_table && !a->normalized.count)))
      continue;
    say_field(is_input ? data_title : labels_title, "%s", "");
    array_print(a);
    say("\n");
  }
}
