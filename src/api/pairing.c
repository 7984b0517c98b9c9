#include "api/arguments.h"
#include "base/memory.h"
#include "lora/match/match.h"

typedef struct {
  const char *key, *node, *weight, *evidence, *orientation;
} row;

struct orlop_pairing {
  ol_arena arena;
  OL_LIST(row) rows;
};

static const char *const evidence_names[] = {[OL_BY_INITIALIZER] = "initializer",
                                             [OL_BY_METADATA] = "metadata",
                                             [OL_BY_NODE] = "node",
                                             [OL_BY_BIAS] = "bias",
                                             [OL_BY_USER] = "map"};

static const char *orientation_of(const ol_site *site) {
  if (!site) return "";
  if (!site->is_plain) return "quantized";
  return site->inputs_first ? "inputs-first" : "outputs-first";
}

static bool add_row(orlop_pairing *pairing, const ol_adapter_entry *entry, const ol_pair *pair) {
  ol_arena *arena = &pairing->arena;
  const ol_site *site = pair->site;
  bool is_input = entry->kind == OL_FEED && !entry->target;
  const ol_value *weight = site ? site->weight : pair->value;
  row added = {
      .key = ol_arena_string(arena, entry->name),
      .node = ol_arena_string(arena, site ? site->node->name : ""),
      .weight = ol_arena_string(arena, weight ? weight->name : ""),
      .evidence = is_input ? "input" : evidence_names[pair->evidence],
      .orientation = orientation_of(site),
  };
  return added.key && added.node && added.weight && OL_PUSH(arena, pairing->rows, added);
}

static ol_status fill(orlop_pairing *pairing, const ol_adapter *adapter, const ol_model *model) {
  OL_TRY(ol_model_runnable(model, &model));
  ol_sites sites;
  ol_pairs pairs = {0};
  ol_status status = ol_find_sites(model, &sites);
  if (!status) status = ol_match(adapter, &sites, &pairing->arena, &pairs);
  for (size_t i = 0; !status && i < pairs.count; i++) {
    const ol_pair *pair = &pairs.items[i];
    if (!add_row(pairing, &adapter->entries.items[pair->entry], pair)) status = ol_out_of_memory();
  }
  ol_arena_release(&sites.arena);
  return status;
}

orlop_status *orlop_adapter_match(const orlop_adapter *adapter, const orlop_model *model,
                                  orlop_pairing **pairing) {
  OL_REQUIRE_RESULT(pairing);
  OL_REQUIRE(adapter);
  OL_REQUIRE(model);
  orlop_pairing *made = ol_alloc(1, sizeof *made);
  if (!made) return ol_out_of_memory();
  ol_status status = fill(made, adapter, model);
  if (status) orlop_pairing_release(made);
  *pairing = status ? NULL : made;
  return status;
}

void orlop_pairing_release(orlop_pairing *pairing) {
  if (pairing) ol_arena_release(&pairing->arena);
  ol_free(pairing);
}

size_t orlop_pairing_count(const orlop_pairing *pairing) {
  return pairing ? pairing->rows.count : 0;
}

static row row_at(const orlop_pairing *pairing, size_t index) {
  return index < orlop_pairing_count(pairing) ? pairing->rows.items[index] : (row){0};
}

const char *orlop_pairing_key(const orlop_pairing *pairing, size_t index) {
  return row_at(pairing, index).key;
}

const char *orlop_pairing_node(const orlop_pairing *pairing, size_t index) {
  return row_at(pairing, index).node;
}

const char *orlop_pairing_weight(const orlop_pairing *pairing, size_t index) {
  return row_at(pairing, index).weight;
}

const char *orlop_pairing_evidence(const orlop_pairing *pairing, size_t index) {
  return row_at(pairing, index).evidence;
}

const char *orlop_pairing_orientation(const orlop_pairing *pairing, size_t index) {
  return row_at(pairing, index).orientation;
}
