/* From a user's targets to an adapter that has yet to be trained. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "lora/sites/names.h"
#include "ops/common.h"
#include "train/lora/lora.h"

const char *ol_own_module(const ol_sites *sites, const ol_site *site) {
  for (size_t i = 0; site->module && i < sites->items.count; i++) {
    const ol_site *other = &sites->items.items[i];
    bool is_other_layer = other->weight != site->weight && other->graph == site->graph;
    if (is_other_layer && other->module && strcmp(other->module, site->module) == 0) return NULL;
  }
  return site->module;
}

const char *ol_site_target(const ol_sites *sites, const ol_site *site) {
  for (size_t i = 0; *site->node->name && i < sites->items.count; i++) {
    const ol_site *other = &sites->items.items[i];
    if (other != site && other->weight == site->weight) return site->node->name;
  }
  return site->weight->name;
}

/* ---- Which sites ---- */

/* PEFT asks the model for its head. Here, the usual names and a tied embedding tell. */
static bool is_head(const ol_sites *sites, const ol_site *site) {
  static const char *const heads[] = {"lm_head", "classifier", "score", "predictions.decoder"};
  for (size_t i = 0; site->module && i < OL_COUNT(heads); i++) {
    if (ol_name_ends_with(site->module, heads[i])) return true;
  }
  for (size_t i = 0; i < sites->items.count; i++) {
    const ol_site *other = &sites->items.items[i];
    if (other->kind == OL_EMBEDDING_SITE && other->weight == site->weight) return true;
  }
  return false;
}

static bool matches_module(const char *pattern, const char *module) {
  for (const char *tail = module; tail;) {
    if (ol_glob_matches(pattern, tail)) return true;
    const char *dot = strchr(tail, '.');
    tail = dot ? dot + 1 : NULL;
  }
  return false;
}

static bool is_targeted(const ol_sites *sites, const ol_site *site, const char *pattern) {
  if (strcmp(pattern, "all-linear") == 0)
    return site->kind == OL_LINEAR_SITE && !is_head(sites, site);
  return matches_module(pattern, site->module) || ol_glob_matches(pattern, site->weight->name) ||
         ol_glob_matches(pattern, site->node->name);
}

/* A module's name after the number of its layer, which is what a user would give. */
static const char *short_name(const ol_site *site) {
  if (!site->module) return site->weight->name;
  const char *name = site->module;
  for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
    size_t digits = strspn(dot + 1, "0123456789");
    if (digits && dot[1 + digits] == '.') name = dot + digits + 2;
  }
  return name;
}

static ol_status no_such_target(const ol_sites *sites, const char *pattern) {
  const size_t most_listed = 24;
  ol_text text = {0};
  ol_text_add(&text, "the LoRA target '%s' matches nothing", pattern);
  for (size_t i = 0; i < sites->fused.count; i++) {
    const ol_site *site = &sites->fused.items[i];
    if (!matches_module(pattern, site->names[OL_BY_NODE])) continue;
    ol_text_add(&text, " but '%s', which %s", site->names[OL_BY_NODE], site->obstacle);
    break;
  }
  ol_text_add(&text, "; the model has %s", sites->items.count ? "" : "no layer to adapt");
  size_t listed = 0;
  for (size_t i = 0; i < sites->items.count && listed <= most_listed; i++) {
    const char *name = short_name(&sites->items.items[i]);
    size_t first = 0;
    while (strcmp(short_name(&sites->items.items[first]), name) != 0) first++;
    if (first < i) continue;
    if (listed == most_listed) {
      ol_text_add(&text, " and more");
    } else {
      ol_text_add(&text, "%s'%s'", listed ? ", " : "", name);
    }
    listed++;
  }
  return ol_text_to_error(&text, ORLOP_INVALID_ARGUMENT);
}

/* Sets each site's place in `chosen` to the last target that matches it. */
static ol_status choose_sites(const ol_sites *sites, const orlop_trainer_options *options,
                              const ol_lora_target **chosen) {
  for (size_t t = 0; t < options->lora_targets.count; t++) {
    const ol_lora_target *target = &options->lora_targets.items[t];
    bool matched = false;
    for (size_t i = 0; i < sites->items.count; i++) {
      if (!is_targeted(sites, &sites->items.items[i], target->pattern)) continue;
      chosen[i] = target;
      matched = true;
    }
    if (!matched) return no_such_target(sites, target->pattern);
  }
  return NULL;
}

