#include "training/objective.h"

#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "data/labels.h"
#include "models/probe.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

#define CROSS_ENTROPY "cross_entropy"
#define BCE "bce_with_logits"
#define MSE "mse"
#define IN_MODEL "model"
#define WEIGHTS_SHOWN 10

/* NULL if the labels are to decide. */
static const char *asked_loss(const options *given) {
  static const char *const losses[] = {CROSS_ENTROPY, BCE, MSE, "l1", "huber", IN_MODEL};
  if (is_same_text(given->loss, "bce")) return BCE;
  if (!given->loss || is_among(given->loss, losses, COUNT(losses))) return given->loss;
  fail_usage(given->command,
             "--loss is " CROSS_ENTROPY ", " BCE ", mse, l1, huber or model, not '%s'",
             given->loss);
}

bool objective_takes_labels(const options *given) {
  return !is_same_text(asked_loss(given), IN_MODEL);
}

void objective_check_flags(const options *given) {
  if (given->loss_graph && given->losses.count) {
    fail_usage(given->command, "--loss-graph takes the place of --loss");
  }
  if (!objective_takes_labels(given) && (given->labels.count || given->val_labels.count)) {
    fail_usage(given->command,
               "--loss model takes no labels; give each of the model's inputs as --data NAME=FILE");
  }
}

bool objective_has_classes(const objective *goal) {
  return goal->kind == CLASS_INDICES || goal->kind == ONE_HOT_ROWS;
}

size_t objective_class_count(const objective *goal) {
  return goal->prediction.rank ? (size_t)goal->prediction.dims[goal->class_axis] : 1;
}

shape objective_label_shape(const objective *goal) {
  if (goal->kind != CLASS_INDICES) return goal->prediction;
  shape indices = shape_without_axis(goal->prediction, goal->class_axis);
  indices.dtype = ORLOP_INT64;
  return indices;
}

static bool labels_fit(const array *labels, shape wanted) {
  shape sample = shape_of_sample(labels->stored);
  return shape_fit(&sample, &wanted);
}

typedef enum { NO_FIT, LOOSE_FIT, EXACT_FIT } fit;

static fit fit_as_indices(const array *labels, shape scores, int axis) {
  if (scores.dims[axis] == 1) return NO_FIT;
  shape sample = shape_of_sample(labels->stored);
  shape without = shape_without_axis(scores, axis);
  scores.dims[axis] = 1;
  if (shape_matches(&sample, &without) || shape_matches(&sample, &scores)) return EXACT_FIT;
  return labels_fit(labels, without) ? LOOSE_FIT : NO_FIT;
}

/* Classes lie along the last axis, or as in segmentation, along the first after the batch. This is
 * the trainer's rule, which the labels' checks and the accuracy need too, but here the contents of
 * one-hot labels can also tell. */
static int likeliest_axis(const shape *scores, const array *labels) {
  int last = scores->rank - 1;
  if (last <= 0 || scores->dims[last] == 1) return 0;
  if (!labels) return last;
  if (labels_fit(labels, *scores)) {
    bool is_image =
        !labels_are_one_hot(labels, scores, last) && labels_are_one_hot(labels, scores, 0);
    return is_image ? 0 : last;
  }
  fit as_sequence = fit_as_indices(labels, *scores, last);
  fit as_image = fit_as_indices(labels, *scores, 0);
  if (as_sequence != as_image) return as_sequence > as_image ? last : 0;
  return as_image != NO_FIT && scores->rank > 2 ? 0 : last;
}

/* A Softmax shows its axis in its results. */
static int softmax_axis(const orlop_tensor *results, const shape *sample, int likeliest) {
  if (sample->rank < 2 || lines_sum_to_one(results, sample, likeliest)) return likeliest;
  for (int axis = 0; axis < sample->rank; axis++) {
    if (sample->dims[axis] > 1 && lines_sum_to_one(results, sample, axis)) return axis;
  }
  return likeliest;
}

static const char *default_value(const orlop_model *model, const char *loss) {
  size_t outputs = orlop_model_output_count(model);
  if (outputs == 0) fail("the model has no outputs");
  for (size_t i = 0; is_same_text(loss, IN_MODEL) && i < outputs; i++) {
    if (is_same_text(orlop_value_name(orlop_model_output(model, i)), "loss")) return "loss";
  }
  return orlop_value_name(orlop_model_output(model, 0));
}

static shape shape_of_prediction(const orlop_tensor *results, const char *value, size_t samples) {
  shape batch = shape_of_tensor(results);
  if (batch.rank == 0 || batch.dims[0] != (int64_t)samples || shape_count(&batch) == 0) {
    fail(
        "for %zu sample%s, '%s' is %s, which is not a prediction for each; --value chooses "
        "another, and --loss model takes it for the loss itself",
        samples, plural(samples), value, describe(batch).text);
  }
  if (!is_float_type(batch.dtype)) {
    fail("'%s' is %s, but a loss needs floating-point scores; --value chooses another", value,
         orlop_dtype_name(batch.dtype));
  }
  return shape_of_sample(batch);
}

