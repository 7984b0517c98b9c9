#include "train/trainer.h"

#include "api/arguments.h"
#include "train/artifacts/artifacts.h"
#include "train/pass/pass.h"

orlop_status *orlop_trainer_create(const orlop_model *model, const orlop_trainer_options *options,
                                   const orlop_session_options *session_options,
                                   orlop_trainer **trainer) {
  OL_REQUIRE_RESULT(trainer);
  OL_REQUIRE(model);
  return ol_trainer_create(model, options, session_options, /*loads_weights=*/true, trainer);
}

void orlop_trainer_release(orlop_trainer *trainer) {
  ol_trainer_destroy(trainer);
}

orlop_status *orlop_model_check_training(const orlop_model *model,
                                         const orlop_trainer_options *options, char **report) {
  OL_REQUIRE_RESULT(report);
  OL_REQUIRE(model);
  ol_trainer *t;
  OL_TRY(ol_trainer_create(model, options, NULL, /*loads_weights=*/false, &t));
  const ol_value_list *parameters = &t->selection.parameters;
  size_t elements = ol_count_elements(parameters);
  ol_text text = {0};
  ol_text_add(&text, "%zu parameter%s in %zu tensor%s", elements, elements == 1 ? "" : "s",
              parameters->count, parameters->count == 1 ? "" : "s");
  for (size_t i = 0; i < t->notes.sentences.count; i++)
    ol_text_add(&text, "\n%s", t->notes.sentences.items[i]);
  ol_trainer_destroy(t);
  return ol_text_take(&text, report);
}

size_t orlop_trainer_note_count(const orlop_trainer *trainer) {
  return trainer ? trainer->notes.sentences.count : 0;
}

const char *orlop_trainer_note(const orlop_trainer *trainer, size_t index) {
  return index < orlop_trainer_note_count(trainer) ? trainer->notes.sentences.items[index] : NULL;
}

size_t orlop_trainer_label_count(const orlop_trainer *trainer) {
  return trainer ? trainer->objective.labels.count : 0;
}

const char *orlop_trainer_label(const orlop_trainer *trainer, size_t index) {
  return index < orlop_trainer_label_count(trainer) ? trainer->objective.labels.items[index] : NULL;
}

size_t orlop_trainer_prediction_count(const orlop_trainer *trainer) {
  return trainer ? trainer->objective.terms.count : 0;
}

const char *orlop_trainer_prediction(const orlop_trainer *trainer, size_t index) {
  if (index >= orlop_trainer_prediction_count(trainer)) return NULL;
  return trainer->objective.terms.items[index].prediction->name;
}

/* NULL if there is no such graph. */
static const ol_model *model_of(const ol_trainer *t, orlop_graph graph) {
  if (graph != ORLOP_TRAINING_GRAPH && graph != ORLOP_EVALUATION_GRAPH) return NULL;
  if (t && t->artifacts && graph == ORLOP_EVALUATION_GRAPH) t = t->artifacts->evaluator;
  return t ? t->engine.model : NULL;
}

size_t orlop_trainer_input_count(const orlop_trainer *trainer, orlop_graph graph) {
  return orlop_model_input_count(model_of(trainer, graph));
}

const orlop_value_info *orlop_trainer_input(const orlop_trainer *trainer, orlop_graph graph,
                                            size_t index) {
  return orlop_model_input(model_of(trainer, graph), index);
}

size_t orlop_trainer_output_count(const orlop_trainer *trainer, orlop_graph graph) {
  return orlop_model_output_count(model_of(trainer, graph));
}

const orlop_value_info *orlop_trainer_output(const orlop_trainer *trainer, orlop_graph graph,
                                             size_t index) {
  return orlop_model_output(model_of(trainer, graph), index);
}

int orlop_trainer_threads(const orlop_trainer *trainer) {
  return trainer ? (int)ol_pool_threads(trainer->engine.pool) : 0;
}

orlop_status *orlop_trainer_set_mode(orlop_trainer *trainer, unsigned flags) {
  OL_REQUIRE(trainer);
  if (flags & ~(unsigned)ORLOP_MODE_TRAINING)
    return ol_error(ORLOP_INVALID_ARGUMENT, "%u is not a sum of orlop_mode's flags", flags);
  if (trainer->artifacts && (flags | ORLOP_MODE_UPDATE_STATISTICS) != ORLOP_MODE_TRAINING)
    return ol_error(ORLOP_INVALID_ARGUMENT, "a training graph runs its nodes as they are written");
  trainer->mode = flags;
  return NULL;
}

orlop_status *orlop_trainer_allow_not_finite(orlop_trainer *trainer, int allow) {
  OL_REQUIRE(trainer);
  trainer->allows_not_finite = allow;
  return NULL;
}

orlop_status *orlop_trainer_set_seed(orlop_trainer *trainer, uint64_t seed) {
  OL_REQUIRE(trainer);
  trainer->seed = seed;
  trainer->batches = 0;
  return NULL;
}

unsigned orlop_trainer_mode(const orlop_trainer *trainer) {
  return trainer ? trainer->mode : 0;
}

typedef ol_status batch_fn(ol_trainer *t, const ol_batch *batch, float *loss,
                           ol_tensor **predictions);

