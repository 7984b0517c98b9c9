#include "runtime/device/plan.h"

#include "base/memory.h"
#include "base/sink.h"

/* A larger constant is shared with other plans, and has a region of its own. */
#define LARGEST_LITERAL ((size_t)256)

typedef struct {
  const ol_plan *plan;
  ol_device_plan *made;
  ol_arena scratch;
  ol_sink literals;
  size_t *last_touched, *last_written; /* by id: the number of a stretch, counted from 1 */

  ol_stretch *stretch; /* the current one, and its commands */
  OL_LIST(ol_command) commands;
} planner;

static ol_status add_region(planner *p, void *memory, ol_location *location) {
  *location = (ol_location){p->made->regions.count};
  return OL_PUSH(&p->made->memory, p->made->regions, (ol_address){memory}) ? NULL
                                                                           : ol_out_of_memory();
}

static ol_status add_resident(planner *p, const ol_tensor *constant, ol_location *location) {
  ol_device_plan *made = p->made;
  if (!OL_PUSH(&made->memory, made->residents, NULL)) return ol_out_of_memory();
  ol_resident **resident = &made->residents.items[made->residents.count - 1];
  OL_TRY(ol_resident_keep(made->device, constant, resident));
  return add_region(p, (*resident)->allocation->memory, location);
}

static void add_literal(planner *p, const ol_block *block, ol_location *location) {
  static const char padding[OL_ALIGNMENT];
  size_t size = block->life.size;
  *location = (ol_location){OL_LITERAL_REGION, (size_t)p->literals.size};
  ol_sink_write(&p->literals, block->fixed, size);
  ol_sink_write(&p->literals, padding, ol_round_up(size, OL_ALIGNMENT) - size);
}

static ol_status locate(planner *p, const ol_block *block) {
  ol_location *location = &p->made->locations[block->id];
  if (location->region != OL_NO_REGION) return NULL;
  if (block->home == OL_IN_TABLE) {
    if (!OL_PUSH(&p->made->memory, p->made->in_table, block)) return ol_out_of_memory();
    return add_region(p, NULL, location);
  }
  if (block->home == OL_IN_ARENA) {
    *location = (ol_location){OL_ARENA_REGION, block->life.offset};
  } else if (block->constant && block->life.size > LARGEST_LITERAL) {
    return add_resident(p, block->constant, location);
  } else {
    add_literal(p, block, location);
  }
  return NULL;
}

/* `operand` counts the step's inputs and then its outputs. */
static ol_status note_use(planner *p, const ol_step *step, size_t operand) {
  const ol_block *block = step->operands[operand];
  if (!block || block->home == OL_FIXED) return NULL;
  ol_arena *memory = &p->made->memory;
  size_t number = p->made->stretches.count;
  bool has_room = true;
  if (operand < step->node->input_count) {
    ol_block_use use = {block, step->node->in[operand]};
    if (p->last_touched[block->id] != number) has_room = OL_PUSH(memory, p->stretch->reads, use);
  } else if (p->last_written[block->id] != number) {
    has_room = OL_PUSH(memory, p->stretch->writes, block);
    p->last_written[block->id] = number;
  }
  p->last_touched[block->id] = number;
  return has_room ? NULL : ol_out_of_memory();
}

/* The word for faults is cleared before the first command that could set it. */
static ol_status expect_faults(planner *p, ol_command_operand fault) {
  if (p->stretch->can_fault) return NULL;
  p->stretch->can_fault = p->made->can_fault = true;
  return OL_PUSH(&p->scratch, p->commands, ((ol_command){OL_DO_ZERO, {fault}}))
             ? NULL
             : ol_out_of_memory();
}

static ol_status relocate(planner *p, const ol_step *step, ol_command_operand *operand) {
  if (operand->region == OL_FAULT_REGION) return expect_faults(p, *operand);
  if (operand->region == OL_SEED_REGION) p->made->needs_seed = true;
  if (operand->region < OL_FIRST_FREE_REGION) return NULL;
  size_t index = operand->region - OL_FIRST_FREE_REGION;
  const ol_block *block = step->operands[index];
  if (!operand->is_written) OL_TRY(note_use(p, step, index));
  OL_TRY(locate(p, block));
  operand->region = p->made->locations[block->id].region;
  operand->offset += p->made->locations[block->id].offset;
  return NULL;
}

/* On the device, a step reads only what its commands name. */
static ol_status add_step(planner *p, const ol_step *step) {
  const ol_node *node = step->node;
  for (size_t c = 0; c < step->command_count; c++) {
    ol_command command = step->commands[c];
    if (command.kind == OL_DO_DROPOUT_MASK) command.dropout.salt ^= step->salt;
    for (size_t i = 0; i < OL_COMMAND_OPERANDS; i++)
      OL_TRY(relocate(p, step, &command.operands[i]));
    if (!OL_PUSH(&p->scratch, p->commands, command)) return ol_out_of_memory();
  }
  size_t first = step->command_count ? node->input_count : 0;
  for (size_t i = first; i < node->input_count + node->output_count; i++)
    OL_TRY(note_use(p, step, i));
  return NULL;
}