static const char *suitable_loss(const objective *goal, const array *labels, bool is_sigmoid) {
  const shape *scores = &goal->prediction;
  bool has_classes = objective_class_count(goal) > 1;
  if (!labels || !labels_fit(labels, *scores)) return has_classes ? CROSS_ENTROPY : MSE;
  if (is_sigmoid && labels_are_binary(labels)) return BCE;
  return has_classes && labels_are_one_hot(labels, scores, goal->class_axis) ? CROSS_ENTROPY : MSE;
}

static label_kind kind_of_labels(const objective *goal, const array *labels) {
  if (!is_same_text(goal->loss, CROSS_ENTROPY))
    return is_same_text(goal->loss, BCE) ? YES_OR_NO : TARGETS;
  if (objective_class_count(goal) < 2) {
    fail(
        "cross-entropy needs scores for two classes or more, but '%s' is %s for each sample; "
        "--loss bce takes one score",
        goal->value, describe(goal->prediction).text);
  }
  return labels && labels_fit(labels, goal->prediction) ? ONE_HOT_ROWS : CLASS_INDICES;
}

static int asked_axis(const options *given, const objective *goal) {
  long axis = strtol(given->class_axis, NULL, 10), rank = goal->prediction.rank;
  axis += axis < 0 ? rank : -1;
  if (axis >= 0 && axis < rank) return (int)axis;
  fail("--class-axis %s is no axis of a sample of '%s', which is %s", given->class_axis,
       goal->value, describe(goal->prediction).text);
}

objective objective_choose(const orlop_model *model, const options *given, orlop_session *session,
                           const feed *example, size_t example_size, const array *labels) {
  objective goal = {asked_loss(given), .weight = 1, .ignored = NAN};
  if (given->ignore_index) goal.ignored = strtod(given->ignore_index, NULL);
  goal.value = format_text(
      "%s", given->compared_value ? given->compared_value : default_value(model, goal.loss));
  if (!objective_takes_labels(given)) return goal;
  if (given->loss_graph) {
    goal.loss = GRAPH_LOSS;
    goal.kind = FOR_GRAPH;
    return goal;
  }

  const char *final = final_operator(model, goal.value);
  orlop_tensor *results = feed_run(example, session, goal.value);
  goal.prediction = shape_of_prediction(results, goal.value, example_size);
  goal.class_axis = likeliest_axis(&goal.prediction, labels);
  if (is_same_text(final, "Softmax")) {
    goal.class_axis = softmax_axis(results, &goal.prediction, goal.class_axis);
  }
  orlop_tensor_release(results);
  if (given->class_axis) goal.class_axis = asked_axis(given, &goal);

  goal.is_probability = is_same_text(final, "Softmax") || is_same_text(final, "Sigmoid");
  goal.threshold = is_same_text(final, "Sigmoid") ? 0.5 : 0;
  if (!goal.loss) goal.loss = suitable_loss(&goal, labels, is_same_text(final, "Sigmoid"));
  goal.kind = kind_of_labels(&goal, labels);
  return goal;
}

void objective_fit_labels(const objective *goal, array *labels, bool scale_pixels) {
  shape wanted = objective_label_shape(goal);
  if (!array_fit_samples(labels, &wanted)) {
    fail("the labels in '%s' are %s, which does not fit '%s', %s for each sample%s", labels->path,
         describe(labels->stored).text, goal->value, describe(goal->prediction).text,
         objective_has_classes(goal) ? "" : "; this loss needs targets of that shape");
  }
  array_check_finite(labels);
  bool are_scaled = scale_pixels && !objective_has_classes(goal);
  if (goal->kind == CLASS_INDICES) {
    labels_check_indices(labels, objective_class_count(goal), goal->ignored);
  } else if (goal->kind != TARGETS && !are_scaled) {
    labels_check_probabilities(labels);
  }
  array_convert_to(labels, wanted.dtype, are_scaled);
}

void objective_print(const objective *goal, const options *given) {
  say_field("loss", "%s of '%s'", goal->kind == NO_LABELS ? "the mean" : goal->loss, goal->value);
  if (objective_has_classes(goal)) {
    say(", %zu classes", objective_class_count(goal));
    if (goal->prediction.rank > 1) say(" along axis %d", goal->class_axis + 1);
    say(", labels as %s", goal->kind == CLASS_INDICES ? "indices" : "one-hot rows");
  }
  if (objective_has_classes(goal) && given->label_smoothing > 0)
    say(", smoothed by %g", given->label_smoothing);
  for (size_t i = 0; i < MIN(goal->class_weight_count, WEIGHTS_SHOWN); i++) {
    say("%s%.3g", i ? "/" : ", weighted ", goal->class_weights[i]);
  }
  if (goal->class_weight_count > WEIGHTS_SHOWN) say("/...");
  if (goal->weight != 1) say(", times %g", goal->weight);
  say("\n");
}
