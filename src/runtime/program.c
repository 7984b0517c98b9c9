#include "runtime/program.h"

#include "base/memory.h"
#include "passes/recompute.h"
#include "runtime/call.h"
#include "runtime/device/execute.h"
#include "runtime/device/transfers.h"
#include "runtime/execute.h"

ol_builder ol_program_begin(const ol_engine *engine, ol_modes modes) {
  ol_builder b = ol_builder_make(ol_graph_create(), engine->kernels);
  if (b.graph) {
    b.graph->modes = modes;
  } else {
    b.status = ol_out_of_memory();
  }
  return b;
}

void ol_program_add_output(ol_builder *b, ol_value *value) {
  if (!b->status && !OL_PUSH(&b->graph->arena, b->graph->outputs, value)) {
    ol_builder_fail(b, ol_out_of_memory());
  }
}

static void destroy_program(ol_cached *cached) {
  ol_program *program = (ol_program *)cached;
  for (size_t i = 0; i < program->segments.items.count; i++) {
    ol_cache_clear(&program->segments.items.items[i]->cache);
  }
  for (size_t i = 0; i < program->holds.count; i++) ol_hold_release(program->holds.items[i]);
  ol_graph_destroy(program->graph);
  ol_free(program);
}

/* The interrupt is the user's code, which must not be called while others wait for their turn. */
static ol_status check_folding_goes_on(const void *context) {
  const ol_engine *engine = context;
  return engine->account->limit ? ol_check_stop(&engine->stop) : ol_check_going_on(engine);
}

/* Under a limit, programs take turns, so that two cannot both spend what is left of the budget. */
static ol_status compute_constants(ol_program *program, const ol_engine *engine) {
  ol_account *account = engine->account;
  if (account->limit) ol_take_turn(&account->spending);
  ol_folding folding = {.kernels = engine->kernels,
                        .pool = engine->pool,
                        .holder = &account->copies,
                        .budget = ol_make_room_for_copies(account),
                        .holds = &program->holds,
                        .memory_limit = account->limit,
                        .check_going_on = check_folding_goes_on,
                        .context = engine};
  ol_status status = ol_compute_constants(program->graph, &folding);
  if (account->limit) ol_end_turn(&account->spending);
  return status;
}

ol_status ol_program_finish(ol_builder *b, const ol_engine *engine, ol_program **program) {
  if (!b->status) ol_rewrite(b, OL_STAGE_CHAIN, engine->disabled_rewrites);
  if (!b->status && b->graph->recomputed_outputs) b->status = ol_recompute(b->graph);
  *program = b->status ? NULL : ol_alloc(1, sizeof **program);
  if (!*program) {
    ol_graph_destroy(b->graph);
    return b->status ? b->status : ol_out_of_memory();
  }
  **program = (ol_program){{.references = 1, .destroy = destroy_program}, b->graph};

  ol_status status = compute_constants(*program, engine);
  if (!status) status = ol_split_segments(b->graph, &(*program)->segments);
  if (status) {
    ol_cached_release(*program);
    *program = NULL;
    return status;
  }
  ol_cached_charge(&(*program)->cached, &engine->account->program_bytes, b->graph->arena.total);
  return NULL;
}

static ol_status fetch_inputs(const ol_segment *segment, const ol_engine *engine,
                              ol_tensor *const *table, bool only_shapes) {
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    const ol_slot *slot = &segment->slots.items[port->slot];
    if (only_shapes ? slot->decides_shapes : slot->is_read)
      OL_TRY(ol_fetch_value(engine, slot->value, table[port->place]));
  }
  return NULL;
}

/* `plan` is NULL for a segment that evaluates. */
static ol_status run_on_cpu(const ol_plan *plan, ol_segment *segment, ol_engine *engine,
                            ol_tensor **table, uint64_t seed) {
  OL_TRY(fetch_inputs(segment, engine, table, /*only_shapes=*/false));
  OL_TRY(plan ? ol_execute(plan, segment, engine, table, seed)
              : ol_call_segment(segment, engine, table, seed));
  for (size_t i = 0; i < segment->outputs.count; i++) {
    const ol_port *port = &segment->outputs.items[i];
    OL_TRY(ol_publish_value(engine, segment->slots.items[port->slot].value, table[port->place]));
  }
  return NULL;
}

