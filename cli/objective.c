#include "objective.h"

#include <math.h>
#include <string.h>

#include "console.h"
#include "elements.h"

#define CROSS_ENTROPY "cross_entropy"
#define MSE "mse"

size_t objective_class_count(const objective *goal) {
  return goal->prediction.rank ? (size_t)goal->prediction.dims[goal->class_axis] : 1;
}

shape objective_label_shape(const objective *goal) {
  if (goal->kind != CLASS_INDICES) return goal->prediction;
  shape indices = shape_without_axis(goal->prediction, goal->class_axis);
  indices.dtype = ORLOP_INT64;
  return indices;
}

static bool labels_fit(const objective *goal, const array *labels) {
  shape sample = shape_of_sample(labels->stored);
  shape wanted = objective_label_shape(goal);
  return shape_fit(&sample, &wanted);
}

static double label_at(const array *labels, size_t index) {
  return read_element(labels->stored.dtype, orlop_tensor_data(labels->tensor), index);
}

static bool are_one_hot(const array *labels, size_t classes) {
  size_t count = orlop_tensor_count(labels->tensor);
  for (size_t row = 0; row < count; row += classes) {
    size_t ones = 0;
    for (size_t i = row; i < row + classes; i++) {
      double value = label_at(labels, i);
      if (value != 0 && value != 1) return false;
      ones += value == 1;
    }
    if (ones != 1) return false;
  }
  return true;
}

/* Classes lie along the last axis, or as in segmentation, along the first after the batch. Where
 * both fit, samples of three axes or more are images, as they are for the trainer. */
static void choose_classes(objective *goal, const array *labels, bool forced) {
  objective candidate = *goal;
  if (labels && labels_fit(goal, labels)) {
    if (forced ||
        (objective_class_count(goal) > 1 && are_one_hot(labels, objective_class_count(goal)))) {
      goal->kind = ONE_HOT_ROWS;
    }
    return;
  }
  if (goal->prediction.rank == 0) return;
  candidate.kind = CLASS_INDICES;
  objective image = candidate;
  image.class_axis = 0;
  bool is_image = labels && goal->prediction.rank > 2 && objective_class_count(&image) > 1 &&
                  labels_fit(&image, labels);
  if (is_image || (labels && !labels_fit(&candidate, labels))) candidate = image;
  if (objective_class_count(&candidate) > 1) *goal = candidate;
}

/* Cross-entropy applies its own softmax, and a second one would flatten the gradients. */
static void skip_final_softmax(objective *goal, const orlop_model *model) {
  for (size_t i = orlop_model_node_count(model); i-- > 0;) {
    const orlop_node *node = orlop_model_node(model, i);
    if (strcmp(orlop_node_op_type(node), "Softmax") == 0 && *orlop_node_domain(node) == '\0' &&
        strcmp(orlop_node_output(node, 0), goal->value) == 0) {
      goal->value = orlop_node_input(node, 0);
      goal->before_softmax = true;
      return;
    }
  }
}

static shape predict_shape(orlop_session *session, const char *value, const feed *example,
                           size_t example_size) {
  orlop_tensor *result = feed_run(example, session, value);
  shape batch = shape_of_tensor(result);
  orlop_tensor_release(result);
  if (batch.rank == 0 || batch.dims[0] != (int64_t)example_size || shape_count(&batch) == 0) {
    fail(
        "for %zu sample%s, '%s' is %s, which is not a prediction for each; --value chooses another",
        example_size, plural(example_size), value, describe(batch).text);
  }
  if (!is_float_type(batch.dtype)) {
    fail("'%s' is %s, but a loss needs floating-point scores; --value chooses another", value,
         orlop_dtype_name(batch.dtype));
  }
  return shape_of_sample(batch);
}

objective objective_choose(const orlop_model *model, const options *given, orlop_session *session,
                           const feed *example, size_t example_size, const array *labels) {
  bool wants_classes = given->loss && strcmp(given->loss, CROSS_ENTROPY) == 0;
  bool wants_mse = given->loss && strcmp(given->loss, MSE) == 0;
  if (given->loss && !wants_classes && !wants_mse) {
    fail_usage(given->command, "--loss is " CROSS_ENTROPY " or " MSE ", not '%s'", given->loss);
  }
  objective goal = {.value = given->compared_value, .kind = TARGETS};
  if (!goal.value) {
    if (orlop_model_output_count(model) == 0) fail("the model has no outputs");
    goal.value = orlop_value_name(orlop_model_output(model, 0));
  }
  goal.prediction = predict_shape(session, goal.value, example, example_size);
  int last = goal.prediction.rank - 1;
  goal.class_axis = last > 0 && goal.prediction.dims[last] > 1 ? last : 0;

  if (!wants_mse) choose_classes(&goal, labels, wants_classes);
  if (wants_classes && (goal.kind == TARGETS || objective_class_count(&goal) < 2)) {
    fail("cross-entropy needs scores for two classes or more, but '%s' is %s for each sample",
         goal.value, describe(goal.prediction).text);
  }
  if (goal.kind != TARGETS && goal.prediction.rank == 1 && !given->compared_value) {
    skip_final_softmax(&goal, model);
  }
  return goal;
}

static void check_class_indices(const objective *goal, const array *labels) {
  size_t count = orlop_tensor_count(labels->tensor);
  size_t per_sample = count / (size_t)labels->stored.dims[0];
  for (size_t i = 0; i < count; i++) {
    double label = label_at(labels, i);
    if (label >= 0 && label < (double)objective_class_count(goal) && label == floor(label))
      continue;
    fail("sample %zu of '%s' has the label %.15g, but the model's classes are 0 to %zu",
         i / per_sample, labels->path, label, objective_class_count(goal) - 1);
  }
}

static void check_probabilities(const array *labels) {
  size_t count = orlop_tensor_count(labels->tensor);
  size_t per_sample = count / (size_t)labels->stored.dims[0];
  for (size_t i = 0; i < count; i++) {
    double label = label_at(labels, i);
    if (label >= 0 && label <= 1) continue;
    fail("sample %zu of '%s' holds %g, but one-hot rows must lie between 0 and 1", i / per_sample,
         labels->path, label);
  }
}

void objective_fit_labels(const objective *goal, array *labels, bool scale_pixels) {
  shape wanted = objective_label_shape(goal);
  if (!array_fit_samples(labels, &wanted)) {
    fail("the labels in '%s' are %s, which does not fit '%s', %s for each sample%s", labels->path,
         describe(labels->stored).text, goal->value, describe(goal->prediction).text,
         goal->kind == TARGETS ? "; the mse loss needs targets of that shape" : "");
  }
  array_check_finite(labels);
  if (goal->kind == CLASS_INDICES) check_class_indices(goal, labels);
  if (goal->kind == ONE_HOT_ROWS) check_probabilities(labels);
  array_convert_to(labels, wanted.dtype, scale_pixels && goal->kind == TARGETS);
}

const char *objective_loss(const objective *goal) {
  return goal->kind == TARGETS ? MSE : CROSS_ENTROPY;
}

void objective_print(const objective *goal) {
  say_field("loss", "%s of '%s'%s", objective_loss(goal), goal->value,
            goal->before_softmax ? " (before the final Softmax)" : "");
  if (goal->kind != TARGETS) {
    say(", %zu classes, labels as %s", objective_class_count(goal),
        goal->kind == CLASS_INDICES ? "indices" : "one-hot rows");
  }
  say("\n");
}
