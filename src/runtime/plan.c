#include "runtime/plan.h"

#include "base/memory.h"
#include "graph/evaluate.h"
#include "runtime/device/placement.h"

/* Results up to this size that depend only on shapes are computed once, and kept in the plan. */
#define LARGEST_KEPT_RESULT ((size_t)4096)

typedef struct {
  const ol_type *type;
  ol_block *block; /* NULL if the value has no bytes */
} bound_slot;

typedef struct {
  const ol_segment *segment;
  const ol_engine *engine;
  ol_plan *plan;
  ol_arena scratch;
  bound_slot *slots;
  OL_LIST(ol_block *) blocks; /* those that began in the arena, in order of birth */
  size_t large_results_size;  /* of those that were computed while binding */

  /* The current node, and room for its operands. */
  size_t index;
  const ol_segment_node *entry;
  const ol_type **in_types;
  const void **in_values;
  void **out_data;
} binder;

static ol_block *new_block(binder *b, ol_home home, const ol_type *type) {
  ol_block *block = OL_NEW(&b->plan->memory, ol_block, 1);
  if (!block) return NULL;
  *block = (ol_block){home, {ol_type_size(type), b->index, b->index}, .id = b->plan->block_count++};
  return home != OL_IN_ARENA || OL_PUSH(&b->scratch, b->blocks, block) ? block : NULL;
}

static ol_status fix(binder *b, size_t slot, const void *data) {
  ol_block *block = data ? new_block(b, OL_FIXED, b->slots[slot].type) : NULL;
  if (!block) return ol_out_of_memory();
  block->fixed = data;
  b->slots[slot].block = block;
  return NULL;
}

static ol_status bind_leaves(binder *b, ol_tensor *const *table) {
  const ol_segment *segment = b->segment;
  for (size_t i = 0; i < segment->slots.count; i++) {
    const ol_slot *slot = &segment->slots.items[i];
    b->slots[i].type = &slot->value->type;
    if (!slot->value->constant || !slot->is_read) continue;
    OL_TRY(fix(b, i, slot->value->constant->data));
    b->slots[i].block->constant = slot->value->constant;
  }
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    const ol_tensor *tensor = table[port->place];
    bound_slot *bound = &b->slots[port->slot];
    bound->type = &tensor->type;
    if (segment->slots.items[port->slot].decides_shapes) {
      size_t size = ol_type_size(&tensor->type);
      OL_TRY(fix(b, port->slot, ol_arena_copy(&b->plan->memory, tensor->data, size, 1)));
      continue;
    }
    bound->block = new_block(b, OL_IN_TABLE, &tensor->type);
    if (!bound->block) return ol_out_of_memory();
    bound->block->place = port->place;
  }
  return NULL;
}

static ol_block *input_block(const binder *b, size_t input) {
  return ol_reads(b->entry->node, input) ? b->slots[b->entry->in[input]].block : NULL;
}

static bool computable_now(const binder *b, const ol_bind *bind) {
  const ol_node *node = b->entry->node;
  for (size_t i = 0; i < node->input_count; i++) {
    if (ol_reads(node, i) && !b->in_values[i]) return false;
  }
  size_t size = 0;
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    if (b->segment->slots.items[b->entry->out[i]].decides_shapes) return true;
    size += ol_type_size(&bind->out[i]);
  }
  return size <= LARGEST_KEPT_RESULT && !(node->op->flags & OL_RANDOM);
}

/* What decides a shape is computed while binding, however large it is. */
static ol_status check_room(binder *b, const ol_bind *bind) {
  size_t size = 0;
  for (size_t i = 0; i < b->entry->node->output_count; i++) {
    if (b->entry->node->out[i]) size = ol_add_sizes(size, ol_type_size(&bind->out[i]));
  }
  if (size <= LARGEST_KEPT_RESULT) return NULL;
  OL_TRY(ol_check_going_on(b->engine));
  b->large_results_size = ol_add_sizes(b->large_results_size, size);
  return ol_check_room(b->engine->account, b->large_results_size);
}

static ol_status compute_now(binder *b, const ol_bind *bind) {
  const ol_node *node = b->entry->node;
  OL_TRY(check_room(b, bind));
  for (size_t i = 0; i < node->output_count; i++) {
    b->out_data[i] = NULL;
    if (!node->out[i]) continue;
    b->out_data[i] = ol_arena_alloc(&b->plan->memory, ol_type_size(&bind->out[i]), 1);
    OL_TRY(fix(b, b->entry->out[i], b->out_data[i]));
  }
  if (!bind->run) return NULL;

  void *scratch = ol_alloc_aligned(bind->scratch_size);
  if (!scratch) return ol_out_of_memory();
  ol_run run = {bind->args, b->in_values, b->out_data, scratch, .pool = NULL};
  ol_status status = bind->run(&run);
  ol_free_aligned(scratch, bind->scratch_size);
  return ol_blame(status, node->origin);
}

