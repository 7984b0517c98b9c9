#include "train/trainer.h"

#include <inttypes.h>
#include <math.h>

#include "base/memory.h"
#include "ops/common.h"
#include "train/artifacts/artifacts.h"
#include "train/dropouts.h"
#include "train/pass/pass.h"
#include "train/pass/reducer.h"
#include "train/sharing/sharing.h"

static ol_status select_in(ol_trainer *t, const ol_model *model,
                           const orlop_trainer_options *options,
                           const orlop_session_options *session_options,
                           const ol_preselection *decided) {
  OL_TRY(ol_engine_init(&t->engine, model, session_options));
  OL_TRY(ol_objective_init(&t->objective, t->engine.model, options, &t->notes));
  return ol_select(&t->engine, options, decided, &t->objective, &t->notes, &t->selection);
}

static ol_status choose_weights(ol_trainer *t, const ol_model *model,
                                const orlop_trainer_options *options,
                                const orlop_session_options *session_options, ol_draft *draft) {
  t->mode = ORLOP_MODE_TRAINING;
  OL_TRY(ol_arrange_weights(options, &t->notes, draft));
  OL_TRY(select_in(t, draft->is_changed ? draft->model : model, options, session_options, NULL));
  return ol_note_sharing(draft, &t->selection.parameters, &t->notes);
}

/* So that a weight which no adapter can replace is refused before it is trained. */
static ol_status check_adapter_fits(const ol_trainer *t) {
  ol_adapter *adapter;
  OL_TRY(ol_trainer_adapter(t, &adapter));
  ol_arena scratch = {0};
  ol_pairs pairs;
  ol_status status = ol_match(adapter, &t->lora.sites, &scratch, &pairs);
  ol_arena_release(&scratch);
  ol_adapter_release(adapter);
  return OL_ANNOTATE(status, "an adapter cannot hold the trainable weights");
}

/* How the exporter left the frozen weights is of no concern, so the notes on that are dropped. */
static ol_status choose_adapter(ol_trainer *t, const ol_model *model,
                                const orlop_trainer_options *options,
                                const orlop_session_options *session_options, ol_draft *draft) {
  t->mode = ORLOP_MODE_DROPOUT;
  if (options->trainable.count || options->ties.count || options->untied.count) {
    ol_notes dropped = {0};
    ol_status status = ol_arrange_weights(options, &dropped, draft);
    ol_arena_release(&dropped.arena);
    OL_TRY(status);
  }
  OL_TRY(ol_lora_init(&t->lora, draft->is_changed ? draft->model : model, options));
  ol_preselection decided = {t->lora.verdicts, t->lora.required};
  OL_TRY(select_in(t, t->lora.adapted, options, session_options, &decided));
  ol_lora_narrow_statistics(&t->lora, &t->selection);
  return options->trainable.count ? check_adapter_fits(t) : NULL;
}

static ol_status choose(ol_trainer *t, const ol_model *model, const orlop_trainer_options *options,
                        const orlop_session_options *session_options) {
  t->seed = options->seed;
  t->recomputes = options->recomputes;
  ol_draft draft;
  ol_status status = ol_draft_init(&draft, model);
  if (!status) status = ol_restore_dropouts(&draft);
  if (!status) {
    status = ol_wants_lora(options) ? choose_adapter(t, model, options, session_options, &draft)
                                    : choose_weights(t, model, options, session_options, &draft);
  }
  ol_draft_release(&draft);
  OL_TRY(status);
  OL_TRY(ol_index_selection(&t->selection, t->engine.model->graph));
  return ol_optimizer_init(&t->optimizer, options, &t->selection.parameters);
}

static ol_status load_weights(ol_trainer *t) {
  const ol_selection *s = &t->selection;
  OL_TRY(ol_store_init(&t->weights, &s->parameters));
  OL_TRY(ol_store_init(&t->gradients.sums, &s->parameters));
  OL_TRY(ol_store_init(&t->statistics, &s->statistics));
  OL_TRY(ol_store_init(&t->next_statistics, &s->statistics));
  ol_store_fill(&t->weights, &s->parameters);
  ol_store_fill(&t->statistics, &s->statistics);
  return NULL;
}

ol_status ol_trainer_create(const ol_model *model, const orlop_trainer_options *options,
                            const orlop_session_options *session_options, bool loads_weights,
                            ol_trainer **trainer) {
  static const orlop_trainer_options defaults = {0};
  *trainer = ol_alloc(1, sizeof **trainer);
  if (!*trainer) return ol_out_of_memory();
  ol_status status = choose(*trainer, model, options ? options : &defaults, session_options);
  if (!status && loads_weights) status = load_weights(*trainer);
  if (status) {
    ol_trainer_destroy(*trainer);
    *trainer = NULL;
  }
  return status;
}

