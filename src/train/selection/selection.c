#include "train/selection/selection.h"

#include <string.h>

#include "graph/hints.h"
#include "ops/common.h"
#include "train/selection/cautions.h"
#include "train/selection/reach.h"
#include "train/selection/roles.h"

ol_given ol_given_state(const ol_value *initializer, ol_tensor *stored) {
  ol_given given = {initializer, stored, initializer->constant->type};
  if (given.type.dtype != ORLOP_FLOAT32) given.cast_to = given.type.dtype;
  given.type.dtype = ORLOP_FLOAT32;
  return given;
}

static bool matches_any(const ol_patterns *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++) {
    if (ol_glob_matches(patterns->items[i], name)) return true;
  }
  return false;
}

static bool is_named(const ol_patterns *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++) {
    if (strcmp(patterns->items[i], name) == 0) return true;
  }
  return false;
}

/* The first pattern that none of the values matches, or NULL. */
static const char *unmatched(const ol_patterns *patterns, const ol_value_list *values) {
  for (size_t p = 0; p < patterns->count; p++) {
    bool matched = false;
    for (size_t i = 0; !matched && i < values->count; i++)
      matched = ol_glob_matches(patterns->items[p], values->items[i]->name);
    if (!matched) return patterns->items[p];
  }
  return NULL;
}

static ol_status find_stopped(const ol_graph *graph, const ol_patterns *patterns, ol_selection *s) {
  for (size_t i = 0; patterns->count && i < graph->values.count; i++) {
    ol_value *value = graph->values.items[i];
    if (!ol_value_defined(value) || !matches_any(patterns, value->name)) continue;
    if (!OL_PUSH(&s->arena, s->stopped, value)) return ol_out_of_memory();
  }
  const char *pattern = unmatched(patterns, &s->stopped);
  if (!pattern) return NULL;
  return ol_with_name_hint(
      OL_BAD_INPUT("the gradient cannot stop at '%s', which matches no value", pattern), graph,
      pattern);
}

static bool is_chosen(const orlop_trainer_options *options, const ol_preselection *decided,
                      const ol_value *value, ol_role role) {
  const char *name = value->name;
  if (role == OL_ROLE_NONE || matches_any(&options->frozen, name)) return false;
  ol_verdict verdict = decided ? decided->verdicts[value->id] : OL_IF_TRAINABLE;
  if (verdict != OL_IF_TRAINABLE) return verdict == OL_TRAINS;
  if (role == OL_ROLE_CONSTANT) return is_named(&options->trainable, name);
  return (!decided && options->trainable.count == 0) || matches_any(&options->trainable, name);
}

static ol_status find_candidates(const ol_model *model, const orlop_trainer_options *options,
                                 const ol_preselection *decided, ol_notes *notes, ol_selection *s) {
  ol_role *roles;
  OL_TRY(ol_find_roles(model, &s->arena, &roles));
  ol_value_list constants = {0};
  const ol_value_list *initializers = &model->graph->initializers;
  for (size_t i = 0; i < initializers->count; i++) {
    ol_value *value = initializers->items[i];
    ol_role role = roles[value->id];
    ol_value_list *list = NULL;
    if (role == OL_ROLE_STATISTIC) {
      list = &s->statistics;
    } else if (is_chosen(options, decided, value, role)) {
      list = &s->parameters;
    } else if (role == OL_ROLE_CONSTANT && ol_type_count(&value->constant->type) > 1 &&
               is_chosen(options, decided, value, OL_ROLE_WEIGHT)) {
      list = &constants;
    }
    if (list && !OL_PUSH(&s->arena, *list, value)) return ol_out_of_memory();
  }
  const char *pattern = unmatched(&options->frozen, initializers);
  if (pattern) {
    return ol_with_name_hint(OL_BAD_INPUT("the frozen pattern '%s' matches no weight", pattern),
                             model->graph, pattern);
  }
  if (!constants.count) return NULL;

  ol_text text = {0};
  ol_text_add(&text, "These are taken for masks, scales or other constants, and train only if ");
  ol_text_add(&text, "given by their exact names: ");
  ol_text_add_names(&text, &constants);
  ol_text_add(&text, ".");
  return ol_note(notes, &text);
}

static ol_status check_choice(const ol_model *model, const ol_patterns *trainable,
                              const ol_objective *objective, const ol_notes *notes,
                              const ol_selection *s) {
  const char *pattern = unmatched(trainable, &s->parameters);
  if (!pattern && s->parameters.count) return NULL;
  const char *output = objective->terms.items[0].prediction->name;
  ol_text text = {0};
  if (pattern) {
    ol_text_add(&text, "the pattern '%s' matches no weight that '%s' depends on", pattern, output);
  } else {
    ol_text_add(&text, "there is nothing to train: no gradient leads from '%s' to a weight",
                output);
    ol_text_add_fitted_attributes(&text, model);
  }
  ol_text_add_notes(&text, notes);
  ol_status error = ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
  return pattern ? ol_with_name_hint(error, model->graph, pattern) : error;
}

ol_status ol_select(const ol_engine *engine, const orlop_trainer_options *options,
                    const ol_preselection *decided, const ol_objective *objective, ol_notes *notes,
                    ol_selection *selection) {
  OL_TRY(find_stopped(engine->model->graph, &options->stopped, selection));
  OL_TRY(find_candidates(engine->model, options, decided, notes, selection));
  OL_TRY(ol_note_randomness(engine->model, notes));
  OL_TRY(ol_keep_reached(engine, objective, notes, selection));
  return check_choice(engine->model, decided ? &decided->required : &options->trainable, objective,
                      notes, selection);
}

ol_status ol_index_selection(ol_selection *selection, const ol_graph *graph) {
  size_t *places = selection->places = OL_NEW(&selection->arena, size_t, graph->values.count);
  if (!places) return ol_out_of_memory();
  const ol_value_list *parameters = &selection->parameters, *statistics = &selection->statistics;
  for (size_t i = 0; i < parameters->count; i++) places[parameters->items[i]->id] = i;
  for (size_t i = 0; i < statistics->count; i++) places[statistics->items[i]->id] = i;
  return NULL;
}

size_t ol_selected_place(const ol_selection *selection, const ol_value_list *values,
                         const ol_value *value) {
  size_t place = value ? selection->places[value->id] : SIZE_MAX;
  return place < values->count && values->items[place] == value ? place : SIZE_MAX;
}
