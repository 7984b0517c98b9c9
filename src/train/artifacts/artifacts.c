#include "train/artifacts/artifacts.h"

#include "base/memory.h"
#include "ops/common.h"
#include "train/artifacts/derived.h"
#include "train/artifacts/optimizer_graph.h"

static ol_status create_empty(ol_ort_state *state, ol_trainer **trainer) {
  ol_trainer *t = *trainer = ol_alloc(1, sizeof *t);
  if (!t) return ol_out_of_memory();
  t->mode = ORLOP_MODE_TRAINING;
  t->artifacts = ol_alloc(1, sizeof *t->artifacts);
  if (!t->artifacts) return ol_out_of_memory();
  t->artifacts->state = ol_ort_state_retain(state);
  return NULL;
}

void ol_artifacts_release(ol_trainer *t) {
  ol_artifacts *a = t->artifacts;
  if (!a) return;
  ol_trainer_destroy(a->evaluator);
  ol_trainer **link = &a->state->trainers;
  while (*link && *link != t) link = &(*link)->artifacts->next;
  if (*link) *link = a->next;
  ol_model_release(a->graph.model);
  ol_ort_state_release(a->state);
  ol_free(a);
}

static ol_status want(ol_objective *objective, const ol_value_list *values) {
  for (size_t i = 0; i < values->count; i++) {
    if (!OL_PUSH(&objective->arena, objective->wanted, values->items[i])) return ol_out_of_memory();
  }
  return NULL;
}

/* The first output is the loss, and the others are only reported. Where gradients are derived, they
 * are those of its sum, as in ONNX Runtime, and its type need not be declared. */
static ol_status set_objective(ol_trainer *t, size_t most_terms, bool is_derived) {
  const ol_artifact_graph *graph = &t->artifacts->graph;
  ol_value_list outputs = graph->model->graph->outputs;
  outputs.count = OL_MIN(outputs.count, most_terms);
  ol_objective *objective = &t->objective;
  for (size_t i = 0; i < outputs.count; i++) {
    ol_value *output = outputs.items[i];
    bool is_loss = i == 0 && (is_derived || ol_dtype_in(output->type.dtype, OL_TRAINED_TYPES));
    ol_term term = {
        {is_loss ? OL_IN_MODEL : OL_REPORTED, .weight = 1}, output, .is_summed = is_derived};
    if (!OL_PUSH(&objective->arena, objective->terms, term)) return ol_out_of_memory();
  }
  OL_TRY(want(objective, &outputs));
  OL_TRY(want(objective, &graph->gradients));
  return want(objective, &graph->next_statistics);
}

/* For a trainer whose graph is adopted, and a state whose tensors are in their stores. */
static ol_status join_state(ol_trainer *t, const orlop_session_options *options) {
  ol_artifacts *a = t->artifacts;
  ol_ort_state *state = a->state;
  for (size_t i = 0; i < a->graph.parameters.count; i++) {
    ol_value *value = a->graph.parameters.items[i];
    ol_value_set_constant(value, ol_ort_state_find(state, value->name));
  }
  a->graph.model->changing = a->graph.parameters;
  ol_selection *s = &t->selection;
  s->parameters = a->graph.weights;
  s->statistics = a->graph.statistics;
  OL_TRY(ol_index_selection(s, a->graph.model->graph));
  const ol_ort_checkpoint *content = &state->content;
  OL_TRY(ol_ort_state_view(&content->trainable, &s->parameters, &state->weights, &t->weights));
  OL_TRY(ol_ort_state_view(&content->frozen, &s->statistics, &state->statistics, &t->statistics));
  OL_TRY(ol_engine_init(&t->engine, a->graph.model, options));
  t->optimizer.steps = (uint64_t)content->step;
  t->batches = t->optimizer.steps; /* so that a resumed run draws new random numbers */
  a->next = state->trainers;
  state->trainers = t;
  return NULL;
}

static ol_status open_training_graph(ol_trainer *t, const ol_model *training,
                                     const orlop_session_options *options) {
  ol_ort_state *state = t->artifacts->state;
  ol_ort_checkpoint *content = &state->content;
  ol_artifact_graph *graph = &t->artifacts->graph;
  bool is_in_use = state->trainers != NULL;
  OL_TRY(ol_adopt_training_graph(state, training, graph));
  OL_TRY(ol_ort_state_house(&content->trainable, &graph->weights, is_in_use, &state->weights));
  OL_TRY(ol_ort_state_house(&content->frozen, &graph->statistics, is_in_use, &state->statistics));
  OL_TRY(join_state(t, options));
  OL_TRY(set_objective(t, SIZE_MAX, graph->is_forward_only));
  if (graph->is_forward_only) OL_TRY(ol_check_derivable(t));
  OL_TRY(ol_store_init(&t->next_statistics, &graph->statistics));
  t->gradients.state = OL_GRADIENTS_SPENT; /* an update before any batch is one by zeros */
  return ol_store_init(&t->gradients.sums, &graph->weights);
}