void ol_trainer_destroy(ol_trainer *t) {
  if (!t) return;
  ol_trainer_cancel_forward(t);
  ol_reducer_destroy(t->reducer);
  ol_cache_clear(&t->programs);
  ol_store_release(&t->weights);
  ol_store_release(&t->statistics);
  ol_store_release(&t->next_statistics);
  ol_tensor_set_clear(&t->overrides);
  ol_tensor_set_clear(&t->properties);
  ol_gradients_release(&t->gradients);
  ol_optimizer_release(&t->optimizer);
  ol_arena_release(&t->selection.arena);
  ol_objective_release(&t->objective);
  ol_arena_release(&t->notes.arena);
  ol_engine_release(&t->engine);
  ol_lora_release(&t->lora);
  ol_artifacts_release(t);
  ol_free(t);
}

void ol_trainer_cancel_forward(ol_trainer *t) {
  ol_pass_destroy(t->waiting);
  t->waiting = NULL;
}

ol_status ol_trainer_fetch(const ol_trainer *t, bool with_progress) {
  OL_TRY(ol_buffer_fetch(t->weights.buffer));
  OL_TRY(ol_buffer_fetch(t->statistics.buffer));
  if (!with_progress) return NULL;
  for (size_t i = 0; i < t->optimizer.state_count; i++)
    OL_TRY(ol_buffer_fetch(t->optimizer.state[i].buffer));
  return t->gradients.state == OL_GRADIENTS_HELD ? ol_buffer_fetch(t->gradients.sums.buffer) : NULL;
}

ol_status ol_trainer_reclaim(ol_trainer *t) {
  OL_TRY(ol_buffer_reclaim(t->weights.buffer));
  OL_TRY(ol_buffer_reclaim(t->statistics.buffer));
  for (size_t i = 0; i < t->optimizer.state_count; i++)
    OL_TRY(ol_buffer_reclaim(t->optimizer.state[i].buffer));
  return NULL;
}

static ol_status start_training_pass(ol_trainer *t, const ol_batch *batch, bool gives_predictions,
                                     ol_pass **pass) {
  OL_TRY(ol_check_has_elements(t));
  ol_trainer_cancel_forward(t);
  ol_store *gradients;
  OL_TRY(ol_gradients_open(&t->gradients, &t->selection.parameters, &gradients));
  if (!t->objective.external_count) ol_begin_reduction(t, gradients);
  return ol_pass_start(t, batch, gradients, gives_predictions, pass);
}

static ol_status check_sums(const ol_trainer *t, const ol_store *sums, double norm) {
  if (isfinite(norm) || t->allows_not_finite) return NULL;
  return ol_error(ORLOP_NOT_FINITE,
                  "the gradient of '%s' for step %" PRIu64 " is not finite as written or summed",
                  t->selection.parameters.items[ol_first_not_finite(sums)]->name,
                  t->optimizer.steps + 1);
}

/* All that can fail comes before the commit, even what only the update would trip over. */
static ol_status gather_gradients(ol_trainer *t, ol_pass *pass, ol_status of_pass) {
  ol_status of_all_processes = ol_finish_reduction(t, pass, of_pass);
  if (of_pass) return of_pass;
  OL_TRY(of_all_processes);
  OL_TRY(ol_pass_check(pass));
  if (t->gradients.state != OL_GRADIENTS_HELD) return NULL;
  OL_TRY(ol_store_add(&t->gradients.addends, &t->gradients.sums, &t->engine));
  if (!pass->is_checked) return NULL;
  OL_TRY(ol_store_norm(pass->gradients, &t->engine, &pass->gradient_norm));
  return check_sums(t, pass->gradients, pass->gradient_norm);
}

static ol_status commit(ol_trainer *t, const ol_pass *pass) {
  /* Copied and not swapped, as a state of artifacts has views of them. */
  if (pass->updates_statistics)
    OL_TRY(ol_store_copy(&t->statistics, &t->next_statistics, &t->engine));
  ol_gradients_take(&t->gradients, pass->is_checked ? &pass->gradient_norm : NULL);
  t->batches++;
  t->position.is_evaluated = false;
  return NULL;
}

static ol_status check_no_external_term(const ol_trainer *t) {
  if (!t->objective.external_count) return NULL;
  return OL_BAD_INPUT(
      "the loss has an external term, so a batch takes a forward and a backward call");
}

ol_status ol_trainer_accumulate(ol_trainer *t, const ol_batch *batch, float *loss,
                                ol_tensor **predictions) {
  OL_TRY(check_no_external_term(t));
  ol_pass *pass = NULL;
  ol_status status = start_training_pass(t, batch, predictions != NULL, &pass);
  if (!status) status = ol_pass_finish(pass, NULL);
  status = gather_gradients(t, pass, status);
  if (!status) status = ol_pass_results(pass, loss, predictions);
  if (!status) {
    status = commit(t, pass);
    if (status && predictions) ol_tensors_release(predictions, t->objective.terms.count);
  }
  ol_pass_destroy(pass);
  return status;
}

