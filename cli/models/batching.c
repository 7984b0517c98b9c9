#include "models/batching.h"

#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "models/open.h"
#include "models/probe.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

#define TRIAL_SAMPLES 3

/* Of a result's largest magnitude. Batches round differently, but mixed-up samples differ by more.
 */
#define TOLERANCE 1e-3
#define HALF_TOLERANCE 3e-2

typedef struct {
  const orlop_model *original;
  const options *given;
  feed singles[TRIAL_SAMPLES], batch;
  orlop_session *session; /* of the original */
  orlop_builder *builder;
  orlop_model *edited;
} trial;

static bool takes_single_samples(const orlop_model *model) {
  bool is_fixed = false;
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    if (orlop_value_rank(input) < 1) continue;
    if (orlop_value_dim(input, 0) > 1) return false;
    is_fixed = is_fixed || orlop_value_dim(input, 0) == 1;
  }
  return is_fixed;
}

static orlop_status *apply_edits(trial *t) {
  orlop_model_release(t->edited);
  return orlop_builder_finish(t->builder, &t->edited);
}

/* The axis of `result` that has as many elements before it as the one that the batch has
 * lengthened. */
static int batch_axis_of(const shape *result, const shape *single, const shape *batch) {
  int64_t before = 1;
  for (int i = 0; i < single->rank && single->dims[i] == batch->dims[i]; i++)
    before *= single->dims[i];
  for (int axis = 0; axis < result->rank; axis++) {
    if (before < result->dims[axis] || before == 1) return axis;
    before /= MAX(result->dims[axis], 1);
  }
  return result->rank - 1;
}

/* Dimensions that the constant leaves open stay so where they can, for inputs of other sizes. */
static orlop_tensor *open_shape(const orlop_tensor *constant, const shape *result, int axis) {
  const int64_t *written = orlop_tensor_data(constant);
  int64_t dims[MAX_RANK];
  for (int i = 0; i < result->rank; i++) dims[i] = written[i] == 0 ? 0 : result->dims[i];
  dims[axis] = -1;
  orlop_tensor *opened;
  check(orlop_tensor_create(ORLOP_INT64, (int64_t[]){result->rank}, 1, dims, &opened));
  return opened;
}

static shape shape_in_original(const trial *t, const char *value) {
  orlop_tensor *tensor = feed_run(&t->singles[0], t->session, value);
  shape s = shape_of_tensor(tensor);
  orlop_tensor_release(tensor);
  return s;
}

static orlop_status *open_reshape(trial *t, const orlop_node *node) {
  const char *data = orlop_node_input(node, 0), *output = orlop_node_output(node, 0);
  orlop_tensor *seen;
  orlop_status *status = probe(t->edited, t->given, &t->batch, data, &seen);
  if (status) return status;
  shape batch = shape_of_tensor(seen), single = shape_in_original(t, data),
        result = shape_in_original(t, output);
  orlop_tensor_release(seen);
  if (batch.rank != single.rank || shape_count(&batch) == shape_count(&single) || result.rank == 0)
    return NULL;

  orlop_tensor *constant = feed_run(&t->singles[0], t->session, orlop_node_input(node, 1));
  orlop_tensor *opened = open_shape(constant, &result, batch_axis_of(&result, &single, &batch));
  char *wanted = format_text("%s/shape", output), *name = unused_name(t->original, wanted);
  orlop_builder_set_initializer(t->builder, name, opened);
  orlop_builder_remove_producer(t->builder, output);
  orlop_builder_add_node(t->builder, "Reshape", orlop_node_name(node), (const char *[]){data, name},
                         2, &output, 1);
  free(name);
  free(wanted);
  orlop_tensor_release(opened);
  orlop_tensor_release(constant);
  return apply_edits(t);
}