static ol_status run_batch(const char *function, batch_fn *run, ol_trainer *trainer,
                           const ol_batch *batch, float *loss, ol_tensor **predictions) {
  if (loss) *loss = 0;
  for (size_t i = 0; predictions && i < orlop_trainer_prediction_count(trainer); i++)
    predictions[i] = NULL;
  if (!trainer || !batch) return ol_null_argument(function, trainer ? "batch" : "trainer");
  float result;
  OL_TRY(run(trainer, batch, &result, predictions));
  if (loss) *loss = result;
  return NULL;
}

orlop_status *orlop_trainer_step(orlop_trainer *trainer, const orlop_batch *batch, float *loss,
                                 orlop_tensor **predictions) {
  return run_batch(__func__, ol_trainer_step, trainer, batch, loss, predictions);
}

orlop_status *orlop_trainer_accumulate(orlop_trainer *trainer, const orlop_batch *batch,
                                       float *loss, orlop_tensor **predictions) {
  return run_batch(__func__, ol_trainer_accumulate, trainer, batch, loss, predictions);
}

orlop_status *orlop_trainer_forward(orlop_trainer *trainer, const orlop_batch *batch, float *loss,
                                    orlop_tensor **predictions) {
  return run_batch(__func__, ol_trainer_forward, trainer, batch, loss, predictions);
}

orlop_status *orlop_trainer_evaluate(orlop_trainer *trainer, const orlop_batch *batch, float *loss,
                                     orlop_tensor **predictions) {
  return run_batch(__func__, ol_trainer_evaluate, trainer, batch, loss, predictions);
}

orlop_status *orlop_trainer_backward(orlop_trainer *trainer, orlop_tensor *const *gradients,
                                     size_t count) {
  OL_REQUIRE(trainer);
  OL_REQUIRE_EACH(gradients, count);
  return ol_trainer_backward(trainer, gradients, count);
}

orlop_status *orlop_trainer_update(orlop_trainer *trainer) {
  OL_REQUIRE(trainer);
  return ol_trainer_update(trainer, /*by_mean=*/false);
}

orlop_status *orlop_trainer_reset_gradients(orlop_trainer *trainer) {
  OL_REQUIRE(trainer);
  ol_trainer_reset_gradients(trainer);
  return NULL;
}

orlop_status *orlop_trainer_reset_gradients_lazily(orlop_trainer *trainer) {
  OL_REQUIRE(trainer);
  if (trainer->waiting) {
    ol_trainer_reset_gradients(trainer); /* the next batch has begun */
  } else {
    ol_gradients_spend(&trainer->gradients);
  }
  return NULL;
}

orlop_status *orlop_trainer_run(orlop_trainer *trainer, const orlop_batch *batch,
                                const char *const *output_names, orlop_tensor **outputs,
                                size_t output_count) {
  if (output_count) OL_REQUIRE(outputs);
  for (size_t i = 0; i < output_count; i++) outputs[i] = NULL;
  OL_REQUIRE(trainer);
  OL_REQUIRE(batch);
  OL_REQUIRE_EACH(output_names, output_count);
  return ol_run_trained(trainer, batch, output_names, outputs, output_count);
}

uint64_t orlop_trainer_step_count(const orlop_trainer *trainer) {
  return trainer ? trainer->optimizer.steps : 0;
}

double orlop_trainer_rate(const orlop_trainer *trainer) {
  return trainer ? ol_trainer_rate(trainer) : 0;
}

double orlop_trainer_base_rate(const orlop_trainer *trainer) {
  return trainer ? trainer->optimizer.settings.values[OL_RATE] : 0;
}

orlop_status *orlop_trainer_set_rate(orlop_trainer *trainer, double rate) {
  OL_REQUIRE(trainer);
  return ol_trainer_set_rate(trainer, rate);
}

orlop_status *orlop_trainer_plan_memory(orlop_trainer *trainer, const orlop_batch *batch,
                                        orlop_memory_plan *plan) {
  OL_CLEAR_SIZED(plan, is_partial);
  OL_REQUIRE(trainer);
  OL_REQUIRE(batch);
  orlop_memory_plan whole = {plan->size};
  OL_TRY(ol_plan_memory(trainer, batch, &whole));
  memcpy(plan, &whole, OL_MIN(whole.size, sizeof whole));
  return NULL;
}

orlop_status *orlop_trainer_fit(orlop_trainer *trainer, const orlop_fit *fit) {
  OL_REQUIRE(trainer);
  orlop_fit whole;
  OL_READ_SIZED(fit, whole, after_epoch_user);
  return ol_trainer_fit(trainer, &whole);
}

void orlop_trainer_position(const orlop_trainer *trainer, uint64_t *epoch, uint64_t *offset) {
  if (epoch) *epoch = trainer ? trainer->position.epoch : 0;
  if (offset) *offset = trainer ? trainer->position.offset : 0;
}

orlop_status *orlop_trainer_set_position(orlop_trainer *trainer, uint64_t epoch, uint64_t offset) {
  OL_REQUIRE(trainer);
  trainer->position = (ol_position){epoch, offset};
  return NULL;
}

orlop_status *orlop_trainer_shuffled_samples(const orlop_trainer *trainer, uint64_t total,
                                             uint64_t epoch, uint64_t offset, uint64_t *samples,
                                             size_t count) {
  OL_REQUIRE(trainer);
  if (count) OL_REQUIRE(samples);
  if (offset > total || count > total - offset) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the samples that are asked for go past 'total'");
  }
  ol_shuffled_samples(trainer, total, epoch, offset, samples, count);
  return NULL;
}
