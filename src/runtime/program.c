#include "runtime/program.h"

#include "base/memory.h"
#include "passes/constants.h"
#include "runtime/call.h"
#include "runtime/plan.h"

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
  ol_graph_destroy(program->graph);
  ol_free(program);
}

ol_status ol_program_finish(ol_builder *b, const ol_engine *engine, ol_program **program) {
  if (!b->status) ol_rewrite(b, OL_STAGE_FINISH, engine->disabled_rewrites);
  *program = b->status ? NULL : ol_alloc(1, sizeof **program);
  if (!*program) {
    ol_graph_destroy(b->graph);
    return b->status ? b->status : ol_out_of_memory();
  }
  **program = (ol_program){{.references = 1, .destroy = destroy_program}, b->graph};

  ol_status status =
      ol_compute_constants(b->graph, engine->kernels, engine->pool, engine->model->constants);
  if (!status) status = ol_split_segments(b->graph, &(*program)->segments);
  if (status) {
    ol_cached_release(*program);
    *program = NULL;
  }
  return status;
}

static ol_status follow_plan(ol_segment *segment, ol_engine *engine, ol_tensor **table,
                             uint64_t seed) {
  ol_plan *plan;
  OL_TRY(ol_plan_for(segment, engine, table, &plan));
  ol_status status = ol_execute(plan, segment, engine, table, seed);
  ol_cached_release(plan);
  return status;
}

static ol_status run_segment(ol_segment *segment, ol_engine *engine, ol_tensor **table,
                             uint64_t seed) {
  ol_status status = segment->evaluates ? ol_call_segment(segment, engine, table, seed)
                                        : follow_plan(segment, engine, table, seed);
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    if (port->is_last) ol_tensors_release(&table[port->place], 1);
  }
  return status;
}

ol_status ol_program_run(ol_program *program, ol_engine *engine, ol_tensor *const *inputs,
                         ol_tensor **outputs, uint64_t seed) {
  const ol_graph *graph = program->graph;
  ol_tensor **table = ol_alloc(program->segments.places, sizeof(ol_tensor *));
  if (!table) return ol_out_of_memory();
  ol_tensor **results = table + graph->inputs.count;
  for (size_t i = 0; i < graph->inputs.count; i++) table[i] = ol_tensor_retain(inputs[i]);
  for (size_t i = 0; i < graph->outputs.count; i++) results[i] = ol_tensor_retain(outputs[i]);

  ol_status status = NULL;
  for (size_t i = 0; !status && i < program->segments.items.count; i++) {
    status = run_segment(program->segments.items.items[i], engine, table, seed);
  }
  for (size_t i = 0; !status && i < graph->outputs.count; i++) {
    if (!outputs[i]) outputs[i] = ol_tensor_retain(results[i]);
  }
  ol_tensors_release(table, program->segments.places);
  ol_free((void *)table);
  return status;
}
