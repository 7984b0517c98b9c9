#include "training/trainer.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/results.h"
#include "models/head.h"
#include "models/open.h"
#include "training/lora.h"

#define BODY_RATE_SCALE 0.1

static void set(orlop_trainer_options *training, const char *name, double value) {
  check(orlop_trainer_options_set_hyperparameter(training, name, value));
}

/* What was not given is not set, since the library refuses what an optimizer or schedule lacks. */
static void choose_optimizer(orlop_trainer_options *training, const options *given) {
  check(orlop_trainer_options_set_optimizer(training, given->optimizer));
  check(orlop_trainer_options_set_schedule(training, given->schedule));
  set(training, "warmup_steps", (double)given->warmup_steps);
  set(training, "clip_norm", given->clip_norm);
  set(training, "accumulation", given->accumulate);
  if (given->lr > 0) set(training, "lr", given->lr);
  if (given->momentum > 0) set(training, "momentum", given->momentum);
  if (given->nesterov) set(training, "nesterov", 1);
  if (given->weight_decay >= 0) set(training, "weight_decay", given->weight_decay);
  if (given->step_size) set(training, "step_size", given->step_size);
  if (given->gamma >= 0) set(training, "gamma", given->gamma);
  if (given->beta1 >= 0) set(training, "beta1", given->beta1);
  if (given->beta2 >= 0) set(training, "beta2", given->beta2);
  if (given->eps >= 0) set(training, "eps", given->eps);
  if (given->total_steps) set(training, "total_steps", given->total_steps);
}

static void add_group(orlop_trainer_options *training, const options *given, const char *argument) {
  const char *colon = strrchr(argument, ':');
  char *pattern = format_text("%.*s", colon ? (int)(colon - argument) : 0, argument);
  string_list settings = split_at_commas(colon ? colon + 1 : "");
  for (size_t i = 0; i < settings.count; i++) {
    char *equals = strchr(settings.items[i], '=');
    if (!equals) fail_usage(given->command, "--group takes PATTERN:KEY=NUMBER, not '%s'", argument);
    *equals = '\0';
    check(orlop_trainer_options_set_group(training, pattern, settings.items[i],
                                          parse_number(given, "--group", equals + 1)));
  }
  string_list_free(&settings);
  free(pattern);
}

/* A pretrained body changes more slowly than its new head. An adapter is new too. */
static bool slows_body(const options *given) {
  return given->new_head && !trains_adapter(given) && !given->groups.count;
}

static void choose_groups(orlop_trainer_options *training, const options *given) {
  if (slows_body(given)) {
    check(orlop_trainer_options_set_group(training, "*", "lr_scale", BODY_RATE_SCALE));
    check(orlop_trainer_options_set_group(training, HEAD_WEIGHTS, "lr_scale", 1));
  }
  if (given->new_head && (trains_adapter(given) || given->trainable.count)) {
    check(orlop_trainer_options_add_trainable(training, HEAD_WEIGHTS));
  }
  for (size_t i = 0; i < given->groups.count; i++)
    add_group(training, given, given->groups.items[i]);
}

static orlop_status *tie(orlop_trainer_options *training, const char *argument) {
  const char *equals = strchr(argument, '=');
  if (!equals) return orlop_trainer_options_tie(training, argument, NULL);
  char *pattern = format_text("%.*s", (int)(equals - argument), argument);
  orlop_status *status = orlop_trainer_options_tie(training, pattern, equals + 1);
  free(pattern);
  return status;
}

static void add_patterns(orlop_trainer_options *training, const string_list *patterns,
                         orlop_status *(*add)(orlop_trainer_options *, const char *)) {
  for (size_t i = 0; i < patterns->count; i++) check(add(training, patterns->items[i]));
}

orlop_trainer_options *trainer_options(const options *given) {
  orlop_trainer_options *training;
  check(orlop_trainer_options_create(&training));
  choose_optimizer(training, given);
  choose_groups(training, given);
  check(orlop_trainer_options_set_seed(training, given->seed));
  check(orlop_trainer_options_set_recompute(training, given->recompute));
  add_patterns(training, &given->trainable, orlop_trainer_options_add_trainable);
  add_patterns(training, &given->frozen, orlop_trainer_options_add_frozen);
  add_patterns(training, &given->stopped, orlop_trainer_options_stop_gradient);
  add_patterns(training, &given->tied, tie);
  add_patterns(training, &given->untied, orlop_trainer_options_untie);
  choose_lora(training, given);
  return training;
}

static orlop_loss *add_term(orlop_trainer_options *training, const options *given,
                            const objective *goal) {
  orlop_loss *term;
  if (goal->kind != FOR_GRAPH) {
    check(orlop_trainer_options_add_loss(training, goal->loss, goal->value, &term));
    return term;
  }
  orlop_model *graph;
  check(orlop_model_load(given->loss_graph, &graph));
  check(orlop_trainer_options_add_loss_graph(training, graph, given->compared_value, &term));
  orlop_model_release(graph);
  return term;
}

/* A lone term gets every flag, so that the library refuses one that it lacks. */
static void add_losses(orlop_trainer_options *training, const options *given,
                       const objectives *goals) {
  for (const objective *goal = goals->terms; goal < goals->terms + goals->count; goal++) {
    orlop_loss *term = add_term(training, given, goal);
    if (objective_has_classes(goal)) { /* from the end, in case a batch of one is squeezed away */
      check(orlop_loss_set(term, "class_axis", goal->class_axis - goal->prediction.rank));
    }
    if (goals->count == 1 || objective_has_classes(goal)) {
      if (given->label_smoothing > 0)
        check(orlop_loss_set(term, "label_smoothing", given->label_smoothing));
      if (given->ignore_index) check(orlop_loss_set(term, "ignore_index", goal->ignored));
    }
    if (given->delta > 0 && (goals->count == 1 || is_same_text(goal->loss, "huber"))) {
      check(orlop_loss_set(term, "delta", given->delta));
    }
    if (goal->weight != 1) check(orlop_loss_set(term, "weight", goal->weight));
    if (goal->class_weights) {
      check(orlop_loss_set_class_weights(term, goal->class_weights, goal->class_weight_count));
    }
  }
}

