#include "runtime/stage.h"

#include "base/memory.h"
#include "ops/formulas.h"
#include "passes/agenda.h"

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

static void hand_on(ol_builder *b, ol_stage *stage, ol_handed_value handed) {
  if (!OL_PUSH(&b->graph->arena, stage->handed, handed)) ol_builder_fail(b, ol_out_of_memory());
}

static void hand_on_output(ol_builder *b, ol_stage *stage, const ol_agenda *agenda,
                           const ol_value *value) {
  hand_on(b, stage, (ol_handed_value){value, false, b->graph->outputs.count});
  ol_program_add_output(b, agenda->mapped[value->id]);
}

static void hand_on_wanted(ol_builder *b, ol_stage *stage, const ol_agenda *agenda) {
  for (size_t i = 0; i < agenda->wanted.count; i++) {
    const ol_value *value = agenda->wanted.items[i];
    size_t place = ol_agenda_place_given(agenda, value);
    if (place == SIZE_MAX) {
      hand_on_output(b, stage, agenda, value);
    } else {
      hand_on(b, stage, (ol_handed_value){value, true, place});
    }
  }
}

static void hand_on_awaited(ol_builder *b, ol_stage *stage, const ol_agenda *agenda,
                            const ol_request *request) {
  for (size_t i = 0; i < agenda->present.count; i++) {
    const ol_value *value = agenda->present.items[i];
    bool is_awaited = ol_agenda_awaits(agenda, value);
    if (i >= request->given_count) {
      if (is_awaited) hand_on_output(b, stage, agenda, value);
    } else if (is_awaited || request->given[i].is_constant) {
      hand_on(b, stage, (ol_handed_value){value, true, i});
    }
  }
}

static void emit_stage(ol_builder *b, const ol_model *model, const ol_request *request,
                       ol_agenda *agenda, ol_stage *stage) {
  ol_agenda_begin_stage(agenda, b, model, request->graph, request->wanted);
  for (size_t i = 0; i < request->given_count && !b->status; i++) {
    const ol_given *given = &request->given[i];
    ol_emit_given(b, given, agenda->mapped);
    ol_agenda_note_given(agenda, b, given->value, given->is_constant);
  }
  stage->is_last = ol_agenda_import(agenda, b);
  if (b->status) return;
  if (stage->is_last) {
    hand_on_wanted(b, stage, agenda);
  } else {
    hand_on_awaited(b, stage, agenda, request);
  }
}

/* Stages hold the next ones, in a chain that can be longer than the thread's stack is deep. */
static void destroy_stage(ol_cached *cached) {
  for (ol_stage *stage = (ol_stage *)cached; stage;) {
    ol_stage *unheld = stage->next_unheld;
    for (size_t i = 0; i < stage->next.count; i++) {
      if (!ol_cached_let_go(stage->next.entries[i])) continue;
      ol_stage *next = (ol_stage *)stage->next.entries[i];
      next->next_unheld = unheld;
      unheld = next;
    }
    ol_cached_release(stage->program);
    ol_free(stage);
    stage = unheld;
  }
}

/* What the stages of one run share. */
typedef struct {
  ol_engine *engine;
  uint64_t seed;
  ol_stage *first;  /* a reference, once it has run */
  ol_agenda agenda; /* open while each stage is new */
} staged_run;

static ol_status find_stage(staged_run *run, ol_cache *stages, const ol_request *request,
                            ol_stage **stage) {
  ol_hash key = ol_keyed_hash();
  ol_hash_request(&key, request);
  *stage = ol_cache_find(stages, key);
  if (*stage) {
    ol_agenda_close(&run->agenda);
    return NULL;
  }

  ol_stage *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  made->cached = (ol_cached){.references = 1, .destroy = destroy_stage};
  ol_builder b = ol_program_begin(run->engine, request->modes);
  if (!b.status) emit_stage(&b, run->engine->model, request, &run->agenda, made);
  if (made->is_last) ol_agenda_close(&run->agenda);
  ol_status status = ol_program_finish(&b, run->engine, &made->program);
  if (status) {
    ol_cached_release(made);
    return status;
  }
  ol_cache_add(stages, key, &made->cached);
  if (run->first) atomic_fetch_add(&run->first->descendants, 1);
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

static ol_status advance(staged_run *run, ol_cache *stages, const ol_request *request,
                         progress *next) {
  OL_TRY(find_stage(run, stages, request, &next->stage));
  next->values = ol_alloc(next->stage->handed.count, sizeof(ol_given));
  if (!next->values) return ol_out_of_memory();
  return run_stage(run->engine, next->stage, request, next->values, run->seed);
}

/* Each stage has its own cache of the next, so unchecked they could multiply at every level. */
static void bound_descendants(ol_stage *first, size_t depth) {
  if (atomic_load(&first->descendants) <= OL_CACHE_CAPACITY * depth) return;
  atomic_store(&first->descendants, 0);
  ol_cache_clear(&first->next);
}

static ol_status run_stages(ol_engine *engine, ol_cache *stages, const ol_request *request,
                            ol_tensor **results, uint64_t seed) {
  staged_run run = {engine, seed};
  progress done = {0};
  ol_status status = advance(&run, stages, request, &done);
  run.first = done.stage;
  if (run.first) atomic_fetch_add(&run.first->cached.references, 1);
  size_t depth = 1;
  for (; !status && !done.stage->is_last; depth++) {
    ol_request rest = *request;
    rest.given = done.values;
    rest.given_count = done.stage->handed.count;
    progress next = {0};
    status = advance(&run, &done.stage->next, &rest, &next);
    release_progress(&done);
    done = next;
  }
  ol_agenda_close(&run.agenda);
  if (!status) bound_descendants(run.first, depth);
  ol_cached_release(run.first);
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
