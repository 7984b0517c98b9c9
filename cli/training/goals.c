#include "training/goals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "data/classes.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

#define BLOCK_SAMPLES 256

/* What the arguments say for that value: NAME=..., or else one without a name, or else NULL. */
static const char *said_of(const string_list *arguments, const char *value) {
  const char *general = NULL;
  for (size_t i = 0; i < arguments->count; i++) {
    if (!strchr(arguments->items[i], '=')) general = arguments->items[i];
    if (value && after_name(arguments->items[i], value))
      return after_name(arguments->items[i], value);
  }
  return general;
}

static void check_all_name_a_term(const string_list *arguments, const objectives *goals,
                                  const char *flag) {
  for (size_t i = 0; i < arguments->count; i++) {
    bool is_used = !strchr(arguments->items[i], '=');
    for (size_t t = 0; t < goals->count; t++) {
      is_used = is_used || after_name(arguments->items[i], goals->terms[t].value);
    }
    if (!is_used) fail("%s %s names no value that there are labels for", flag, arguments->items[i]);
  }
}

static void fit_to_graph(array *labels, const options *given) {
  orlop_model *graph;
  check(orlop_model_load(given->loss_graph, &graph));
  size_t inputs = orlop_model_input_count(graph);
  if (inputs < 2)
    fail("'%s' needs an input for the predictions, and a last one for the labels",
         given->loss_graph);
  array_check_finite(labels);
  array_convert_to(labels, orlop_value_dtype(orlop_model_input(graph, inputs - 1)), false);
  orlop_model_release(graph);
}

static objective choose_term(dataset *set, size_t index, options given, orlop_session *session,
                             const preparation *p) {
  target *t = &set->targets[index];
  if (t->value) given.compared_value = t->value;
  const char *value = given.compared_value;
  if (!value && orlop_model_output_count(set->model))
    value = orlop_value_name(orlop_model_output(set->model, 0));
  if (!given.loss) given.loss = said_of(&given.losses, value);
  bool names_classes = index == 0 && p->classes.count && !asks_for_regression(&given);
  if (!given.loss && names_classes &&
      score_count(set->model, &(options){.compared_value = value}) == 1) {
    given.loss = "bce";
  }

  size_t rows = dataset_rows_for(set, 2); /* a model may squeeze a batch of one */
  feed example = dataset_example(set, rows);
  objective goal = objective_choose(set->model, &given, session, &example, rows, &t->labels);
  feed_release(&example);
  if (goal.kind == FOR_GRAPH) {
    fit_to_graph(&t->labels, &given);
  } else if (goal.kind != NO_LABELS) {
    objective_fit_labels(&goal, &t->labels, t->are_pixels);
  }
  if (names_classes && objective_has_classes(&goal))
    classes_check_count(&p->classes, objective_class_count(&goal));
  const char *weight = said_of(&given.loss_weights, goal.value);
  if (weight) goal.weight = parse_number(&given, "--loss-weight", weight);
  return goal;
}

objectives goals_choose(dataset *set, const options *given, orlop_session *session,
                        const preparation *p, const objectives *like) {
  objectives goals = {.count = MAX(set->target_count, 1)};
  if (like && like->count != goals.count) {
    fail("there are labels for %zu value%s to train on, but for %zu to validate on", like->count,
         plural(like->count), goals.count);
  }
  for (size_t i = 0; i < goals.count; i++) {
    options for_term = *given;
    for_term.loss = like && !given->loss_graph ? like->terms[i].loss : NULL;
    goals.terms[i] = choose_term(set, i, for_term, session, p);
    if (like && !is_same_text(like->terms[i].value, goals.terms[i].value)) {
      fail("--val-labels must name the values of --labels in their order, so '%s' before '%s'",
           like->terms[i].value, goals.terms[i].value);
    }
  }
  check_all_name_a_term(&given->losses, &goals, "--loss");
  check_all_name_a_term(&given->loss_weights, &goals, "--loss-weight");
  return goals;
}

void goals_release(objectives *goals) {
  for (size_t i = 0; i < goals->count; i++) {
    free(goals->terms[i].class_weights);
    free(goals->terms[i].value);
  }
}

/* A new tensor with the next few samples from `first` on. */
static orlop_tensor *take_block(const dataset *set, const array *a, size_t first) {
  size_t samples[BLOCK_SAMPLES], count = MIN(BLOCK_SAMPLES, set->count - first);
  for (size_t i = 0; i < count; i++) samples[i] = first + i;
  return dataset_take(set, a, samples, count);
}

/* By Welford's method. A column that never changes keeps a deviation of 1. */
static scales measure_columns(const dataset *set, const array *a) {
  array as_stored = *a;
  as_stored.fed = a->stored;
  scales s = scales_create(array_sample_size(a));
  double *squares = allocate(s.count, sizeof *squares);
  for (size_t first = 0; first < set->count; first += BLOCK_SAMPLES) {
    orlop_tensor *block = take_block(set, &as_stored, first);
    const double *cells = orlop_tensor_data(block);
    for (size_t row = 0; row < MIN(BLOCK_SAMPLES, set->count - first); row++) {
      for (size_t c = 0; c < s.count; c++, cells++) {
        double distance = *cells - s.means[c];
        s.means[c] += distance / (double)(first + row + 1);
        squares[c] += distance * (*cells - s.means[c]);
      }
    }
    orlop_tensor_release(block);
  }
  for (size_t c = 0; c < s.count; c++) {
    if (!isfinite(squares[c])) fail("'%s' has numbers that are too large to standardize", a->path);
    if (squares[c] > 0) s.deviations[c] = sqrt(squares[c] / (double)set->count);
  }
  free(squares);
  return s;
}

