/* Commands that move elements, and the gradient of a gather. */
#include "gpu/lower/commands.h"

/* How many keys a thread compares its own with, before runs are merged. */
#define FIRST_RUN ((uint32_t)512)

enum { RESULT, SOURCE, INDICES, FAULT };

bool ol_can_move(const ol_command *c) {
  const ol_dtypes movable = OL_PLAIN_TYPES & ~(OL_STRING_TYPE | OL_COMPLEX_TYPES);
  return ol_dtype_in(c->operands[RESULT].dtype, movable);
}

static uint32_t unit_of(const ol_command *c) {
  return (uint32_t)ol_dtype_size(c->operands[RESULT].dtype);
}

/* A whole tensor starts on a word, wherever it lies. */
static flat_params as_words_or_bytes(const ol_command *c) {
  size_t size = c->operands[RESULT].count * unit_of(c);
  uint32_t unit = size % sizeof(uint32_t) ? 1 : sizeof(uint32_t);
  return (flat_params){size / unit, unit};
}

void ol_lower_zero(ol_lowering *l, const ol_command *c) {
  flat_params params = as_words_or_bytes(c);
  OL_LAUNCH(l, "moves.cl", "zero", ol_threads_for_elements(params.count), params, ol_refs_of(c));
}

void ol_lower_move(ol_lowering *l, const ol_command *c) {
  flat_params params = as_words_or_bytes(c);
  OL_LAUNCH(l, "moves.cl", "move", ol_threads_for_elements(params.count), params, ol_refs_of(c));
}

void ol_lower_copy(ol_lowering *l, const ol_command *c) {
  copy_params params = {1, unit_of(c), ol_walk_params(&c->copy, c->copy.rank)};
  for (int i = 0; i < c->copy.rank; i++) params.count *= params.walk.sizes[i];
  OL_LAUNCH(l, "moves.cl", "copy", params.count, params, ol_refs_of(c));
}

static gather_params gather_params_of(const ol_command *c) {
  const ol_gather_command *g = &c->gather;
  gather_params params = {.count = (uint32_t)(g->blocks * g->entries * g->slot_elements),
                          .entries = (uint32_t)g->entries,
                          .block_slots = (uint32_t)g->block_slots,
                          .slot_elements = (uint32_t)g->slot_elements,
                          .unit = unit_of(c),
                          .index_count = (uint32_t)g->index_count,
                          .has_wide_indices = c->operands[INDICES].dtype == ORLOP_INT64,
                          .places = ol_walk_params(&g->places, g->places.rank)};
  for (int i = 0; i < g->index_count; i++) {
    params.sizes[i] = (uint32_t)g->indexed[i].size;
    params.strides[i] = (uint32_t)g->indexed[i].stride;
  }
  return params;
}

static ol_ref find_keys(ol_lowering *l, const ol_command *c, gather_params params) {
  ol_ref keys = ol_scratch(l, params.entries * sizeof(uint64_t));
  OL_LAUNCH(l, "gather.cl", "find_slots", params.entries, params,
            OL_REFS(keys, ol_ref_to(c, INDICES), ol_ref_to(c, FAULT)));
  return keys;
}

void ol_lower_gather(ol_lowering *l, const ol_command *c) {
  gather_params params = gather_params_of(c);
  ol_ref keys = find_keys(l, c, params);
  OL_LAUNCH(l, "gather.cl", "gather", params.count, params,
            OL_REFS(ol_ref_to(c, RESULT), ol_ref_to(c, SOURCE), keys));
}

static ol_ref sorted(ol_lowering *l, ol_ref keys, uint32_t count) {
  ol_ref result = ol_scratch(l, count * sizeof(uint64_t));
  sort_params params = {count, FIRST_RUN};
  OL_LAUNCH(l, "gather.cl", "sort_runs", count, params, OL_REFS(result, keys));
  for (; params.run < count; params.run *= 2) {
    ol_ref runs = result;
    result = keys;
    keys = runs;
    OL_LAUNCH(l, "gather.cl", "merge_runs", count, params, OL_REFS(result, runs));
  }
  return result;
}

/* Entries may repeat. Sorting brings them together in their order, which atomics would not keep. */
void ol_lower_gather_grad(ol_lowering *l, const ol_command *c) {
  gather_params params = gather_params_of(c);
  ol_ref keys = sorted(l, find_keys(l, c, params), params.entries);
  ol_lower_zero(l, c);
  OL_LAUNCH(l, "gather.cl", "add_to_slots", params.count, params,
            OL_REFS(ol_ref_to(c, RESULT), ol_ref_to(c, SOURCE), keys));
}
