#include "train/pass/pass.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "base/random.h"
#include "ops/common.h"
#include "ops/marks.h"
#include "runtime/measure.h"
#include "runtime/recipe.h"
#include "train/artifacts/artifacts.h"
#include "train/pass/not_finite.h"
#include "train/pass/reducer.h"

static ol_status give_state(const ol_value_list *initializers, const ol_store *store,
                            size_t feed_count, ol_request *request) {
  for (size_t i = 0; i < initializers->count; i++) {
    const ol_value *value = initializers->items[i];
    for (size_t f = 0; f < feed_count; f++) {
      if (request->given[f].value == value)
        return OL_BAD_INPUT("'%s' is being trained, so it cannot be fed", value->name);
    }
    request->given[request->given_count++] = ol_given_state(value, store->tensors[i]);
  }
  return NULL;
}

/* A batch may feed a frozen weight, which then takes the place of its override too. */
static void give_overrides(const ol_tensor_set *overrides, size_t feed_count, ol_request *request) {
  for (size_t i = 0; i < overrides->tensors.count; i++) {
    ol_named_tensor entry = overrides->tensors.items[i];
    ol_given given = {ol_graph_find(request->graph, entry.name), entry.tensor, entry.tensor->type,
                      .is_constant = true};
    bool is_fed = false;
    for (size_t f = 0; f < feed_count; f++)
      is_fed = is_fed || request->given[f].value == given.value;
    if (!is_fed) request->given[request->given_count++] = given;
  }
}

static ol_mode mode_for(unsigned flag) {
  return flag ? OL_MODE_TRAINING : OL_MODE_EVALUATION;
}

/* Artifacts run as they are written, but ONNX Runtime's generator has each BatchNorm train. */
static ol_modes modes_for(const ol_trainer *t, unsigned mode) {
  ol_modes modes = {mode_for(mode & ORLOP_MODE_BATCH_STATISTICS),
                    mode_for(mode & ORLOP_MODE_DROPOUT)};
  if (!t->artifacts) return modes;
  return (ol_modes){t->artifacts->graph.is_forward_only ? modes.batch_norm : OL_MODE_AS_WRITTEN};
}

static ol_status make_request(const ol_trainer *t, const ol_batch *batch, unsigned mode,
                              ol_arena *arena, ol_request *request) {
  ol_feeds feeds = ol_batch_feeds(batch);
  size_t held = t->overrides.tensors.count + t->weights.count + t->statistics.count;
  OL_TRY(ol_request_for_feeds(t->engine.model, feeds, held, arena, request));
  give_overrides(&t->overrides, feeds.count, request);
  request->modes = modes_for(t, mode);
  OL_TRY(give_state(&t->selection.parameters, &t->weights, feeds.count, request));
  return give_state(&t->selection.statistics, &t->statistics, feeds.count, request);
}

static ol_status list_inputs(ol_pass *pass, const ol_batch *batch, const ol_request *request) {
  const ol_objective *objective = &pass->trainer->objective;
  if (batch->labels.count > objective->labels.count) {
    return OL_BAD_INPUT("the batch has %zu tensor%s of labels, but the loss takes %zu",
                        batch->labels.count, batch->labels.count == 1 ? "" : "s",
                        objective->labels.count);
  }
  size_t count = request->given_count + objective->labels.count + objective->external_count;
  pass->inputs = OL_NEW(&pass->arena, ol_tensor *, count);
  if (!pass->inputs) return ol_out_of_memory();
  pass->input_count = count;
  pass->labels = ol_list_given(request, pass->inputs);
  pass->cotangents = pass->labels + objective->labels.count;
  for (size_t i = 0; i < batch->labels.count; i++) pass->labels[i] = batch->labels.items[i];
  for (size_t i = 0; i < count; i++) ol_tensor_retain(pass->inputs[i]);
  return NULL;
}

static size_t first_prediction(const ol_pass *pass) {
  return 1 + (pass->gradients ? pass->trainer->objective.external_count : 0);
}

static ol_status list_outputs(ol_pass *pass) {
  const ol_trainer *t = pass->trainer;
  size_t statistics = pass->updates_statistics ? t->statistics.count : 0;
  size_t gradients = pass->gradients ? t->weights.count : 0;
  pass->first_statistic =
      first_prediction(pass) + (pass->gives_predictions ? t->objective.terms.count : 0);
  pass->first_gradient = pass->first_statistic + statistics;
  pass->outputs = OL_NEW(&pass->arena, ol_tensor *, pass->first_gradient + gradients);
  if (!pass->outputs) return ol_out_of_memory();
  for (size_t i = 0; i < statistics; i++)
    pass->outputs[pass->first_statistic + i] = t->next_statistics.tensors[i];
  for (size_t i = 0; i < gradients; i++)
    pass->outputs[pass->first_gradient + i] = pass->gradients->tensors[i];
  return NULL;
}

