#include "training/goals.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "data/classes.h"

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

void goals_print(const objectives *goals, const options *given) {
  for (size_t i = 0; i < goals->count; i++) objective_print(&goals->terms[i], given);
}
