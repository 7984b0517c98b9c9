#include "training/class_weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "tensors/lines.h"

/* For YES_OR_NO, the classes are the places along the last axis, and their yeses are counted. */
static double *count_classes(const objective *goal, const dataset *set, const array *labels,
                             size_t classes) {
  double *counts = allocate(classes, sizeof *counts);
  for (size_t first = 0; first < set->count; first += BLOCK_SAMPLES) {
    orlop_tensor *block = dataset_take_block(set, labels, first);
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

void class_weights_choose(objectives *goals, const dataset *set, const options *given) {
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

void class_weights_copy(objectives *to, const objectives *from) {
  for (size_t i = 0; i < to->count; i++) {
    objective *goal = &to->terms[i];
    size_t count = from->terms[i].class_weight_count;
    if (!count || count != objective_class_count(goal)) continue;
    goal->class_weight_count = count;
    goal->class_weights = allocate(count, sizeof(float));
    memcpy(goal->class_weights, from->terms[i].class_weights, count * sizeof(float));
  }
}

bool labels_weigh_unevenly(const objectives *goals) {
  for (const objective *goal = goals->terms; goal < goals->terms + goals->count; goal++) {
    if (goal->kind == CLASS_INDICES && (goal->class_weights || !isnan(goal->ignored))) return true;
  }
  return false;
}

double weight_of_samples(const objectives *goals, const dataset *set, const size_t *samples,
                         size_t count) {
  if (goals->count > 1 || !labels_weigh_unevenly(goals) || count == 0) return (double)count;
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