/* Exporters write the batch's size into the constant shapes of Reshape nodes. */
static orlop_status *open_batch(trial *t) {
  const orlop_model *model = t->original;
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    if (orlop_value_rank(input) > 0)
      orlop_builder_free_dim(t->builder, orlop_value_name(input), 0, "batch");
  }
  name_index varying = dependents_of_inputs(model);
  orlop_status *status = apply_edits(t);
  for (size_t i = 0; !status && i < orlop_model_node_count(model); i++) {
    const orlop_node *node = orlop_model_node(model, i);
    if (!node_is(node, "Reshape") || !producer_of(t->edited, orlop_node_output(node, 0))) continue;
    bool is_fixed = !name_index_has(&varying, orlop_node_input(node, 1));
    if (is_fixed && name_index_has(&varying, orlop_node_input(node, 0)))
      status = open_reshape(t, node);
  }
  name_index_release(&varying);
  return status;
}

static bool is_sample_of(const orlop_tensor *single, const orlop_tensor *batch, size_t sample) {
  line own = whole_line(single), all = whole_line(batch);
  if (all.count != own.count * TRIAL_SAMPLES || orlop_tensor_dims(batch)[0] != TRIAL_SAMPLES)
    return false;
  double largest = 0, difference = 0;
  for (size_t i = 0; is_float_type(orlop_tensor_dtype(single)) && i < own.count; i++) {
    largest = fmax(largest, fabs(line_at(own, i)));
    difference = fmax(difference, fabs(line_at(own, i) - line_at(all, sample * own.count + i)));
  }
  return difference <=
         largest * (orlop_tensor_dtype(single) == ORLOP_FLOAT16 ? HALF_TOLERANCE : TOLERANCE);
}

static char *find_difference(const trial *t) {
  char *difference = NULL;
  for (size_t i = 0; !difference && i < orlop_model_output_count(t->original); i++) {
    const char *output = orlop_value_name(orlop_model_output(t->original, i));
    orlop_tensor *batch;
    orlop_status *status = probe(t->edited, t->given, &t->batch, output, &batch);
    if (status) return take_message(status);
    for (size_t sample = 0; !difference && sample < TRIAL_SAMPLES; sample++) {
      orlop_tensor *single = feed_run(&t->singles[sample], t->session, output);
      if (orlop_tensor_rank(batch) == 0 || !is_sample_of(single, batch, sample)) {
        difference = format_text("'%s' of a batch is not that of each sample alone", output);
      }
      orlop_tensor_release(single);
    }
    orlop_tensor_release(batch);
  }
  return difference;
}

/* NULL, or why it failed. */
static char *free_batch_size(orlop_model **model, dataset *set, const options *given) {
  options on_cpu = *given; /* since TF32's rounding could pass for a difference */
  on_cpu.device = NULL;
  trial t = {*model, &on_cpu, .batch = dataset_example(set, TRIAL_SAMPLES),
             open_session(*model, &on_cpu)};
  for (size_t i = 0; i < TRIAL_SAMPLES; i++) {
    t.singles[i] = dataset_inputs(set, &(size_t){i * set->count / TRIAL_SAMPLES}, 1);
  }
  check(orlop_builder_from_model(*model, &t.builder));
  char *obstacle = take_message(open_batch(&t));
  if (!obstacle) obstacle = find_difference(&t);

  for (size_t i = 0; i < TRIAL_SAMPLES; i++) feed_release(&t.singles[i]);
  feed_release(&t.batch);
  orlop_builder_release(t.builder);
  orlop_session_release(t.session);
  if (obstacle) {
    char *sentence =
        format_text("The model's graph takes only one sample at a time: %s.", obstacle);
    free(obstacle);
    orlop_model_release(t.edited);
    return sentence;
  }
  orlop_model_release(*model);
  set->model = *model = t.edited;
  return NULL;
}

char *choose_batches(orlop_model **model, dataset *set, const options *given) {
  bool tries_more = given->batch_size != 1 && set->count > 1 && takes_single_samples(*model);
  char *why_not = tries_more ? free_batch_size(model, set, given) : NULL;
  dataset_choose_batch_size(set, given->batch_size, why_not);
  if (why_not || !tries_more) return why_not;
  return format_text(
      "The model fixed its batch at 1, but its graph takes any size: it is now open.");
}
