#include "runtime/execute.h"

#include <string.h>

#include "base/float_mode.h"
#include "base/poison.h"

void *ol_frame_address(const ol_frame *f, const ol_block *block) {
  if (!block) return NULL;
  if (block->home == OL_FIXED) return (void *)block->fixed;
  if (block->home == OL_IN_TABLE) return f->table[block->place]->data;
  ASAN_UNPOISON_MEMORY_REGION(f->arena + block->life.offset, block->life.size);
  return f->arena + block->life.offset;
}

static size_t size_of_new_results(const ol_plan *plan, const ol_segment *segment,
                                  ol_tensor *const *table) {
  size_t total = 0;
  for (size_t i = 0; i < segment->outputs.count; i++) {
    const ol_port *port = &segment->outputs.items[i];
    if (table[port->place] || !segment->slots.items[port->slot].is_read) continue;
    total = ol_add_sizes(total, ol_type_size(&plan->results[i].type));
  }
  return total;
}

static ol_status create_results(const ol_frame *f) {
  const ol_plan *plan = f->plan;
  const ol_segment *segment = f->segment;
  for (size_t i = 0; i < segment->outputs.count; i++) {
    const ol_port *port = &segment->outputs.items[i];
    const ol_type *type = &plan->results[i].type;
    ol_tensor **tensor = &f->table[port->place];
    if (*tensor) {
      if ((*tensor)->type.dtype == type->dtype && ol_shapes_equal(&(*tensor)->type, type)) continue;
      return ol_error(ORLOP_INVALID_ARGUMENT, "a result is %s, but the tensor for it is %s",
                      ol_describe(type).text, ol_describe(&(*tensor)->type).text);
    }
    if (plan->results[i].copy_of && ol_dtype_in(type->dtype, OL_POINTER_TYPES)) continue;
    bool has_elements = segment->slots.items[port->slot].is_read;
    OL_TRY(has_elements ? ol_create_result(f->engine->account, f->workspace, type, tensor)
                        : ol_tensor_view(type, NULL, NULL, tensor));
  }
  return NULL;
}

static void show(ol_watcher *watcher, const ol_frame *f, ol_value *const *values,
                 ol_block *const *blocks, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (blocks[i])
      watcher->see(watcher, values[i],
                   (ol_bytes){ol_frame_address(f, blocks[i]), blocks[i]->life.size});
  }
}

static void announce_results(ol_listener *listener, const ol_frame *f, const ol_step *step,
                             size_t index) {
  for (size_t i = 0; i < step->node->output_count; i++) {
    const ol_block *block = step->operands[step->node->input_count + i];
    if (block && block->home == OL_IN_TABLE && block->last_writer == index) {
      listener->hear(listener, ol_frame_address(f, block));
    }
  }
}

/* On some processors a denormal makes a multiplication a hundred times slower, and vanishing
 * gradients are full of them. Steps that only pass over their data once keep them. */
static ol_status run_step(const ol_step *step, const ol_run *run) {
  if (!step->flushes_denormals) return step->run(run);
  ol_float_mode callers = ol_get_float_mode();
  ol_set_float_mode(callers | OL_FLUSH_DENORMALS);
  ol_status status = step->run(run);
  ol_set_float_mode(callers);
  return status;
}

ol_status ol_frame_run(const ol_frame *f, size_t first, size_t end) {
  const ol_plan *plan = f->plan;
  const ol_engine *engine = f->engine;
  ol_watcher *watcher = engine->watcher;
  for (size_t s = first; s < end; s++) {
    const ol_step *step = &plan->steps.items[s];
    const ol_node *node = step->node;
    OL_TRY(ol_check_going_on(engine));

    /* Under AddressSanitizer, a step can touch only its own part of the workspace. */
    ASAN_POISON_MEMORY_REGION(f->scratch, plan->scratch_size + plan->arena_size);
    ASAN_UNPOISON_MEMORY_REGION(f->scratch, step->scratch_size);
    for (size_t i = 0; i < node->input_count + node->output_count; i++) {
      f->pointers[i] = ol_frame_address(f, step->operands[i]);
    }
    ol_run run = {.args = step->args,
                  .in = (const void *const *)f->pointers,
                  .out = f->pointers + node->input_count,
                  .scratch = f->scratch,
                  .pool = engine->pool,
                  .seed = f->seed ^ step->salt};
    if (watcher) show(watcher, f, node->in, step->operands, node->input_count);
    uint64_t start = ol_profile_clock(engine->profile);
    ol_status status = run_step(step, &run);
    ol_profile_record(engine->profile, step->activity, start);
    if (status) return ol_blame(status, node->origin);
    if (watcher)
      show(watcher, f, node->out, step->operands + node->input_count, node->output_count);
    if (engine->listener) announce_results(engine->listener, f, step, s);
  }
  return NULL;
}

/* Strings and sequences get their tensors only now, with what they point to. */
ol_status ol_frame_copy_result(const ol_frame *f, size_t output) {
  const ol_result *result = &f->plan->results[output];
  const void *source = ol_frame_address(f, result->copy_of);
  ol_tensor **target = &f->table[f->segment->outputs.items[output].place];
  if (*target) {
    memcpy((*target)->data, source, result->copy_of->life.size);
    return NULL;
  }
  ol_meter *earlier = ol_meter_use(f->engine->account->values);
  ol_status status = ol_tensor_from_data(&result->type, source, target);
  ol_meter_use(earlier);
  return status;
}

ol_status ol_frame_begin(ol_frame *f, bool has_steps) {
  const ol_plan *plan = f->plan;
  size_t pointers_size = ol_round_up(f->segment->most_operands * sizeof(void *), OL_ALIGNMENT);
  size_t scratch_size = has_steps ? plan->scratch_size : 0;
  size_t arena_size = has_steps ? plan->arena_size : 0;
  ol_workspace *workspace;
  OL_TRY(ol_borrow_workspace(f->engine->account, pointers_size + scratch_size + arena_size,
                             size_of_new_results(plan, f->segment, f->table), &workspace));
  f->workspace = workspace;
  f->pointers = workspace->buffer->data;
  f->scratch = (char *)workspace->buffer->data + pointers_size;
  f->arena = f->scratch + scratch_size;
  return create_results(f);
}

void ol_frame_end(ol_frame *f) {
  if (!f->workspace) return;
  ASAN_UNPOISON_MEMORY_REGION(f->workspace->buffer->data, f->workspace->buffer->size);
  ol_return_workspace(f->engine->account, f->workspace);
}

ol_status ol_execute(const ol_plan *plan, const ol_segment *segment, ol_engine *engine,
                     ol_tensor **table, uint64_t seed) {
  ol_frame f = {plan, segment, engine, table, seed};
  ol_status status = ol_frame_begin(&f, /*has_steps=*/true);
  if (!status) status = ol_frame_run(&f, 0, plan->steps.count);
  for (size_t i = 0; !status && i < segment->outputs.count; i++) {
    if (plan->results[i].copy_of) status = ol_frame_copy_result(&f, i);
  }
  ol_frame_end(&f);
  return status;
}