static void choose_mode(orlop_trainer *trainer, const options *given) {
  unsigned mode = orlop_trainer_mode(trainer);
  if (given->freeze_statistics) mode &= ORLOP_MODE_DROPOUT;
  if (given->keep_statistics) mode &= ~(unsigned)ORLOP_MODE_UPDATE_STATISTICS;
  if (given->no_dropout) mode &= ~(unsigned)ORLOP_MODE_DROPOUT;
  check(orlop_trainer_set_mode(trainer, mode));
  check(orlop_trainer_allow_not_finite(trainer, given->allow_not_finite));
}

/* Releases `training`. */
static orlop_trainer *create_trainer(const orlop_model *model, const options *given,
                                     orlop_trainer_options *training) {
  orlop_session_options *settings = session_options(given);
  orlop_trainer *trainer;
  check(orlop_trainer_create(model, training, settings, &trainer));
  orlop_session_options_release(settings);
  orlop_trainer_options_release(training);
  return trainer;
}

orlop_trainer *open_trainer(const orlop_model *model, const options *given,
                            const objectives *goals) {
  orlop_trainer_options *training = trainer_options(given);
  add_losses(training, given, goals);
  orlop_trainer *trainer = create_trainer(model, given, training);
  choose_mode(trainer, given);
  if (given->first_weights) {
    check(orlop_trainer_load(trainer, ORLOP_CHECKPOINT_WEIGHTS_ONLY, given->first_weights));
  }
  for (size_t i = 0; i < given->reinitialized.count; i++) {
    check(orlop_trainer_reinitialize(trainer, given->reinitialized.items[i], given->seed));
  }
  return trainer;
}

static bool is_output(const orlop_model *model, const char *name) {
  for (size_t i = 0; i < orlop_model_output_count(model); i++) {
    if (strcmp(orlop_value_name(orlop_model_output(model, i)), name) == 0) return true;
  }
  return false;
}

/* A trainer must have something to train, so it gets a zero that the model does not read. */
orlop_trainer *open_evaluator(const orlop_model *model, const options *given,
                              const objectives *goals) {
  const char *idle = "orlop.eval.idle";
  orlop_builder *builder;
  check(orlop_builder_from_model(model, &builder));
  orlop_tensor *zero = tensor_of_shape(&(shape){ORLOP_FLOAT32, 1, {2}});
  orlop_builder_set_initializer(builder, idle, zero);
  orlop_tensor_release(zero);
  orlop_builder_add_output(builder, idle);
  for (const objective *goal = goals->terms; goal < goals->terms + goals->count; goal++) {
    if (!is_output(model, goal->value)) orlop_builder_add_output(builder, goal->value);
  }
  orlop_model *extended;
  check(orlop_builder_finish(builder, &extended));
  orlop_builder_release(builder);

  orlop_trainer_options *training;
  check(orlop_trainer_options_create(&training));
  add_losses(training, given, goals);
  check(orlop_trainer_options_add_loss(training, "model", idle, NULL));
  check(orlop_trainer_options_add_trainable(training, idle));
  orlop_trainer *trainer = create_trainer(extended, given, training);
  orlop_model_release(extended);
  return trainer;
}

static void print_optimizer(const options *given) {
  say_field("optimizer", "%s, learning rate %g", given->optimizer, given->lr);
  if (slows_body(given)) say(" for the new head, and %g for the rest", given->lr * BODY_RATE_SCALE);
  if (given->momentum > 0) {
    say(", %smomentum %g", given->nesterov ? "Nesterov " : "", given->momentum);
  }
  if (given->weight_decay >= 0) say(", weight decay %g", given->weight_decay);
  if (given->clip_norm > 0) say(", gradients clipped to %g", given->clip_norm);
  if (given->accumulate > 1) say(", %d batches for each update", given->accumulate);
  say("\n");
}

void print_trainer(const orlop_trainer *trainer, const options *given) {
  size_t tensors = orlop_trainer_parameter_count(trainer);
  size_t parameters = 0;
  for (size_t i = 0; i < tensors; i++) {
    shape weight = shape_of_value(orlop_trainer_parameter(trainer, i));
    parameters += shape_count(&weight);
  }
  print_optimizer(given);
  put_integer("trainable_parameters", (int64_t)parameters);
  say_field("trainable", "%zu parameter%s in %zu tensor%s%s\n", parameters, plural(parameters),
            tensors, plural(tensors), given->freeze_statistics ? ", statistics frozen" : "");
}

void print_memory(orlop_trainer *trainer, const orlop_batch *batch) {
  orlop_memory_plan plan = {.size = sizeof plan};
  check(orlop_trainer_plan_memory(trainer, batch, &plan));
  say_field("memory", "%s", plan.is_partial ? "at least " : "");
  say_size("", (double)(plan.weights + plan.gradients + plan.optimizer + plan.activations));
  say_size(": weights ", (double)plan.weights);
  say_size(", gradients ", (double)plan.gradients);
  say_size(", optimizer ", (double)plan.optimizer);
  say_size(", activations ", (double)plan.activations);
  say("\n");
}

void print_notes(const orlop_trainer *trainer) {
  for (size_t i = 0; i < orlop_trainer_note_count(trainer); i++) {
    say_lines("note", orlop_trainer_note(trainer, i));
  }
}