void goals_standardize(dataset *set, const objectives *goals, preparation *p) {
  if (!set->is_table || p->keeps_numbers) return;
  if (!p->input_scales.count && is_float_type(set->inputs[0].fed.dtype)) {
    p->input_scales = measure_columns(set, &set->inputs[0]);
  }
  const objective *goal = &goals->terms[0];
  if (!p->label_scales.count && goal->kind == TARGETS && !goal->is_probability) {
    p->label_scales = measure_columns(set, &set->targets[0].labels);
  }
}

void goals_use_scales(dataset *set, const objectives *goals, const preparation *p) {
  if (set->is_table) array_prepare(&set->inputs[0], set->inputs[0].fed.dtype, p);
  array *labels = &set->targets[0].labels;
  if (goals->terms[0].kind != TARGETS || p->label_scales.count != array_sample_size(labels)) return;
  labels->normalized = p->label_scales;
  labels->scale_run = 1;
}

/* For YES_OR_NO, the classes are the places along the last axis, and their yeses are counted. */
static double *count_classes(const objective *goal, const dataset *set, const array *labels,
                             size_t classes) {
  double *counts = allocate(classes, sizeof *counts);
  for (size_t first = 0; first < set->count; first += BLOCK_SAMPLES) {
    orlop_tensor *block = take_block(set, labels, first);
    line all = whole_line(block);
    size_t run = goal->kind == ONE_HOT_ROWS
                     ? line_along(block, &goal->prediction, goal->class_axis, 0).stride
                     : 1;
    for (size_t i = 0; i < all.count; i++) {
      double label = line_at(all, i);
      if (goal->kind != CLASS_INDICES) counts[i / run % classes] += label;
      if (goal->kind == CLASS_INDICES && label != goal->ignored) counts[(size_t)label]++;
    }
    orlop_tensor_release(block);
  }
  return counts;
}

static void balance(objective *goal, const dataset *set, const array *labels) {
  size_t classes = goal->class_weight_count;
  double *counts = count_classes(goal, set, labels, classes), total = 0;
  for (size_t c = 0; c < classes; c++) total += counts[c];
  double cases = (double)set->count * (double)array_sample_size(labels) / (double)classes;
  for (size_t c = 0; c < classes; c++) {
    double fair_share = goal->kind == YES_OR_NO ? cases - counts[c] : total / (double)classes;
    goal->class_weights[c] = counts[c] > 0 ? (float)(fair_share / counts[c]) : 1;
  }
  free(counts);
}

static void parse_weights(objective *goal, const options *given) {
  string_list weights = split_at_commas(given->class_weights);
  if (weights.count != goal->class_weight_count) {
    fail("--class-weights has %zu number%s, but '%s' needs %zu", weights.count,
         plural(weights.count), goal->value, goal->class_weight_count);
  }
  for (size_t c = 0; c < weights.count; c++) {
    goal->class_weights[c] = (float)parse_number(given, "--class-weights", weights.items[c]);
  }
  string_list_free(&weights);
}

void goals_weigh_classes(objectives *goals, const dataset *set, const options *given) {
  bool is_used = false;
  for (size_t i = 0; given->class_weights && i < goals->count; i++) {
    objective *goal = &goals->terms[i];
    if (!objective_has_classes(goal) && goal->kind != YES_OR_NO) continue;
    const shape *scores = &goal->prediction;
    bool is_by_last_axis = goal->kind == YES_OR_NO && scores->rank > 0;
    goal->class_weight_count =
        is_by_last_axis ? (size_t)scores->dims[scores->rank - 1] : objective_class_count(goal);
    goal->class_weights = allocate(goal->class_weight_count, sizeof(float));
    if (is_same_text(given->class_weights, "balanced")) {
      balance(goal, set, &set->targets[i].labels);
    } else {
      parse_weights(goal, given);
    }
    is_used = true;
  }
  if (given->class_weights && !is_used) fail("--class-weights needs a loss with classes");
}

bool goals_weigh_unevenly(const objectives *goals) {
  for (const objective *goal = goals->terms; goal < goals->terms + goals->count; goal++) {
    if (goal->kind == CLASS_INDICES && (goal->class_weights || !isnan(goal->ignored))) return true;
  }
  return false;
}

double goals_weight_of(const objectives *goals, const dataset *set, const size_t *samples,
                       size_t count) {
  if (goals->count > 1 || !goals_weigh_unevenly(goals) || count == 0) return (double)count;
  const objective *goal = &goals->terms[0];
  orlop_tensor *labels = dataset_take(set, &set->targets[0].labels, samples, count);
  line all = whole_line(labels);
  double weight = 0;
  for (size_t i = 0; i < all.count; i++) {
    double label = line_at(all, i);
    if (label != goal->ignored)
      weight += goal->class_weights ? goal->class_weights[(size_t)label] : 1;
  }
  orlop_tensor_release(labels);
  return weight;
}

void goals_print(const objectives *goals, const options *given) {
  for (size_t i = 0; i < goals->count; i++) objective_print(&goals->terms[i], given);
}
