#include "train/trainer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "autodiff/autodiff.h"
#include "base/memory.h"
#include "base/random.h"
#include "ops/common.h"
#include "passes/import.h"

ol_status ol_choose_loss(orlop_trainer_options *options, const char *name) {
  if (strcmp(name, "cross_entropy") == 0) {
    options->loss = &ol_op_cross_entropy;
  } else if (strcmp(name, "mse") == 0) {
    options->loss = &ol_op_squared_error;
  } else {
    return OL_BAD_INPUT("there is no loss '%s'; choose 'cross_entropy' or 'mse'", name);
  }
  return NULL;
}

static ol_status init_trainer(ol_trainer *t, const ol_model *model,
                              const orlop_trainer_options *options,
                              const orlop_session_options *session_options) {
  t->loss = options->loss ? options->loss : &ol_op_cross_entropy;
  t->seed = options->seed;
  ol_cache_init(&t->programs);
  OL_TRY(ol_engine_init(&t->engine, model, session_options));
  OL_TRY(ol_optimizer_init(&t->optimizer, &options->optimizer));
  OL_TRY(ol_select(&t->engine, options->output, &options->trainable, &t->selection));

  const ol_selection *s = &t->selection;
  OL_TRY(ol_store_init(&t->weights, &s->parameters));
  OL_TRY(ol_store_init(&t->gradients, &s->parameters));
  OL_TRY(ol_store_init(&t->statistics, &s->statistics));
  OL_TRY(ol_store_init(&t->next_statistics, &s->statistics));
  ol_store_fill(&t->weights, &s->parameters);
  ol_store_fill(&t->statistics, &s->statistics);
  return NULL;
}

ol_status ol_trainer_create(const ol_model *model, const orlop_trainer_options *options,
                            const orlop_session_options *session_options, ol_trainer **trainer) {
  static const orlop_trainer_options defaults = {0};
  *trainer = ol_alloc(1, sizeof **trainer);
  if (!*trainer) return ol_out_of_memory();
  ol_status status = init_trainer(*trainer, model, options ? options : &defaults, session_options);
  if (status) {
    ol_trainer_destroy(*trainer);
    *trainer = NULL;
  }
  return status;
}

void ol_trainer_destroy(ol_trainer *trainer) {
  if (!trainer) return;
  ol_cache_clear(&trainer->programs);
  ol_store_release(&trainer->weights);
  ol_store_release(&trainer->gradients);
  ol_store_release(&trainer->statistics);
  ol_store_release(&trainer->next_statistics);
  ol_optimizer_release(&trainer->optimizer);
  ol_arena_release(&trainer->selection.arena);
  ol_engine_release(&trainer->engine);
  ol_free(trainer);
}

/* Both programs take the feeds, the labels, the weights and the statistics, and give the loss.
 * After it, the training program gives the next statistics and the gradients, and the evaluation
 * program the predictions. */

static void add_next_statistics(ol_builder *b, const ol_selection *s, ol_value *const *mapped) {
  ol_value **next = ol_builder_alloc(b, b->graph->values.count, sizeof(ol_value *));
  if (!next) return;
  for (size_t i = 0; i < b->updates.count; i++) {
    next[b->updates.items[i].state->id] = b->updates.items[i].next;
  }
  for (size_t i = 0; i < s->statistics.count; i++) {
    ol_value *state = mapped[s->statistics.items[i]->id];
    ol_program_add_output(b, next[state->id] ? next[state->id] : state);
  }
}

static void add_gradients(ol_builder *b, const ol_trainer *t, ol_value *const *mapped) {
  const ol_value_list *parameters = &t->selection.parameters;
  ol_value **wrt = ol_builder_alloc(b, parameters->count * 2, sizeof(ol_value *));
  if (!wrt) return;
  ol_value **gradients = wrt + parameters->count;
  for (size_t i = 0; i < parameters->count; i++) wrt[i] = mapped[parameters->items[i]->id];

  /* Choosing layouts first gives the backward pass the same ones. */
  ol_rewrite(b, OL_STAGE_SIMPLIFY, t->engine.disabled_rewrites);
  if (b->status) return;
  ol_value *loss = b->graph->outputs.items[0];
  ol_value *one = ol_scalar(b, ORLOP_FLOAT32, 1);
  ol_differentiate(b, OL_IN(loss), &one, (ol_values){wrt, parameters->count}, gradients);
  for (size_t i = 0; i < parameters->count; i++) {
    ol_program_add_output(b, gradients[i] ? gradients[i] : ol_zeros_like(b, wrt[i]));
  }
}

