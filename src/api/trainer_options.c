#include <math.h>

#include "api/arguments.h"
#include "base/memory.h"
#include "lora/adapter.h"
#include "ops/common.h"
#include "train/options.h"

orlop_status *orlop_trainer_options_create(orlop_trainer_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_trainer_options_release(orlop_trainer_options *options) {
  if (!options) return;
  for (size_t i = 0; i < options->losses.count; i++) {
    ol_model_release(options->losses.items[i]->graph);
    ol_tensor_release(options->losses.items[i]->built_in.class_weights);
  }
  ol_adapter_release(options->adapter);
  ol_arena_release(&options->arena);
  ol_free(options);
}

/* The built-in losses have the places of their kinds. */
enum { MODEL_LOSS = OL_HUBER + 1, EXTERNAL_LOSS };

static const char *const loss_names[] = {[OL_CROSS_ENTROPY] = "cross_entropy",
                                         [OL_BCE_WITH_LOGITS] = "bce_with_logits",
                                         [OL_MSE] = "mse",
                                         [OL_L1] = "l1",
                                         [OL_HUBER] = "huber",
                                         [MODEL_LOSS] = "model",
                                         [EXTERNAL_LOSS] = "external"};

static ol_status add_term(orlop_trainer_options *options, orlop_loss loss, const char *output,
                          orlop_loss **term) {
  loss.weight = 1;
  loss.output = output ? ol_arena_string(&options->arena, output) : NULL;
  orlop_loss *added = ol_arena_copy(&options->arena, &loss, 1, sizeof loss);
  if (!added || (output && !loss.output) || !OL_PUSH(&options->arena, options->losses, added))
    return ol_out_of_memory();
  ol_model_retain(loss.graph);
  if (term) *term = added;
  return NULL;
}

orlop_status *orlop_trainer_options_add_loss(orlop_trainer_options *options, const char *kind,
                                             const char *output, orlop_loss **term) {
  if (term) *term = NULL;
  OL_REQUIRE(options);
  OL_REQUIRE(kind);
  size_t index;
  OL_TRY(ol_choose("loss", loss_names, OL_COUNT(loss_names), kind, &index));
  orlop_loss loss = {0};
  if (index < MODEL_LOSS) {
    loss.built_in.kind = (ol_loss_kind)index;
  } else {
    loss.source = index == MODEL_LOSS ? OL_IN_MODEL : OL_EXTERNAL;
  }
  return add_term(options, loss, output, term);
}

orlop_status *orlop_trainer_options_add_loss_graph(orlop_trainer_options *options,
                                                   const orlop_model *graph, const char *output,
                                                   orlop_loss **term) {
  if (term) *term = NULL;
  OL_REQUIRE(options);
  OL_REQUIRE(graph);
  return add_term(options, (orlop_loss){OL_FROM_GRAPH, .graph = (ol_model *)graph}, output, term);
}

static bool is_kind(const orlop_loss *term, ol_loss_kind kind) {
  return term->source == OL_BUILT_IN && term->built_in.kind == kind;
}

static ol_status lacks(const orlop_loss *term, const char *name) {
  const char *kind = term->source == OL_FROM_GRAPH ? "graph"
                     : term->source == OL_IN_MODEL ? loss_names[MODEL_LOSS]
                     : term->source == OL_EXTERNAL ? loss_names[EXTERNAL_LOSS]
                                                   : loss_names[term->built_in.kind];
  return OL_BAD_INPUT("the loss '%s' has no '%s'", kind, name);
}

static ol_status demand(bool is_met, const char *name, double value, const char *what) {
  return is_met ? NULL : OL_BAD_INPUT("'%s' is %g, but must be %s", name, value, what);
}

orlop_status *orlop_loss_set(orlop_loss *term, const char *name, double value) {
  OL_REQUIRE(term);
  OL_REQUIRE(name);
  OL_TRY(demand(isfinite((float)value), name, value, "finite"));
  ol_loss *loss = &term->built_in;
  bool has_classes = is_kind(term, OL_CROSS_ENTROPY);
  if (term->source != OL_EXTERNAL && strcmp(name, "weight") == 0) {
    term->weight = value;
  } else if (has_classes && strcmp(name, "label_smoothing") == 0) {
    OL_TRY(demand(value >= 0 && value <= 1, name, value, "from 0 to 1"));
    loss->smoothing = value;
  } else if (has_classes && strcmp(name, "ignore_index") == 0) {
    OL_TRY(demand(value == floor(value) && fabs(value) <= 0x1p53, name, value, "a whole number"));
    loss->has_ignore_index = true;
    loss->ignore_index = (int64_t)value;
  } else if (has_classes && strcmp(name, "class_axis") == 0) {
    OL_TRY(demand(value == floor(value) && fabs(value) <= OL_MAX_RANK, name, value, "an axis"));
    loss->has_class_axis = true;
    loss->class_axis = (int)value;
  } else if (is_kind(term, OL_HUBER) && strcmp(name, "delta") == 0) {
    OL_TRY(demand((float)value > 0, name, value, "above 0"));
    loss->delta = value;
  } else {
    return lacks(term, name);
  }
  return NULL;
}

orlop_status *orlop_loss_set_class_weights(orlop_loss *term, const float *weights, size_t count) {
  OL_REQUIRE(term);
  OL_REQUIRE(weights);
  if (!is_kind(term, OL_CROSS_ENTROPY) && !is_kind(term, OL_BCE_WITH_LOGITS))
    return lacks(term, "class_weights");
  ol_type type;
  OL_TRY(ol_type_make(ORLOP_FLOAT32, &(int64_t){(int64_t)count}, 1, &type));
  ol_loss changed = term->built_in;
  OL_TRY(ol_tensor_from_data(&type, weights, &changed.class_weights));
  ol_status status = ol_check_loss(&changed);
  ol_tensor_release(status ? changed.class_weights : term->built_in.class_weights);
  if (!status) term->built_in = changed;
  return status;
}

orlop_status *orlop_trainer_options_set_optimizer(orlop_trainer_options *options,
                                                  const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  size_t index;
  OL_TRY(ol_choose("optimizer", ol_optimizer_names, OL_OPTIMIZER_COUNT, name, &index));
  options->settings.optimizer = (ol_optimizer_kind)index;
  return NULL;
}

orlop_status *orlop_trainer_options_set_schedule(orlop_trainer_options *options, const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  size_t index;
  OL_TRY(ol_choose("schedule", ol_schedule_names, OL_SCHEDULE_COUNT, name, &index));
  options->settings.schedule = (ol_schedule_kind)index;
  return NULL;
}

orlop_status *orlop_trainer_options_set_hyperparameter(orlop_trainer_options *options,
                                                       const char *name, double value) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  ol_hyperparameter which;
  OL_TRY(ol_find_hyperparameter(name, &which));
  OL_TRY(ol_check_hyperparameter(which, value));
  options->settings.given[which] = true;
  options->settings.values[which] = value;
  return NULL;
}