/* ---- Their pairs ---- */

ol_distribution ol_lora_distribution(const ol_adapter_entry *entry, bool is_up) {
  if (is_up != entry->is_embedding) return (ol_distribution){OL_FILLED, 0};
  if (entry->is_embedding) return (ol_distribution){OL_STANDARD_NORMAL};
  const ol_type *down = &entry->down->type;
  double fan_in = (double)ol_dims_product(down, 1, down->rank);
  return (ol_distribution){OL_UNIFORM, (float)(1 / sqrt(fan_in))};
}

static ol_status draw_pair(const ol_adapter_entry *entry, uint64_t seed, ol_arena *scratch) {
  const char *down = ol_arena_concat(scratch, entry->name, OL_LORA_DOWN(entry->is_embedding));
  const char *up = ol_arena_concat(scratch, entry->name, OL_LORA_UP(entry->is_embedding));
  if (!down || !up) return ol_out_of_memory();
  ol_draw(ol_lora_distribution(entry, false), down, seed, entry->down);
  ol_draw(ol_lora_distribution(entry, true), up, seed, entry->up);
  return NULL;
}

static ol_status add_pair(ol_adapter *adapter, ol_adapter_entry entry, const ol_site *site,
                          int64_t rank, uint64_t seed, ol_arena *scratch) {
  if (rank % site->groups) {
    return OL_BAD_INPUT("'%s' has %" PRId64 " groups, so LoRA's rank must be a multiple of that",
                        entry.name, site->groups);
  }
  ol_type down, up;
  ol_low_rank_shapes(site, rank, &down, &up);
  OL_TRY(ol_type_check_size(&down));
  OL_TRY(ol_type_check_size(&up));
  ol_status status = ol_tensor_create(&down, &entry.down);
  if (!status) status = ol_tensor_create(&up, &entry.up);
  if (!status) status = draw_pair(&entry, seed, scratch);
  if (!status) status = ol_adapter_add(adapter, &entry);
  ol_tensor_release(entry.down);
  ol_tensor_release(entry.up);
  return status;
}

static bool has_pair(const ol_adapter *adapter, const ol_adapter_entry *entry) {
  for (size_t i = 0; i < adapter->entries.count; i++) {
    const ol_adapter_entry *other = &adapter->entries.items[i];
    if (other->is_embedding == entry->is_embedding && !strcmp(other->name, entry->name))
      return true;
  }
  return false;
}

static ol_status add_pairs(ol_adapter *adapter, const ol_sites *sites,
                           const orlop_trainer_options *options, const bool *trains_whole,
                           ol_arena *scratch) {
  const ol_lora_target **chosen = OL_NEW(scratch, const ol_lora_target *, sites->items.count);
  if (!chosen) return ol_out_of_memory();
  OL_TRY(choose_sites(sites, options, chosen));
  for (size_t i = 0; i < sites->items.count; i++) {
    const ol_site *site = &sites->items.items[i];
    if (!chosen[i] || trains_whole[i]) continue;
    ol_adapter_entry entry = {OL_LOW_RANK, .name = ol_own_module(sites, site),
                              .scale = chosen[i]->scale,
                              .is_embedding = site->kind == OL_EMBEDDING_SITE};
    if (!entry.name) entry.name = entry.target = ol_site_target(sites, site);
    entry.key = entry.name;
    if (has_pair(adapter, &entry)) continue;
    OL_TRY(add_pair(adapter, entry, site, chosen[i]->rank, options->seed, scratch));
    adapter->fan_in_fan_out |= site->kind == OL_LINEAR_SITE && site->module && site->is_plain &&
                               site->inputs_first && !ol_stores_transpose(adapter, site);
  }
  if (adapter->entries.count) return NULL;
  return OL_BAD_INPUT("each of LoRA's targets matches a trainable pattern, so none gets a pair");
}

ol_status ol_new_adapter(const ol_sites *sites, const orlop_trainer_options *options,
                         const bool *trains_whole, ol_adapter **adapter) {
  *adapter = ol_adapter_create();
  if (!*adapter) return ol_out_of_memory();
  ol_arena scratch = {0};
  ol_status status = add_pairs(*adapter, sites, options, trains_whole, &scratch);
  ol_arena_release(&scratch);
  if (status) {
    ol_adapter_release(*adapter);
    *adapter = NULL;
  }
  return status;
}