static void emit_program(ol_builder *b, const ol_trainer *t, ol_feeds feeds,
                         const ol_tensor *labels) {
  const ol_selection *s = &t->selection;
  ol_value **mapped = ol_emit_feeds(b, t->engine.model, feeds);
  if (!mapped) return;
  ol_type labels_type = labels->type;
  ol_type_set_rank(&labels_type, labels_type.rank);
  ol_value *targets = ol_emit_input(b, "labels", &labels_type);
  ol_emit_state(b, &s->parameters, mapped);
  ol_emit_state(b, &s->statistics, mapped);
  ol_import(b, t->engine.model, t->engine.model->graph, OL_IN(s->output), &(ol_import_options){0},
            mapped);
  if (b->status) return;

  ol_value *predictions = mapped[s->output->id];
  ol_value *loss[2];
  ol_emit_outputs(b, t->loss, OL_IN(predictions, targets), OL_NO_ATTRS, loss, OL_COUNT(loss));
  ol_program_add_output(b, loss[0]);
  if (b->graph->modes.batch_norm == OL_MODE_TRAINING) {
    add_next_statistics(b, s, mapped);
    add_gradients(b, t, mapped);
  } else {
    ol_program_add_output(b, predictions);
  }
}

static ol_status find_program(ol_trainer *t, ol_mode mode, ol_feeds feeds, const ol_tensor *labels,
                              ol_program **program) {
  ol_hash key = {0};
  OL_TRY(ol_check_feeds(t->engine.model, feeds, &key));
  ol_hash_word(&key, mode);
  ol_hash_word(&key, labels->type.dtype);
  ol_hash_word(&key, (uint64_t)labels->type.rank);
  *program = ol_cache_find(&t->programs, key);
  if (*program) return NULL;

  ol_builder b = ol_program_begin(&t->engine, (ol_modes){mode, mode});
  emit_program(&b, t, feeds, labels);
  OL_TRY(ol_program_finish(&b, &t->engine, program));
  ol_cache_add(&t->programs, key, &(*program)->cached);
  return NULL;
}

static ol_tensor **append(ol_tensor **list, ol_tensor *const *tensors, size_t count) {
  for (size_t i = 0; i < count; i++) list[i] = tensors[i];
  return list + count;
}

/* `predictions` is NULL for training. */
static ol_status run_batch(ol_trainer *t, ol_feeds feeds, ol_tensor *labels, float *loss,
                           ol_tensor **predictions) {
  ol_program *program;
  ol_mode mode = predictions ? OL_MODE_EVALUATION : OL_MODE_TRAINING;
  OL_TRY(find_program(t, mode, feeds, labels, &program));
  const ol_graph *graph = program->graph;
  ol_tensor **inputs = ol_alloc(graph->inputs.count + graph->outputs.count, sizeof(ol_tensor *));
  if (!inputs) {
    ol_cached_release(program);
    return ol_out_of_memory();
  }
  ol_tensor **next = append(inputs, feeds.tensors, feeds.count);
  next = append(next, &labels, 1);
  next = append(next, t->weights.tensors, t->weights.count);
  ol_tensor **outputs = append(next, t->statistics.tensors, t->statistics.count);
  if (!predictions) {
    next = append(outputs + 1, t->next_statistics.tensors, t->next_statistics.count);
    append(next, t->gradients.tensors, t->gradients.count);
  }

  uint64_t seed = ol_random_bits(t->seed, t->optimizer.steps);
  ol_status status = ol_program_run(program, &t->engine, inputs, outputs, seed);
  if (!status) {
    *loss = *(const float *)outputs[0]->data;
    ol_tensor_release(outputs[0]);
    if (predictions) *predictions = outputs[1];
  }
  ol_free((void *)inputs);
  ol_cached_release(program);
  return status;
}

ol_status ol_trainer_step(ol_trainer *trainer, ol_feeds feeds, ol_tensor *labels, float *loss) {
  trainer->has_gradients = false;
  OL_TRY(run_batch(trainer, feeds, labels, loss, NULL));
  if (!isfinite(*loss)) {
    return ol_error(ORLOP_NOT_FINITE,
                    "the loss of step %" PRIu64
                    " is %s; check the data, or lower the learning rate",
                    trainer->optimizer.steps + 1, isnan(*loss) ? "NaN" : "infinite");
  }
  OL_TRY(ol_optimizer_step(&trainer->optimizer, trainer->engine.kernels, trainer->engine.pool,
                           trainer->gradients.buffer, trainer->weights.buffer));
  ol_store committed = trainer->next_statistics;
  trainer->next_statistics = trainer->statistics;
  trainer->statistics = committed;
  trainer->has_gradients = true;
  return NULL;
}

ol_status ol_trainer_evaluate(ol_trainer *trainer, ol_feeds feeds, ol_tensor *labels, float *loss,
                              ol_tensor **predictions) {
  return run_batch(trainer, feeds, labels, loss, predictions);
}
