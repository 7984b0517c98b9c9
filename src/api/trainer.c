#include "train/trainer.h"

#include <string.h>

#include "api/arguments.h"
#include "base/memory.h"

orlop_status *orlop_trainer_options_create(orlop_trainer_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_trainer_options_release(orlop_trainer_options *options) {
  if (options) ol_arena_release(&options->arena);
  ol_free(options);
}

orlop_status *orlop_trainer_options_set_loss(orlop_trainer_options *options, const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return ol_choose_loss(options, name);
}

orlop_status *orlop_trainer_options_set_output(orlop_trainer_options *options, const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  const char *copy = ol_arena_string(&options->arena, name);
  if (!copy) return ol_out_of_memory();
  options->output = copy;
  return NULL;
}

orlop_status *orlop_trainer_options_set_optimizer(orlop_trainer_options *options,
                                                  const char *name) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return ol_choose_optimizer(&options->optimizer, name);
}

orlop_status *orlop_trainer_options_set_hyperparameter(orlop_trainer_options *options,
                                                       const char *name, double value) {
  OL_REQUIRE(options);
  OL_REQUIRE(name);
  return ol_set_hyperparameter(&options->optimizer, name, value);
}

orlop_status *orlop_trainer_options_add_trainable(orlop_trainer_options *options,
                                                  const char *pattern) {
  OL_REQUIRE(options);
  OL_REQUIRE(pattern);
  const char *copy = ol_arena_string(&options->arena, pattern);
  return copy && OL_PUSH(&options->arena, options->trainable, copy) ? NULL : ol_out_of_memory();
}

orlop_status *orlop_trainer_options_set_seed(orlop_trainer_options *options, uint64_t seed) {
  OL_REQUIRE(options);
  options->seed = seed;
  return NULL;
}

orlop_status *orlop_trainer_create(const orlop_model *model, const orlop_trainer_options *options,
                                   const orlop_session_options *session_options,
                                   orlop_trainer **trainer) {
  OL_REQUIRE_RESULT(trainer);
  OL_REQUIRE(model);
  return ol_trainer_create(model, options, session_options, trainer);
}

void orlop_trainer_release(orlop_trainer *trainer) {
  ol_trainer_destroy(trainer);
}

orlop_status *orlop_trainer_step(orlop_trainer *trainer, const char *const *input_names,
                                 orlop_tensor *const *inputs, size_t input_count,
                                 orlop_tensor *labels, float *loss) {
  if (loss) *loss = 0;
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(input_names, input_count);
  OL_REQUIRE_EACH(inputs, input_count);
  OL_REQUIRE(labels);
  float result;
  OL_TRY(ol_trainer_step(trainer, (ol_feeds){input_names, inputs, input_count}, labels, &result));
  if (loss) *loss = result;
  return NULL;
}

orlop_status *orlop_trainer_evaluate(orlop_trainer *trainer, const char *const *input_names,
                                     orlop_tensor *const *inputs, size_t input_count,
                                     orlop_tensor *labels, float *loss,
                                     orlop_tensor **predictions) {
  if (loss) *loss = 0;
  if (predictions) *predictions = NULL;
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(input_names, input_count);
  OL_REQUIRE_EACH(inputs, input_count);
  OL_REQUIRE(labels);
  float result;
  ol_tensor *output;
  ol_feeds feeds = {input_names, inputs, input_count};
  OL_TRY(ol_trainer_evaluate(trainer, feeds, labels, &result, &output));
  if (loss) *loss = result;
  if (predictions) {
    *predictions = output;
  } else {
    ol_tensor_release(output);
  }
  return NULL;
}

int orlop_trainer_threads(const orlop_trainer *trainer) {
  return trainer ? (int)ol_pool_threads(trainer->engine.pool) : 0;
}

size_t orlop_trainer_parameter_count(const orlop_trainer *trainer) {
  return trainer ? trainer->selection.parameters.count : 0;
}

const orlop_value_info *orlop_trainer_parameter(const orlop_trainer *trainer, size_t index) {
  if (index >= orlop_trainer_parameter_count(trainer)) return NULL;
  return trainer->selection.parameters.items[index];
}

static const ol_tensor *find_stored(const ol_value_list *values, const ol_store *store,
                                    const char *name) {
  for (size_t i = 0; i < values->count; i++) {
    if (strcmp(values->items[i]->name, name) == 0) return store->tensors[i];
  }
  return NULL;
}

static ol_status copy_stored(const ol_tensor *stored, const char *name, ol_tensor **copy) {
  if (!stored) return ol_error(ORLOP_INVALID_ARGUMENT, "'%s' is not being trained", name);
  return ol_tensor_from_data(&stored->type, stored->data, copy);
}

orlop_status *orlop_trainer_read_parameter(const orlop_trainer *trainer, const char *name,
                                           orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  const ol_tensor *stored = find_stored(&trainer->selection.parameters, &trainer->weights, name);
  if (!stored) stored = find_stored(&trainer->selection.statistics, &trainer->statistics, name);
  return copy_stored(stored, name, tensor);
}

orlop_status *orlop_trainer_read_gradient(const orlop_trainer *trainer, const char *name,
                                          orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  OL_REQUIRE(trainer);
  OL_REQUIRE(name);
  if (!trainer->has_gradients) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "there are gradients only after a step has succeeded");
  }
  return copy_stored(find_stored(&trainer->selection.parameters, &trainer->gradients, name), name,
                     tensor);
}

orlop_status *orlop_trainer_export(const orlop_trainer *trainer, orlop_model **model) {
  OL_REQUIRE_RESULT(model);
  OL_REQUIRE(trainer);
  return ol_trainer_export(trainer, model);
}
