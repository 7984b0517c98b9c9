#include "runtime/measure.h"

#include "base/memory.h"
#include "runtime/plan.h"

/* While measuring, the table has the types of results without their elements. */
static bool can_be_planned(const ol_segment *segment, ol_tensor *const *table) {
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    const ol_tensor *tensor = table[port->place];
    if (!tensor || (segment->slots.items[port->slot].decides_shapes && !tensor->data)) return false;
  }
  return !segment->evaluates;
}

/* Also puts what stands for the segment's results in the table. */
static ol_status measure_segment(ol_segment *segment, const ol_engine *engine, ol_tensor **table,
                                 size_t *sizes, size_t *workspace) {
  ol_plan *plan;
  OL_TRY(ol_plan_for(segment, engine, table, &plan));
  *workspace = OL_MAX(*workspace, plan->arena_size + plan->scratch_size);
  ol_status status = NULL;
  for (size_t i = 0; !status && i < segment->outputs.count; i++) {
    const ol_port *port = &segment->outputs.items[i];
    const ol_result *result = &plan->results[i];
    if (table[port->place]) continue;
    if (segment->slots.items[port->slot].is_read) sizes[port->place] = ol_type_size(&result->type);
    bool is_known = result->copy_of && result->copy_of->home == OL_FIXED;
    status = is_known
                 ? ol_tensor_from_data(&result->type, result->copy_of->fixed, &table[port->place])
                 : ol_tensor_view(&result->type, NULL, NULL, &table[port->place]);
  }
  ol_cached_release(plan);
  return status;
}

static ol_status stand_in_for_late_inputs(const ol_graph *graph, size_t first_answered,
                                          ol_tensor **table) {
  ol_tensor *const *answered = table + graph->inputs.count + first_answered;
  for (size_t i = 0; i < graph->inputs.count; i++) {
    if (!graph->inputs.items[i]->is_late) continue;
    ol_type type = (*answered++)->type;
    type.dtype = graph->inputs.items[i]->type.dtype;
    OL_TRY(ol_tensor_view(&type, NULL, NULL, &table[i]));
  }
  return NULL;
}

ol_status ol_program_measure(ol_program *program, const ol_engine *engine, ol_tensor *const *inputs,
                             ol_tensor *const *outputs, size_t first_answered, size_t *bytes,
                             bool *is_partial) {
  const ol_segments *segments = &program->segments;
  size_t *sizes = ol_alloc(segments->places, sizeof(size_t));
  if (!sizes) return ol_out_of_memory();
  ol_paused_run run;
  ol_status status = ol_paused_run_init(program, inputs, outputs, &run);
  size_t workspace = 0;
  size_t held = 0;
  size_t most_held = 0;
  *is_partial = false;
  for (size_t s = 0; !status && s < segments->items.count; s++) {
    ol_segment *segment = segments->items.items[s];
    if (segment->is_late)
      status = stand_in_for_late_inputs(program->graph, first_answered, run.table);
    if (status) break;
    *is_partial = !can_be_planned(segment, run.table);
    if (*is_partial) break;
    status = measure_segment(segment, engine, run.table, sizes, &workspace);
    for (size_t i = 0; i < segment->outputs.count; i++)
      held += sizes[segment->outputs.items[i].place];
    most_held = OL_MAX(most_held, held);
    for (size_t i = 0; i < segment->inputs.count; i++) {
      if (segment->inputs.items[i].is_last) held -= sizes[segment->inputs.items[i].place];
    }
  }
  *bytes = workspace + most_held;
  ol_paused_run_release(&run);
  ol_free(sizes);
  return status;
}