orlop_status *orlop_trainer_options_set_group(orlop_trainer_options *options, const char *pattern,
                                              const char *name, double value) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  OL_REQUIRE(name);
  ol_group_setting setting = {.value = value};
  OL_TRY(ol_find_hyperparameter(name, &setting.which));
  if (setting.which >= OL_GROUP_HYPERPARAMETER_COUNT)
    return OL_BAD_INPUT("'%s' holds for all weights, so a group cannot set it", name);
  OL_TRY(ol_check_hyperparameter(setting.which, value));
  setting.pattern = ol_arena_string(&options->arena, pattern);
  bool added = setting.pattern && OL_PUSH(&options->arena, options->groups, setting);
  return added ? NULL : ol_out_of_memory();
}

static ol_status add_pattern(orlop_trainer_options *options, ol_patterns *list,
                             const char *pattern) {
  const char *copy = ol_arena_string(&options->arena, pattern);
  return copy && OL_PUSH(&options->arena, *list, copy) ? NULL : ol_out_of_memory();
}

orlop_status *orlop_trainer_options_add_trainable(orlop_trainer_options *options,
                                                  const char *pattern) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  return add_pattern(options, &options->trainable, pattern);
}

orlop_status *orlop_trainer_options_add_frozen(orlop_trainer_options *options,
                                               const char *pattern) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  return add_pattern(options, &options->frozen, pattern);
}

orlop_status *orlop_trainer_options_stop_gradient(orlop_trainer_options *options,
                                                  const char *pattern) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  return add_pattern(options, &options->stopped, pattern);
}

orlop_status *orlop_trainer_options_tie(orlop_trainer_options *options, const char *pattern,
                                        const char *to) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  ol_arena *arena = &options->arena;
  ol_tie tie = {ol_arena_string(arena, pattern), to ? ol_arena_string(arena, to) : NULL};
  bool added = tie.pattern && (tie.to || !to) && OL_PUSH(arena, options->ties, tie);
  return added ? NULL : ol_out_of_memory();
}

orlop_status *orlop_trainer_options_untie(orlop_trainer_options *options, const char *pattern) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  return add_pattern(options, &options->untied, pattern);
}

orlop_status *orlop_trainer_options_set_seed(orlop_trainer_options *options, uint64_t seed) {
  OL_REQUIRE(options);
  options->seed = seed;
  return NULL;
}

orlop_status *orlop_trainer_options_set_recompute(orlop_trainer_options *options, int recompute) {
  OL_REQUIRE(options);
  options->recomputes = recompute != 0;
  return NULL;
}