ol_status ol_trainer_forward(ol_trainer *t, const ol_batch *batch, float *loss,
                             ol_tensor **predictions) {
  if (!t->objective.external_count)
    return OL_BAD_INPUT("the loss has no external term, so there is no backward call to wait for");
  ol_status status = start_training_pass(t, batch, predictions != NULL, &t->waiting);
  if (!status) status = ol_pass_results(t->waiting, loss, predictions);
  if (status) ol_trainer_cancel_forward(t);
  return status;
}

ol_status ol_trainer_backward(ol_trainer *t, ol_tensor *const *gradients, size_t count) {
  if (!t->waiting) return OL_BAD_INPUT("no forward pass is waiting for its gradients");
  if (count != t->objective.external_count) {
    return OL_BAD_INPUT("%zu gradients were given, but the loss's external terms need %zu", count,
                        t->objective.external_count);
  }
  OL_TRY(ol_pass_check_cotangents(t->waiting, gradients));
  ol_begin_reduction(t, t->waiting->gradients);
  ol_status status = gather_gradients(t, t->waiting, ol_pass_finish(t->waiting, gradients));
  if (!status) status = commit(t, t->waiting);
  ol_trainer_cancel_forward(t);
  return status;
}

ol_status ol_trainer_evaluate(ol_trainer *t, const ol_batch *batch, float *loss,
                              ol_tensor **predictions) {
  OL_TRY(ol_find_evaluator(t, &t));
  ol_pass *pass;
  ol_status status = ol_pass_start(t, batch, /*gradients=*/NULL, predictions != NULL, &pass);
  if (!status) status = ol_pass_results(pass, loss, predictions);
  ol_pass_destroy(pass);
  return status;
}

void ol_trainer_reset_gradients(ol_trainer *t) {
  ol_gradients *g = &t->gradients;
  bool is_adding = t->waiting && t->waiting->gradients == &g->addends;
  ol_gradients_reset(g);
  if (is_adding) ol_gradients_edit(g);
}

static ol_status prepare_update(ol_trainer *t) {
  OL_TRY(ol_check_has_optimizer(t));
  OL_TRY(ol_check_has_elements(t));
  const ol_settings *settings = &t->optimizer.settings;
  bool needs_total = settings->schedule == OL_LINEAR || settings->schedule == OL_COSINE;
  if (needs_total && settings->values[OL_TOTAL_STEPS] == 0) {
    return OL_BAD_INPUT("the schedule '%s' needs 'total_steps'",
                        ol_schedule_names[settings->schedule]);
  }
  return ol_optimizer_prepare(&t->optimizer, &t->selection.parameters, &t->engine);
}

ol_status ol_trainer_update(ol_trainer *t, bool by_mean) {
  ol_gradients *g = &t->gradients;
  if (g->state == OL_GRADIENTS_ZERO) return OL_BAD_INPUT("there are no gradients to update by");
  OL_TRY(prepare_update(t));
  if (!g->knows_norm && (!t->allows_not_finite || t->optimizer.settings.values[OL_CLIP_NORM] > 0)) {
    OL_TRY(ol_store_norm(&g->sums, &t->engine, &g->norm));
    g->knows_norm = true;
  }
  OL_TRY(check_sums(t, &g->sums, g->norm));
  ol_trainer_cancel_forward(t);
  t->position.is_evaluated = false;
  double scale = by_mean && g->batches ? 1 / (double)g->batches : 1;
  double clipping = ol_clip_factor(&t->optimizer, g->norm * scale);
  OL_TRY(ol_optimizer_step(&t->optimizer, &t->engine, &g->sums, scale * clipping, &t->weights));
  ol_share_progress(t);

  /* ONNX Runtime clips the gradients themselves, which shows if they are used again. */
  if (t->artifacts && clipping < 1) OL_TRY(ol_gradients_scale(g, &t->engine, (float)clipping));
  if (by_mean) ol_gradients_spend(g);
  return NULL;
}

ol_status ol_trainer_step(ol_trainer *t, const ol_batch *batch, float *loss,
                          ol_tensor **predictions) {
  ol_status status = prepare_update(t);
  if (status) return ol_finish_reduction(t, /*pass=*/NULL, status);
  OL_TRY(ol_trainer_accumulate(t, batch, loss, predictions));
  if ((double)t->gradients.batches < t->optimizer.settings.values[OL_ACCUMULATION]) return NULL;
  return ol_trainer_update(t, /*by_mean=*/true); /* by now only a device can fail */
}

double ol_trainer_rate(const ol_trainer *t) {
  const ol_optimizer *o = &t->optimizer;
  return o->settings.values[OL_RATE] * ol_schedule_factor(&o->settings, o->steps);
}

ol_status ol_trainer_set_rate(ol_trainer *t, double rate) {
  OL_TRY(ol_check_has_optimizer(t));
  OL_TRY(ol_check_hyperparameter(OL_RATE, rate));
  t->optimizer.settings.values[OL_RATE] = rate;
  ol_share_progress(t);
  return NULL;
}