/* An input's block that the first output can take over, or NULL. */
static ol_block *block_to_overwrite(const binder *b, const ol_bind *bind) {
  size_t candidates = OL_MIN(bind->input_count, 32);
  for (size_t i = 0; i < candidates; i++) {
    ol_block *block = bind->may_overwrite & OL_BIT(i) ? input_block(b, i) : NULL;
    if (!block || block->home != OL_IN_ARENA || block->life.last != b->index) continue;
    bool usable = block->life.size == ol_type_size(&bind->out[0]);
    for (size_t other = 0; usable && other < bind->input_count; other++) {
      bool allowed = other < candidates && (bind->may_overwrite & OL_BIT(other));
      usable = allowed || input_block(b, other) != block;
    }
    if (usable) return block;
  }
  return NULL;
}

static void occupy(binder *b, size_t slot, ol_block *block) {
  b->slots[slot].block = block;
  block->life.last = OL_MAX(block->life.last, b->segment->slots.items[slot].last_read);
}

static ol_status add_step(binder *b, const ol_bind *bind) {
  const ol_node *node = b->entry->node;
  ol_plan *plan = b->plan;
  ol_block **operands = OL_NEW(&plan->memory, ol_block *, node->input_count + node->output_count);
  if (!operands) return ol_out_of_memory();
  for (size_t i = 0; i < node->input_count; i++) operands[i] = input_block(b, i);
  const ol_device *device = ol_place_step(b->engine->device, bind, operands);
  for (size_t i = 0; i < node->output_count; i++) {
    if (!node->out[i]) continue;
    ol_block *block = i == 0 ? block_to_overwrite(b, bind) : NULL;
    if (!block) block = new_block(b, OL_IN_ARENA, &bind->out[i]);
    if (!block) return ol_out_of_memory();
    occupy(b, b->entry->out[i], block);
    operands[node->input_count + i] = block;
    block->last_writer = plan->steps.count;
    block->is_from_device = device != NULL;
  }
  if (!bind->run) return NULL;

  ol_step step = {node, bind->run, bind->args, operands, bind->scratch_size, ol_salt_of(node)};
  step.flushes_denormals = bind->multiplications > 0 && bind->out[0].dtype == ORLOP_FLOAT32;
  step.activity = ol_profile_activity(b->engine->profile, node, bind->in, bind->out,
                                      bind->multiplications, device);
  if (device) {
    step.commands = bind->offer->commands.items;
    step.command_count = bind->offer->commands.count;
    plan->uses_device = true;
  }
  plan->scratch_size = OL_MAX(plan->scratch_size, ol_round_up(bind->scratch_size, OL_ALIGNMENT));
  return OL_PUSH(&plan->memory, plan->steps, step) ? NULL : ol_out_of_memory();
}

static ol_status bind_node(binder *b) {
  const ol_node *node = b->entry->node;
  for (size_t i = 0; i < node->input_count; i++) {
    const ol_block *block = input_block(b, i);
    b->in_types[i] = node->in[i] ? b->slots[b->entry->in[i]].type : NULL;
    b->in_values[i] = block ? block->fixed : NULL;
  }
  ol_type *out_types = OL_NEW(&b->scratch, ol_type, node->output_count);
  if (!out_types) return ol_out_of_memory();
  OL_TRY(ol_infer_node(node, b->in_types, b->in_values, out_types));
  for (size_t i = 0; i < node->output_count; i++) {
    if (node->out[i]) b->slots[b->entry->out[i]].type = &out_types[i];
  }
  if (node->shape_only) return NULL;

  ol_offer offer = {0};
  ol_bind bind = {.in = b->in_types,
                  .values = b->in_values,
                  .out = out_types,
                  .kernels = b->engine->kernels,
                  .threads = ol_pool_threads(b->engine->pool),
                  .arena = &b->plan->memory,
                  .offer = b->engine->device ? &offer : NULL};
  OL_TRY(ol_bind_node(node, &bind));
  if (offer.is_out_of_memory) return ol_out_of_memory();
  if (bind.aliases) {
    occupy(b, b->entry->out[0], input_block(b, 0));
    return NULL;
  }
  return computable_now(b, &bind) ? compute_now(b, &bind) : add_step(b, &bind);
}

