/* What a pass's program has besides the model: the loss, the next statistics and the gradients. */
#include "ops/common.h"
#include "ops/marks.h"
#include "runtime/gradient.h"
#include "train/artifacts/artifacts.h"
#include "train/pass/pass.h"

/* The running statistic behind what a BatchNormalization node reads. */
static const ol_value *behind_casts(const ol_value *value) {
  while (ol_producer_if(value, &ol_op_cast)) value = value->producer->in[0];
  return value;
}

static void add_next_statistics(ol_builder *b, ol_values statistics) {
  ol_value **next = ol_builder_alloc(b, b->graph->values.count, sizeof(ol_value *));
  if (b->status) return;
  for (size_t i = 0; i < b->updates.count; i++)
    next[behind_casts(b->updates.items[i].state)->id] = b->updates.items[i].next;
  for (size_t i = 0; i < statistics.count; i++) {
    ol_value *state = statistics.items[i];
    ol_program_add_output(b, next[state->id] ? ol_cast(b, next[state->id], ORLOP_FLOAT32) : state);
  }
}

/* What a paused run gives has to come from a node before the pause, which a tap is. */
static void add_result(ol_builder *b, const ol_pass *pass, ol_value *value) {
  ol_program_add_output(b, pass->trainer->objective.external_count ? ol_tap(b, value) : value);
}

/* Adds their values as outputs, and their gradients as late inputs. */
static void add_external_terms(ol_builder *b, const ol_pass *pass, ol_value *const *mapped,
                               ol_value **dy) {
  const ol_objective *objective = &pass->trainer->objective;
  for (size_t i = 0; i < objective->terms.count; i++) {
    const ol_term *term = &objective->terms.items[i];
    if (term->loss.source != OL_EXTERNAL) continue;
    ol_value *value = mapped[term->prediction->id];
    add_result(b, pass, value);
    ol_type type = {ORLOP_FLOAT32};
    ol_type_set_rank(&type, value->type.rank);
    *dy = ol_emit_input(b, term->prediction->name, &type);
    (*dy++)->is_late = true;
  }
}

/* ONNX Runtime copies a value of the right size whatever its shape. Its generator also leaves some
 * gradients broadcast, such as those of Where's operands. */
static ol_value *fit_to(ol_builder *b, ol_value *value, ol_value *state) {
  bool has_size =
      ol_type_concrete(&value->type) && ol_type_count(&value->type) == ol_type_count(&state->type);
  return has_size ? ol_reshape_like(b, value, state) : ol_sum_like(b, value, state);
}

/* For a graph that computes, for each of `state`, one of `written`. */
static void add_written(ol_builder *b, const char *role, const ol_value_list *written,
                        ol_value *const *mapped, ol_value *const *state) {
  for (size_t i = 0; !b->status && i < written->count; i++) {
    ol_value *value = ol_cast(b, mapped[written->items[i]->id], ORLOP_FLOAT32);
    ol_program_add_output(b, fit_to(b, value, state[i]));
    b->status = OL_ANNOTATE(b->status, "the %s of '%s'", role, state[i]->name);
  }
}

void ol_extend_pass(ol_builder *b, const void *context, ol_value *const *mapped) {
  const ol_pass *pass = context;
  const ol_trainer *t = pass->trainer;
  const ol_objective *objective = &t->objective;
  size_t state_count = t->weights.count + t->statistics.count;
  size_t y_count = 1 + objective->external_count;
  ol_value **dy = ol_builder_alloc(b, y_count + state_count, sizeof(ol_value *));
  if (!dy) return;
  ol_value **state = dy + y_count;
  for (size_t i = 0; i < state_count; i++)
    state[i] = b->graph->inputs.items[b->graph->inputs.count - state_count + i];

  add_result(b, pass, ol_emit_objective(b, objective, pass->labels, mapped));
  if (pass->gradients) add_external_terms(b, pass, mapped, dy + 1);
  for (size_t i = 0; pass->gives_predictions && i < objective->terms.count; i++)
    add_result(b, pass, mapped[objective->terms.items[i].prediction->id]);
  if (!pass->gradients) return;

  if (t->artifacts && !t->artifacts->graph.is_forward_only) {
    const ol_artifact_graph *graph = &t->artifacts->graph;
    if (pass->updates_statistics)
      add_written(b, "next value", &graph->next_statistics, mapped, state + t->weights.count);
    add_written(b, "gradient", &graph->gradients, mapped, state);
    return;
  }
  if (pass->updates_statistics)
    add_next_statistics(b, (ol_values){state + t->weights.count, t->statistics.count});
  ol_add_gradient_outputs(b, &t->engine, y_count, dy, (ol_values){state, t->weights.count});
  if (t->recomputes) b->graph->recomputed_outputs = y_count;
}
