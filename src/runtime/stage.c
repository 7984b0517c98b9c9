#include "runtime/stage.h"

#include "base/memory.h"
#include "ops/formulas.h"
#include "passes/import.h"

ol_given ol_given_as_it_is(const ol_value *value, ol_tensor *tensor) {
  /* A short vector of integers may be a shape, whose length is then another value's rank. */
  ol_given given = {value, tensor, tensor->type};
  bool may_be_shape =
      given.type.dtype == ORLOP_INT64 && given.type.rank == 1 && given.type.dims[0] <= OL_MAX_RANK;
  if (!may_be_shape) ol_type_set_rank(&given.type, given.type.rank);
  return given;
}

static void hash_given(ol_hash *key, const ol_given *given) {
  const ol_type *type = &given->type;
  ol_hash_word(key, given->value->id);
  ol_hash_word(key, (uint64_t)type->dtype << 8 | (uint64_t)type->rank);
  if (type->rank == 1) ol_hash_word(key, (uint64_t)type->dims[0]);
}

void ol_hash_values(ol_hash *key, ol_values values) {
  ol_hash_word(key, values.count);
  for (size_t i = 0; i < values.count; i++) ol_hash_word(key, values.items[i]->id);
}

void ol_hash_request(ol_hash *key, const ol_request *request) {
  ol_hash_word(key, (uintptr_t)request->graph);
  ol_hash_word(key, (uint64_t)request->modes.batch_norm << 8 | request->modes.dropout);
  ol_hash_word(key, request->given_count);
  for (size_t i = 0; i < request->given_count; i++) hash_given(key, &request->given[i]);
  ol_hash_values(key, request->wanted);
}

ol_tensor **ol_list_given(const ol_request *request, ol_tensor **inputs) {
  for (size_t i = 0; i < request->given_count; i++) {
    if (!request->given[i].is_constant) *inputs++ = request->given[i].tensor;
  }
  return inputs;
}

void ol_emit_given(ol_builder *b, const ol_given *given, ol_value **mapped) {
  const ol_value *value = given->value;
  if (mapped[value->id]) {
    ol_builder_fail(b, ol_error(ORLOP_INVALID_ARGUMENT, "input '%s' is given twice", value->name));
  }
  mapped[value->id] = given->is_constant ? ol_emit_constant(b, given->tensor)
                                         : ol_emit_input(b, value->name, &given->type);
  if (given->cast_to) mapped[value->id] = ol_cast(b, mapped[value->id], given->cast_to);
}

/* The arrays are indexed by the ids of the model's values. */
typedef struct {
  ol_builder b;
  const ol_request *request;
  ol_stage *stage;
  ol_value **mapped;
  size_t *given_at; /* the place among the given values, plus 1 */
  bool *settled;    /* the next stage will have it, or can make it again from constants */
} stage_builder;

static void hand_on(stage_builder *s, const ol_value *value) {
  size_t given_at = s->given_at[value->id];
  ol_handed_value handed = {value, given_at != 0,
                            given_at ? given_at - 1 : s->b.graph->outputs.count};
  if (!given_at) ol_program_add_output(&s->b, s->mapped[value->id]);
  if (!OL_PUSH(&s->b.graph->arena, s->stage->handed, handed))
    ol_builder_fail(&s->b, ol_out_of_memory());
}

static void hand_on_once(stage_builder *s, const ol_value *value) {
  if (!value || !s->mapped[value->id] || s->settled[value->id]) return;
  s->settled[value->id] = true;
  hand_on(s, value);
}

/* Handing these on would turn weights into inputs, which cannot be packed ahead. */
static void settle_constants(stage_builder *s) {
  const ol_request *request = s->request;
  for (size_t i = 0; i < request->given_count; i++) {
    if (request->given[i].is_constant) hand_on_once(s, request->given[i].value);
  }
  for (size_t i = 0; i < request->graph->initializers.count; i++) {
    size_t id = request->graph->initializers.items[i]->id;
    s->settled[id] = s->settled[id] || !s->given_at[id];
  }
  for (const ol_node *node = request->graph->first; node; node = node->next) {
    bool from_constants = true;
    for (size_t i = 0; i < node->input_count; i++) {
      from_constants = from_constants && (!node->in[i] || s->settled[node->in[i]->id]);
    }
    for (size_t i = 0; from_constants && i < node->output_count; i++) {
      const ol_value *made = node->out[i] ? s->mapped[node->out[i]->id] : NULL;
      if (made && made->is_constant && made->type.rank >= 0) s->settled[node->out[i]->id] = true;
    }
  }
}

static void emit_stage(stage_builder *s, const ol_model *model) {
  const ol_request *request = s->request;
  size_t value_count = request->graph->values.count;
  s->mapped = ol_builder_alloc(&s->b, value_count, sizeof(ol_value *));
  s->given_at = ol_builder_alloc(&s->b, value_count, sizeof(size_t));
  s->settled = ol_builder_alloc(&s->b, value_count, sizeof(bool));
  if (!s->mapped || !s->given_at || !s->settled) return;
  for (size_t i = 0; i < request->given_count; i++) {
    ol_emit_given(&s->b, &request->given[i], s->mapped);
    s->given_at[request->given[i].value->id] = i + 1;
  }
  ol_waiting waiting = ol_import_stage(&s->b, model, request->graph, request->wanted, s->mapped);
  if (s->b.status) return;

  s->stage->is_last = waiting.count == 0;
  if (s->stage->is_last) {
    for (size_t i = 0; i < request->wanted.count; i++) hand_on(s, request->wanted.items[i]);
    return;
  }
  settle_constants(s);
  for (size_t i = 0; i < request->wanted.count; i++) hand_on_once(s, request->wanted.items[i]);
  for (size_t n = 0; n < waiting.count; n++) {
    for (size_t i = 0; i < waiting.items[n]->input_count; i++)
      hand_on_once(s, waiting.items[n]->in[i]);
  }
}