/* Moves each result out of the arena, so that its steps write straight into the tensor. */
static void bind_results(binder *b) {
  for (size_t i = 0; i < b->segment->outputs.count; i++) {
    const ol_port *port = &b->segment->outputs.items[i];
    ol_block *block = b->slots[port->slot].block;
    b->plan->results[i].type = *b->slots[port->slot].type;
    if (!b->segment->slots.items[port->slot].is_read) continue;
    bool points_elsewhere = ol_dtype_in(b->plan->results[i].type.dtype, OL_POINTER_TYPES);
    if (block->home == OL_IN_ARENA && !points_elsewhere) {
      block->home = OL_IN_TABLE;
      block->place = port->place;
      block->is_internal = port->is_internal;
      b->plan->results[i].block = block;
    } else {
      b->plan->results[i].copy_of = block;
    }
  }
}

static ol_status lay_out_arena(binder *b) {
  ol_lifetime **lives = OL_NEW(&b->scratch, ol_lifetime *, b->blocks.count);
  if (!lives) return ol_out_of_memory();
  size_t count = 0;
  for (size_t i = 0; i < b->blocks.count; i++) {
    if (b->blocks.items[i]->home == OL_IN_ARENA) lives[count++] = &b->blocks.items[i]->life;
  }
  return ol_lay_out(lives, count, b->segment->nodes.count + 1, &b->scratch, &b->plan->arena_size);
}

static ol_status bind_segment(binder *b, ol_tensor *const *table) {
  const ol_segment *segment = b->segment;
  b->slots = OL_NEW(&b->scratch, bound_slot, segment->slots.count);
  b->in_types = OL_NEW(&b->scratch, const ol_type *, segment->most_operands);
  b->in_values = OL_NEW(&b->scratch, const void *, segment->most_operands);
  b->out_data = OL_NEW(&b->scratch, void *, segment->most_operands);
  b->plan->results = OL_NEW(&b->plan->memory, ol_result, segment->outputs.count);
  if (!b->slots || !b->in_types || !b->in_values || !b->out_data || !b->plan->results) {
    return ol_out_of_memory();
  }
  OL_TRY(bind_leaves(b, table));
  for (b->index = 0; b->index < segment->nodes.count; b->index++) {
    b->entry = &segment->nodes.items[b->index];
    OL_TRY(bind_node(b));
  }
  bind_results(b);
  return lay_out_arena(b);
}

static void destroy_plan(ol_cached *cached) {
  ol_plan *plan = (ol_plan *)cached;
  ol_cached_release(plan->device_plan);
  ol_arena_release(&plan->memory);
  ol_free(plan);
}

static ol_hash plan_key(const ol_segment *segment, ol_tensor *const *table) {
  ol_hash key = ol_keyed_hash();
  for (size_t i = 0; i < segment->inputs.count; i++) {
    const ol_port *port = &segment->inputs.items[i];
    const ol_slot *slot = &segment->slots.items[port->slot];
    const ol_tensor *tensor = table[port->place];
    if (slot->value->type.dtype == ORLOP_UNDEFINED) ol_hash_word(&key, tensor->type.dtype);
    if (!ol_type_concrete(&slot->value->type)) {
      ol_hash_bytes(&key, tensor->type.dims, (size_t)tensor->type.rank * sizeof(int64_t));
    }
    if (slot->decides_shapes) ol_hash_bytes(&key, tensor->data, ol_type_size(&tensor->type));
  }
  return key;
}

ol_status ol_plan_for(ol_segment *segment, const ol_engine *engine, ol_tensor *const *table,
                      ol_plan **plan) {
  ol_hash key = plan_key(segment, table);
  *plan = ol_cache_find(&segment->cache, key);
  if (*plan) return NULL;

  binder b = {segment, engine, ol_alloc(1, sizeof(ol_plan))};
  if (!b.plan) return ol_out_of_memory();
  b.plan->cached = (ol_cached){.references = 1, .destroy = destroy_plan};
  ol_status status = bind_segment(&b, table);
  ol_arena_release(&b.scratch);
  if (status) {
    ol_cached_release(b.plan);
    return status;
  }
  ol_cached_charge(&b.plan->cached, &engine->account->program_bytes, b.plan->memory.total);
  ol_cache_add(&segment->cache, key, &b.plan->cached);
  *plan = b.plan;
  return NULL;
}