static uint64_t seed_of_batch(const ol_trainer *t) {
  if (t->artifacts && t->artifacts->owner) t = t->artifacts->owner;
  uint64_t seed = ol_random_bits(t->seed, t->batches);
  uint64_t rank = t->reducer ? t->reducer->transport.rank : 0;
  return rank ? ol_random_bits(seed, rank) : seed;
}

/* Passes the pass's program to `use`, whose context is the pass. */
static ol_status with_program(ol_pass *pass, const ol_batch *batch,
                              ol_status (*use)(ol_program *program, void *context)) {
  const unsigned updating = ORLOP_MODE_BATCH_STATISTICS | ORLOP_MODE_UPDATE_STATISTICS;
  ol_trainer *t = pass->trainer;
  unsigned mode = pass->gradients ? t->mode : 0;
  pass->updates_statistics = (mode & updating) == updating;
  pass->seed = seed_of_batch(t);

  const ol_value_list *stopped = &t->selection.stopped;
  ol_recipe recipe = {.stopped = {stopped->items, pass->gradients ? stopped->count : 0},
                      .extend = ol_extend_pass,
                      .use = use,
                      .context = pass};
  OL_TRY(make_request(t, batch, mode, &pass->arena, &recipe.request));
  recipe.request.wanted = (ol_values){t->objective.wanted.items, t->objective.wanted.count};
  OL_TRY(list_inputs(pass, batch, &recipe.request));
  OL_TRY(list_outputs(pass));
  OL_TRY(ol_check_labels(&t->objective, pass->labels, &recipe.key));
  ol_hash_word(&recipe.key, pass->gradients != NULL);
  ol_hash_word(&recipe.key, pass->gives_predictions);
  ol_hash_word(&recipe.key, pass->updates_statistics);
  return ol_follow_recipe(&t->engine, &t->programs, &recipe, pass->seed);
}

static ol_status start(ol_program *program, void *context) {
  ol_pass *pass = context;
  ol_paused_run_release(&pass->run);
  ol_status status = ol_program_start(program, &pass->trainer->engine, pass->inputs, pass->outputs,
                                      pass->seed, &pass->run);
  if (status) ol_paused_run_release(&pass->run); /* the next try may need its copies' room */
  return status;
}

static ol_status place_state(const ol_trainer *t) {
  OL_TRY(ol_store_place(&t->weights, &t->engine));
  return ol_store_place(&t->statistics, &t->engine);
}

ol_status ol_pass_start(ol_trainer *t, const ol_batch *batch, ol_store *gradients,
                        bool gives_predictions, ol_pass **pass) {
  *pass = ol_alloc(1, sizeof **pass);
  if (!*pass) return ol_out_of_memory();
  **pass = (ol_pass){t, gradients, gives_predictions};
  OL_TRY(place_state(t));
  if (gradients) {
    OL_TRY(ol_store_place(gradients, &t->engine));
    OL_TRY(ol_store_place(&t->next_statistics, &t->engine));
  }
  return with_program(*pass, batch, start);
}

static void release(ol_pass *pass) {
  ol_paused_run_release(&pass->run);
  ol_tensors_release(pass->inputs, pass->input_count);
  ol_arena_release(&pass->arena);
}

void ol_pass_destroy(ol_pass *pass) {
  if (pass) release(pass);
  ol_free(pass);
}

static ol_tensor *output(const ol_pass *pass, size_t index) {
  return pass->run.table[pass->run.program->graph->inputs.count + index];
}

float ol_pass_loss(const ol_pass *pass) {
  return pass->summed_loss ? *pass->summed_loss : *(const float *)output(pass, 0)->data;
}

ol_status ol_pass_results(const ol_pass *pass, float *loss, ol_tensor **predictions) {
  size_t count = predictions ? pass->trainer->objective.terms.count : 0;
  for (size_t i = 0; i < count; i++) {
    /* Only the pass holds these, and it reads them no more. */
    ol_tensor **place = pass->run.table + pass->run.program->graph->inputs.count;
    predictions[i] = place[first_prediction(pass) + i];
    place[first_prediction(pass) + i] = NULL;
  }
  OL_TRY(ol_tensors_detach(predictions, count));
  if (loss) *loss = ol_pass_loss(pass);
  return NULL;
}

ol_status ol_pass_check_cotangents(const ol_pass *pass, ol_tensor *const *cotangents) {
  const ol_graph *graph = pass->run.program->graph;
  size_t count = pass->trainer->objective.external_count;
  for (size_t i = 0; i < count; i++) {
    ol_type expected = output(pass, 1 + i)->type;
    expected.dtype = ORLOP_FLOAT32;
    const ol_type *given = &cotangents[i]->type;
    if (given->dtype == expected.dtype && ol_shapes_equal(given, &expected)) continue;
    return OL_BAD_INPUT("the gradient for '%s' is %s, but must be %s",
                        graph->inputs.items[graph->inputs.count - count + i]->name,
                        ol_describe(given).text, ol_describe(&expected).text);
  }
  return NULL;
}