static ol_status run_segment(ol_segment *segment, ol_engine *engine, ol_tensor **table,
                             uint64_t seed) {
  if (segment->evaluates) return run_on_cpu(NULL, segment, engine, table, seed);
  ol_plan *plan;
  OL_TRY(fetch_inputs(segment, engine, table, /*only_shapes=*/true));
  OL_TRY(ol_plan_for(segment, engine, table, &plan));
  bool needs_cpu = !plan->uses_device || engine->watcher;
  ol_status status =
      needs_cpu ? NULL : ol_execute_on_device(plan, segment, engine, table, seed, &needs_cpu);
  if (!status && needs_cpu) status = run_on_cpu(plan, segment, engine, table, seed);
  ol_cached_release(plan);
  return status;
}

static void release_spent_inputs(const ol_segment *segment, ol_tensor **table) {
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    if (port->is_last) ol_tensors_release(&table[port->place], 1);
  }
}

static ol_status run_segments(ol_paused_run *run, ol_engine *engine, bool has_late_inputs) {
  const ol_segments *segments = &run->program->segments;
  for (; run->next_segment < segments->items.count; run->next_segment++) {
    ol_segment *segment = segments->items.items[run->next_segment];
    if (segment->is_late && !has_late_inputs) break;
    OL_TRY(ol_check_going_on(engine));
    OL_TRY(run_segment(segment, engine, run->table, run->seed));
    release_spent_inputs(segment, run->table);
  }
  return NULL;
}

ol_status ol_paused_run_init(ol_program *program, ol_tensor *const *inputs,
                             ol_tensor *const *outputs, ol_paused_run *run) {
  const ol_graph *graph = program->graph;
  *run = (ol_paused_run){.table = ol_alloc(program->segments.places, sizeof(ol_tensor *))};
  if (!run->table) return ol_out_of_memory();
  run->program = program;
  atomic_fetch_add(&program->cached.references, 1);
  ol_tensor **results = run->table + graph->inputs.count;
  for (size_t i = 0; i < graph->inputs.count; i++) run->table[i] = ol_tensor_retain(inputs[i]);
  for (size_t i = 0; i < graph->outputs.count; i++) results[i] = ol_tensor_retain(outputs[i]);
  return NULL;
}

ol_status ol_program_start(ol_program *program, ol_engine *engine, ol_tensor *const *inputs,
                           ol_tensor *const *outputs, uint64_t seed, ol_paused_run *run) {
  OL_TRY(ol_paused_run_init(program, inputs, outputs, run));
  run->seed = seed;
  run->start = ol_profile_clock(engine->profile);
  return run_segments(run, engine, false);
}

ol_status ol_program_resume(ol_paused_run *run, ol_engine *engine, ol_tensor *const *inputs) {
  const ol_value_list *declared = &run->program->graph->inputs;
  for (size_t i = 0; i < declared->count; i++) {
    if (declared->items[i]->is_late && !run->table[i]) run->table[i] = ol_tensor_retain(inputs[i]);
  }
  ol_status status = run_segments(run, engine, true);
  ol_profile_record(engine->profile, &ol_whole_run, run->start);
  return status;
}

void ol_paused_run_release(ol_paused_run *run) {
  if (run->program) ol_tensors_release(run->table, run->program->segments.places);
  ol_free((void *)run->table);
  ol_cached_release(run->program);
  *run = (ol_paused_run){0};
}

ol_status ol_program_run(ol_program *program, ol_engine *engine, ol_tensor *const *inputs,
                         ol_tensor **outputs, uint64_t seed) {
  const ol_graph *graph = program->graph;
  ol_paused_run run;
  ol_status status = ol_program_start(program, engine, inputs, outputs, seed, &run);
  if (!status) status = run_segments(&run, engine, true);
  for (size_t i = 0; !status && i < graph->outputs.count; i++) {
    if (!outputs[i]) outputs[i] = ol_tensor_retain(run.table[graph->inputs.count + i]);
  }
  ol_paused_run_release(&run);
  return status;
}