static ol_status open_eval_graph(ol_trainer *t, const ol_model *evaluation,
                                 const orlop_session_options *options) {
  ol_artifacts *a = t->artifacts;
  OL_TRY(create_empty(a->state, &a->evaluator));
  a->evaluator->artifacts->owner = t;
  OL_TRY(ol_adopt_eval_graph(a->state, evaluation, &a->evaluator->artifacts->graph));
  orlop_session_options with_same_threads = options ? *options : (orlop_session_options){0};
  with_same_threads.pool = t->engine.pool;
  OL_TRY(join_state(a->evaluator, &with_same_threads));
  return set_objective(a->evaluator, t->objective.terms.count, a->graph.is_forward_only);
}

static ol_status open_graphs(ol_trainer *t, const ol_model *training, const ol_model *evaluation,
                             const orlop_session_options *options) {
  ol_status status = open_training_graph(t, training, options);
  if (status) return ol_add_context(status, "the training graph");
  if (evaluation) status = open_eval_graph(t, evaluation, options);
  return OL_ANNOTATE(status, "the eval graph");
}

ol_status ol_trainer_from_artifacts(ol_ort_state *state, const ol_model *training,
                                    const ol_model *evaluation, const ol_model *optimizer,
                                    const orlop_session_options *options, ol_trainer **trainer) {
  ol_status status = create_empty(state, trainer);
  if (!status) status = open_graphs(*trainer, training, evaluation, options);
  if (!status && optimizer) status = ol_set_optimizer_graph(*trainer, optimizer);
  if (status) {
    ol_trainer_destroy(*trainer);
    *trainer = NULL;
  }
  return status;
}

static ol_status make_optimizer(const ol_trainer *t, const ol_model *graph, ol_optimizer *made) {
  ol_ort_state *state = t->artifacts->state;
  const ol_value_list *weights = &t->selection.parameters;
  orlop_trainer_options options = {0};
  OL_TRY(ol_read_optimizer_graph(graph, &options.settings));
  OL_TRY(ol_optimizer_init(made, &options, weights));
  made->settings.values[OL_RATE] = state->rate;
  made->steps = t->optimizer.steps;

  /* Moments that trainers use are in the weights' order, which is the same for all of them. */
  for (size_t i = 0; i < made->state_count; i++) {
    ol_tensor_set *moments = &state->content.moments[i];
    OL_TRY(ol_ort_state_house(moments, weights, /*is_in_use=*/false, &state->moments[i]));
    OL_TRY(ol_ort_state_view(moments, weights, &state->moments[i], &made->state[i]));
  }
  return NULL;
}

ol_status ol_set_optimizer_graph(ol_trainer *t, const ol_model *optimizer) {
  if (!t->artifacts) return OL_BAD_INPUT("only a trainer of artifacts takes an optimizer graph");
  ol_optimizer made = {0};
  ol_status status = make_optimizer(t, optimizer, &made);
  ol_optimizer_release(status ? &made : &t->optimizer);
  if (status) return ol_add_context(status, "the optimizer graph");
  t->optimizer = made;
  t->artifacts->has_optimizer = true;
  t->artifacts->state->content.has_optimizer = true;
  return NULL;
}

ol_status ol_find_evaluator(const ol_trainer *t, ol_trainer **evaluator) {
  const ol_artifacts *a = t->artifacts;
  *evaluator = a && !a->owner ? a->evaluator : (ol_trainer *)t;
  if (!*evaluator) return OL_BAD_INPUT("that needs the eval graph, which was not given");
  return ol_check_has_elements(t);
}

ol_status ol_check_has_elements(const ol_trainer *t) {
  return t->artifacts ? ol_ort_state_check_complete(t->artifacts->state) : NULL;
}

ol_status ol_check_has_optimizer(const ol_trainer *t) {
  if (!t->artifacts || t->artifacts->has_optimizer) return NULL;
  return OL_BAD_INPUT("that needs the optimizer graph, which was not given");
}

void ol_share_progress(const ol_trainer *t) {
  if (!t->artifacts) return;
  ol_ort_state *state = t->artifacts->state;
  state->content.step = (int64_t)OL_MIN(t->optimizer.steps, INT64_MAX);
  state->rate = t->optimizer.settings.values[OL_RATE];
  for (ol_trainer *other = state->trainers; other; other = other->artifacts->next) {
    other->optimizer.steps = t->optimizer.steps;
    other->optimizer.settings.values[OL_RATE] = state->rate;
  }
}