static ol_status not_finite(const ol_pass *pass, double statistics_norm) {
  const ol_trainer *t = pass->trainer;
  ol_text text = {0};
  size_t culprit = 0;
  if (!isfinite(ol_pass_loss(pass))) {
    ol_text_add(&text, "the loss of step %" PRIu64 " is %s", t->optimizer.steps + 1,
                isnan(ol_pass_loss(pass)) ? "NaN" : "infinite");
  } else {
    bool in_statistics = !isfinite(statistics_norm);
    size_t index = ol_first_not_finite(in_statistics ? &t->next_statistics : pass->gradients);
    const ol_selection *s = &t->selection;
    culprit = (in_statistics ? pass->first_statistic : pass->first_gradient) + index;
    ol_text_add(&text, "the %s of '%s' in step %" PRIu64 " is not finite",
                in_statistics ? "next value" : "gradient",
                (in_statistics ? &s->statistics : &s->parameters)->items[index]->name,
                t->optimizer.steps + 1);
  }
  if (!pass->summed_loss) ol_text_add_origin(&text, pass, culprit); /* or it may lie elsewhere */
  return ol_text_to_error(&text, ORLOP_NOT_FINITE);
}

ol_status ol_pass_finish(ol_pass *pass, ol_tensor *const *cotangents) {
  ol_trainer *t = pass->trainer;
  for (size_t i = 0; i < t->objective.external_count; i++)
    pass->cotangents[i] = ol_tensor_retain(cotangents[i]);
  ol_status status = ol_program_resume(&pass->run, &t->engine, pass->inputs);
  if (status && status->code == OL_UNEXPECTED_TYPE) status->code = ORLOP_UNSUPPORTED;
  /* Half a pass cannot be run again, but the next can be prepared with fewer copies. */
  if (status && ol_is_over_budget(t->engine.account)) ol_cache_clear(&t->programs);
  return status;
}

ol_status ol_pass_check(ol_pass *pass) {
  ol_trainer *t = pass->trainer;
  pass->is_checked = !t->allows_not_finite;
  if (!pass->is_checked) return NULL;
  double statistics_norm = 0;
  if (pass->updates_statistics)
    OL_TRY(ol_store_norm(&t->next_statistics, &t->engine, &statistics_norm));
  OL_TRY(ol_store_norm(pass->gradients, &t->engine, &pass->gradient_norm));
  bool is_finite = isfinite(ol_pass_loss(pass) + statistics_norm + pass->gradient_norm);
  return is_finite ? NULL : not_finite(pass, statistics_norm);
}

typedef struct {
  ol_pass pass; /* first, so that the recipe's context is both */
  orlop_memory_plan *plan;
} measurement;

static ol_status measure(ol_program *program, void *context) {
  const measurement *m = context;
  bool is_partial;
  OL_TRY(ol_program_measure(program, &m->pass.trainer->engine, m->pass.inputs, m->pass.outputs,
                            /*first_answered=*/1, &m->plan->activations, &is_partial));
  m->plan->is_partial = is_partial;
  return NULL;
}

ol_status ol_plan_memory(ol_trainer *t, const ol_batch *batch, orlop_memory_plan *plan) {
  size_t size = t->weights.buffer->size;
  bool accumulates = t->optimizer.settings.values[OL_ACCUMULATION] > 1;
  plan->weights = size + 2 * t->statistics.buffer->size;
  plan->gradients = accumulates || t->gradients.addends.buffer ? 2 * size : size;
  plan->optimizer = t->optimizer.state_count * size;
  measurement m = {{t, &t->gradients.sums}, plan};
  ol_status status = with_program(&m.pass, batch, measure);
  release(&m.pass);
  return status;
}

ol_status ol_run_trained(ol_trainer *t, const ol_batch *batch, const char *const *names,
                         ol_tensor **outputs, size_t count) {
  OL_TRY(ol_find_evaluator(t, &t));
  OL_TRY(place_state(t));
  ol_arena arena = {0};
  ol_request request;
  ol_status status = make_request(t, batch, /*mode=*/0, &arena, &request);
  if (!status) status = ol_find_results(t->engine.model, names, count, &arena, &request.wanted);
  if (!status) {
    uint64_t start = ol_profile_clock(t->engine.profile);
    status = ol_run_graph(&t->engine, &t->programs, &request, outputs, seed_of_batch(t));
    ol_profile_record(t->engine.profile, &ol_whole_run, start);
  }
  ol_arena_release(&arena);
  return status ? status : ol_tensors_detach(outputs, count);
}