static void destroy_stage(ol_cached *cached) {
  ol_stage *stage = (ol_stage *)cached;
  ol_cache_clear(&stage->next);
  ol_cached_release(stage->program);
  ol_free(stage);
}

static ol_status find_stage(const ol_engine *engine, ol_cache *stages, const ol_request *request,
                            ol_stage *first, ol_stage **stage) {
  ol_hash key = {0};
  ol_hash_request(&key, request);
  *stage = ol_cache_find(stages, key);
  if (*stage) return NULL;

  ol_stage *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  made->cached = (ol_cached){.references = 1, .destroy = destroy_stage};
  ol_cache_init(&made->next);
  stage_builder s = {ol_program_begin(engine, request->modes), request, made};
  if (!s.b.status) emit_stage(&s, engine->model);
  ol_status status = ol_program_finish(&s.b, engine, &made->program);
  if (status) {
    ol_cached_release(made);
    return status;
  }
  ol_cache_add(stages, key, &made->cached);
  if (first) atomic_fetch_add(&first->descendants, 1);
  *stage = made;
  return NULL;
}

/* Each of `handed` gets a reference. */
static ol_status run_stage(ol_engine *engine, const ol_stage *stage, const ol_request *request,
                           ol_given *handed, uint64_t seed) {
  const ol_graph *graph = stage->program->graph;
  ol_tensor **inputs = ol_alloc(graph->inputs.count + graph->outputs.count, sizeof(ol_tensor *));
  if (!inputs) return ol_out_of_memory();
  ol_tensor **outputs = ol_list_given(request, inputs);
  ol_status status = ol_program_run(stage->program, engine, inputs, outputs, seed);
  for (size_t i = 0; !status && i < stage->handed.count; i++) {
    const ol_handed_value *source = &stage->handed.items[i];
    if (source->was_given) {
      handed[i] = request->given[source->index];
      ol_tensor_retain(handed[i].tensor);
    } else {
      handed[i] = ol_given_as_it_is(source->value, outputs[source->index]);
      if (request->seen) request->seen[source->value->id] = handed[i].type;
    }
  }
  ol_free((void *)inputs);
  return status;
}

/* What the latest stage handed on. */
typedef struct {
  ol_stage *stage;
  ol_given *values;
} progress;

static void release_progress(progress *p) {
  for (size_t i = 0; p->values && i < p->stage->handed.count; i++)
    ol_tensor_release(p->values[i].tensor);
  ol_free(p->values);
  ol_cached_release(p->stage);
}

static ol_status advance(ol_engine *engine, ol_cache *stages, const ol_request *request,
                         ol_stage *first, progress *next, uint64_t seed) {
  OL_TRY(find_stage(engine, stages, request, first, &next->stage));
  next->values = ol_alloc(next->stage->handed.count, sizeof(ol_given));
  if (!next->values) return ol_out_of_memory();
  return run_stage(engine, next->stage, request, next->values, seed);
}

/* Each stage has its own cache of the next, so unchecked they could multiply at every level. */
static void bound_descendants(ol_stage *first, size_t depth) {
  if (atomic_load(&first->descendants) <= OL_CACHE_CAPACITY * depth) return;
  atomic_store(&first->descendants, 0);
  ol_cache_clear(&first->next);
}

static ol_status run_stages(ol_engine *engine, ol_cache *stages, const ol_request *request,
                            ol_tensor **results, uint64_t seed) {
  progress done = {0};
  ol_status status = advance(engine, stages, request, NULL, &done, seed);
  ol_stage *first = done.stage;
  if (first) atomic_fetch_add(&first->cached.references, 1);
  size_t depth = 1;
  for (; !status && !done.stage->is_last; depth++) {
    ol_request rest = *request;
    rest.given = done.values;
    rest.given_count = done.stage->handed.count;
    progress next = {0};
    status = advance(engine, &done.stage->next, &rest, first, &next, seed);
    release_progress(&done);
    done = next;
  }
  if (!status) bound_descendants(first, depth);
  ol_cached_release(first);
  for (size_t i = 0; !status && i < request->wanted.count; i++) {
    status = ol_tensor_aligned(done.values[i].tensor, &results[i]);
    if (status) ol_tensors_release(results, i);
  }
  release_progress(&done);
  return status;
}

ol_status ol_run_graph(ol_engine *engine, ol_cache *stages, const ol_request *request,
                       ol_tensor **results, uint64_t seed) {
  size_t budget = SIZE_MAX;
  for (;;) {
    ol_status status = run_stages(engine, stages, request, results, seed);
    if (!ol_should_retry(engine->account, &budget, &status)) return status;
    ol_cache_clear(stages);
  }
}
