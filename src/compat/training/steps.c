/* The steps of an OrtTrainingSession. As in ONNX Runtime, their run options have no effect. */
#include "compat/training/training.h"
#include "compat/values/value.h"
#include "train/artifacts/artifacts.h"

static _Atomic uint64_t seed;
static _Atomic uint64_t seedings;

static ol_status SetSeed(int64_t value) {
  atomic_store(&seed, (uint64_t)value);
  atomic_fetch_add(&seedings, 1);
  return NULL;
}

static ol_status follow_seed(OrtTrainingSession *session) {
  uint64_t latest = atomic_load(&seedings);
  if (session->seedings == latest) return NULL;
  session->seedings = latest;
  return orlop_trainer_set_seed(session->trainer, atomic_load(&seed));
}

typedef struct {
  orlop_trainer *trainer;
  orlop_graph graph;
  ol_batch batch;
  const char **names;
  ol_tensor **results;
  size_t result_count;
} step;

static ol_status check_count(const char *what, size_t given, size_t expected) {
  if (given == expected) return NULL;
  return ol_ort_error(ORT_RUNTIME_EXCEPTION, "the graph has %zu %s%s, but the call has %zu",
                      expected, what, expected == 1 ? "" : "s", given);
}

static ol_status feed(step *s, const OrtValue *const *inputs, size_t count) {
  OL_TRY(check_count("input", count, orlop_trainer_input_count(s->trainer, s->graph)));
  for (size_t i = 0; i < count; i++) {
    const char *name = orlop_value_name(orlop_trainer_input(s->trainer, s->graph, i));
    ol_tensor *tensor;
    OL_TRY(ol_ort_value_content(inputs[i], &tensor));
    ol_status status = orlop_batch_set_input(&s->batch, name, tensor);
    ol_tensor_release(tensor);
    OL_TRY(status);
  }
  return NULL;
}

/* A call may ask for no output at all. */
static ol_status compute(step *s, size_t output_count) {
  size_t count = orlop_trainer_output_count(s->trainer, s->graph);
  if (output_count) OL_TRY(check_count("output", output_count, count));
  s->names = OL_NEW(&s->batch.arena, const char *, count);
  s->results = OL_NEW(&s->batch.arena, ol_tensor *, count);
  if (!s->names || !s->results) return ol_out_of_memory();
  s->result_count = count;
  for (size_t i = 0; i < count; i++)
    s->names[i] = orlop_value_name(orlop_trainer_output(s->trainer, s->graph, i));
  if (s->graph == ORLOP_TRAINING_GRAPH)
    return orlop_trainer_accumulate(s->trainer, &s->batch, NULL, s->results);
  return orlop_trainer_run(s->trainer, &s->batch, s->names, s->results, count);
}

static ol_status take_step(step s, size_t input_count, const OrtValue *const *inputs,
                           size_t output_count, OrtValue **outputs) {
  ol_status status = feed(&s, inputs, input_count);
  if (!status) status = compute(&s, output_count);
  if (!status) status = ol_ort_deliver(s.names, s.results, outputs, output_count);
  ol_tensors_release(s.results, s.result_count);
  ol_batch_clear(&s.batch);
  return ol_ort_thrown(status);
}

static ol_status TrainStep(OrtTrainingSession *session, const void *run_options, size_t input_count,
                           const OrtValue *const *inputs, size_t output_count, OrtValue **outputs) {
  OL_REQUIRE(session);
  OL_REQUIRE_EACH(inputs, input_count);
  if (output_count) OL_REQUIRE(outputs);
  OL_TRY(ol_ort_failed(ol_check_has_elements(session->trainer)));
  OL_TRY(follow_seed(session));
  return take_step((step){session->trainer, ORLOP_TRAINING_GRAPH}, input_count, inputs,
                   output_count, outputs);
}

static ol_status EvalStep(const OrtTrainingSession *session, const void *run_options,
                          size_t input_count, const OrtValue *const *inputs, size_t output_count,
                          OrtValue **outputs) {
  OL_REQUIRE(session);
  OL_REQUIRE_EACH(inputs, input_count);
  if (output_count) OL_REQUIRE(outputs);
  OL_TRY(ol_ort_failed(ol_check_has_elements(session->trainer)));
  OL_TRY(ol_ort_thrown(ol_find_evaluator(session->trainer, &(ol_trainer *){NULL})));
  return take_step((step){session->trainer, ORLOP_EVALUATION_GRAPH}, input_count, inputs,
                   output_count, outputs);
}

static ol_status LazyResetGrad(OrtTrainingSession *session) {
  OL_REQUIRE(session);
  return orlop_trainer_reset_gradients_lazily(session->trainer);
}

static ol_status OptimizerStep(OrtTrainingSession *session, const void *run_options) {
  OL_REQUIRE(session);
  return ol_ort_failed(orlop_trainer_update(session->trainer));
}

static ol_status SetLearningRate(OrtTrainingSession *session, float rate) {
  OL_REQUIRE(session);
  return ol_ort_failed(orlop_trainer_set_rate(session->trainer, rate));
}

static ol_status GetLearningRate(const OrtTrainingSession *session, float *rate) {
  OL_REQUIRE_RESULT(rate);
  OL_REQUIRE(session);
  OL_TRY(ol_ort_thrown(ol_check_has_optimizer(session->trainer)));
  *rate = (float)orlop_trainer_rate(session->trainer);
  return NULL;
}

static ol_status RegisterLinearLRScheduler(OrtTrainingSession *session, int64_t warmup_steps,
                                           int64_t total_steps, float rate) {
  OL_REQUIRE(session);
  return ol_ort_failed(
      orlop_trainer_set_linear_scheduler(session->trainer, warmup_steps, total_steps, rate));
}

static ol_status SchedulerStep(OrtTrainingSession *session) {
  OL_REQUIRE(session);
  return ol_ort_failed(orlop_trainer_step_scheduler(session->trainer));
}

const ol_ort_entry ol_ort_step_slots[] = {
    OL_SLOT(SetSeed),         OL_SLOT(TrainStep),
    OL_SLOT(EvalStep),        OL_SLOT(LazyResetGrad),
    OL_SLOT(OptimizerStep),   OL_SLOT(SetLearningRate),
    OL_SLOT(GetLearningRate), OL_SLOT(RegisterLinearLRScheduler),
    OL_SLOT(SchedulerStep),   {0},
};