static ol_status add_stretch(planner *p, size_t first, size_t end) {
  ol_device_plan *made = p->made;
  if (!OL_PUSH(&made->memory, made->stretches, ((ol_stretch){first, end})))
    return ol_out_of_memory();
  p->stretch = &made->stretches.items[made->stretches.count - 1];
  p->commands.count = 0;
  for (size_t s = first; s < end; s++) OL_TRY(add_step(p, &p->plan->steps.items[s]));
  if (p->commands.count == 0) {
    made->has_host_steps = true;
    return NULL;
  }
  size_t scratch_size;
  OL_TRY(ol_device_prepare(made->device, p->commands.items, p->commands.count, &p->stretch->routine,
                           &scratch_size));
  made->scratch_size = OL_MAX(made->scratch_size, scratch_size);
  return NULL;
}

/* For a profile, each step is timed by itself. */
static ol_status add_stretches(planner *p, bool is_profiled) {
  const ol_step *steps = p->plan->steps.items;
  for (size_t first = 0, end = 1; first < p->plan->steps.count; first = end++) {
    bool on_device = steps[first].command_count > 0;
    while (!is_profiled && end < p->plan->steps.count &&
           (steps[end].command_count > 0) == on_device)
      end++;
    OL_TRY(add_stretch(p, first, end));
  }
  return NULL;
}

static ol_status upload_literals(ol_device_plan *made, ol_bytes literals) {
  if (literals.size == 0) return NULL;
  OL_TRY(ol_device_allocate(made->device, literals.size, /*is_lasting=*/false, &made->literals));
  ol_address address = {made->literals->memory};
  made->regions.items[OL_LITERAL_REGION] = address;
  return ol_device_upload(made->device, address, literals.data, literals.size);
}

static ol_status lay_out(planner *p, const ol_segment *segment, bool is_profiled) {
  size_t blocks = p->plan->block_count;
  p->made->locations = OL_NEW(&p->made->memory, ol_location, blocks);
  p->last_touched = OL_NEW(&p->scratch, size_t, blocks);
  p->last_written = OL_NEW(&p->scratch, size_t, blocks);
  if (!p->made->locations || !p->last_touched || !p->last_written) return ol_out_of_memory();
  for (size_t i = 0; i < OL_FIRST_BLOCK_REGION; i++) OL_TRY(add_region(p, NULL, &(ol_location){0}));
  OL_TRY(add_stretches(p, is_profiled));

  /* A result may be a copy of an input that is on the device, though no step there reads it. */
  for (size_t i = 0; i < segment->outputs.count; i++) {
    const ol_block *source = p->plan->results[i].copy_of;
    if (source && source->home == OL_IN_TABLE) OL_TRY(locate(p, source));
  }
  return NULL;
}

static void destroy(ol_cached *cached) {
  ol_device_plan *made = (ol_device_plan *)cached;
  for (size_t i = 0; i < made->stretches.count; i++)
    ol_device_discard(made->device, made->stretches.items[i].routine);
  for (size_t i = 0; i < made->residents.count; i++) ol_resident_release(made->residents.items[i]);
  ol_device_free(made->device, made->literals);
  ol_device_release(made->device);
  ol_arena_release(&made->memory);
  ol_free(made);
}

static ol_status make(planner *p, const ol_segment *segment, const ol_engine *engine) {
  p->made->cached = (ol_cached){.references = 1, .destroy = destroy};
  p->made->device = ol_device_retain(engine->device);
  ol_sink_fail(&p->literals, lay_out(p, segment, engine->profile != NULL));
  ol_arena_release(&p->scratch);

  void *literals;
  size_t size;
  OL_TRY(ol_sink_finish_memory(&p->literals, &literals, &size));
  ol_status status = upload_literals(p->made, (ol_bytes){literals, size});
  ol_free(literals);
  ol_cached_charge(&p->made->cached, &engine->account->program_bytes, p->made->memory.total);
  return status;
}

ol_status ol_device_plan_for(ol_plan *plan, const ol_segment *segment, const ol_engine *engine,
                             const ol_device_plan **device_plan) {
  ol_cached *kept = atomic_load(&plan->device_plan);
  if (!kept) {
    planner p = {plan, ol_alloc(1, sizeof(ol_device_plan))};
    if (!p.made) return ol_out_of_memory();
    ol_status status = make(&p, segment, engine);
    if (!status && atomic_compare_exchange_strong(&plan->device_plan, &kept, &p.made->cached)) {
      kept = &p.made->cached;
    } else {
      ol_cached_release(p.made);
    }
    if (status) return status;
  }
  *device_plan = (const ol_device_plan *)kept;
  return NULL;
}
