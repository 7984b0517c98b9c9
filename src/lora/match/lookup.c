#include "lora/match/lookup.h"

#include <string.h>

#include "lora/sites/names.h"

/* Any key that can be found suggests the right shift, so the first few are enough. */
enum { SUGGESTING_KEYS = 8 };

static char *join(ol_lookup *l, const char *head, const char *tail, size_t tail_length) {
  size_t head_length = strlen(head);
  char *joined = OL_NEW(&l->scratch, char, head_length + tail_length + 1);
  l->failed |= !joined;
  if (!joined) return NULL;
  memcpy(joined, head, head_length + 1);
  memcpy(joined + head_length, tail, tail_length);
  return joined;
}

bool ol_entry_is_bias(const ol_adapter_entry *entry) {
  return entry->kind == OL_REPLACEMENT && ol_stem_length(entry->name, ".bias");
}

/* How much of `name`, which is the entry's or a shifted one, is a module's; 0 if it has none. */
static size_t module_length(const ol_adapter_entry *entry, const char *name) {
  if (entry->kind == OL_LOW_RANK) return strlen(name);
  return ol_stem_length(name, ol_entry_is_bias(entry) ? ".bias" : ".weight");
}

/* kohya's keys do not tell dots from underscores. */
static bool same_chars(const ol_adapter_entry *entry, const char *key, const char *name,
                       size_t length) {
  for (size_t i = 0; i < length; i++) {
    bool is_loose = entry->has_underscores && key[i] == '_' && name[i] == '.';
    if (key[i] != name[i] && !is_loose) return false;
    if (!key[i]) break;
  }
  return true;
}

static bool is_own_name(const ol_claim *claim) {
  return claim->site->module && strcmp(claim->site->module, claim->name) == 0;
}

/* An embedding may have the name of the head that is tied to it. */
static bool suits(const ol_adapter_entry *entry, const ol_claim *claim) {
  const ol_site *site = claim->site;
  bool is_embedding = site->kind == OL_EMBEDDING_SITE;
  if (entry->kind == OL_LOW_RANK) return entry->is_embedding == is_embedding || !site->y;
  if (ol_entry_is_bias(entry)) return (site->bias || site->lacks_bias) && !entry->target;
  return !is_embedding || is_own_name(claim) || claim->name == site->weight->name;
}

/* Weaker evidence counts only for another run of the same module, as in the second branch of an
 * If. Otherwise a node's scope may be that of the module around the site's own. */
static bool is_outranked(const ol_claim *claim, const ol_claim *best) {
  if (claim->evidence == best->evidence) return false;
  const ol_site *site = claim->site;
  return !is_own_name(claim) ||
         (site->weight != best->site->weight && site->graph == best->site->graph);
}

static void take_claims(ol_lookup *l, const ol_adapter_entry *entry, const ol_claim *claims,
                        const char *name, ol_found *found) {
  size_t start = found->claims.count;
  for (const ol_claim *claim = claims; claim; claim = claim->next) {
    if (!suits(entry, claim) || !same_chars(entry, name, claim->name, SIZE_MAX)) continue;
    l->failed |= !OL_PUSH(&l->scratch, found->claims, *claim);
  }
  if (found->claims.count == start) return;
  ol_claim *taken = found->claims.items, best = taken[start];
  for (size_t i = start; i < found->claims.count; i++) {
    if (taken[i].evidence < best.evidence) best = taken[i];
  }
  size_t kept = start;
  for (size_t i = start; i < found->claims.count; i++) {
    if (!is_outranked(&taken[i], &best)) taken[kept++] = taken[i];
  }
  found->claims.count = kept;
}

/* By the very name of a node or an initializer. */
static void look_up_target(ol_lookup *l, const ol_adapter_entry *entry, const char *name,
                           ol_found *found) {
  const ol_sites *sites = l->sites;
  if (entry->kind != OL_FEED) {
    take_claims(l, entry, ol_map_get(&sites->by_target, name), name, found);
  }
  if (entry->kind == OL_LOW_RANK || ol_found_any(found)) return;
  const ol_value *value = ol_graph_find(sites->model->graph, name);
  if (value && (entry->kind == OL_REPLACEMENT || value->is_input)) found->value = value;
}

const char *ol_shifted_name(ol_lookup *l, const ol_adapter_entry *entry, ol_shift shift) {
  size_t lacking = strlen(shift.lacking);
  if (!same_chars(entry, entry->name, shift.lacking, lacking)) return NULL;
  return join(l, shift.added, entry->name + lacking, strlen(entry->name) - lacking);
}

void ol_look_up(ol_lookup *l, const ol_adapter_entry *entry, ol_shift shift, ol_found *found) {
  if (entry->target || entry->kind == OL_FEED) {
    if (ol_found_any(found)) return;
    look_up_target(l, entry, entry->target ? entry->target : entry->name, found);
    return;
  }
  const char *name = ol_shifted_name(l, entry, shift);
  if (!name) return;
  char *module = join(l, "", name, module_length(entry, name));
  char *key = join(l, "", name, module_length(entry, name));
  if (!module || !key) return;
  ol_flatten_name(key);
  size_t before = found->claims.count;
  take_claims(l, entry, ol_map_get(&l->sites->by_module, key), module, found);

  /* A bias that the model has by name is not missing, wherever it is added. */
  if (found->claims.count > before && ol_entry_is_bias(entry) &&
      !found->claims.items[before].site->bias && ol_graph_find(l->sites->model->graph, name)) {
    found->claims.count = before;
  }
  if (found->claims.count == before) look_up_target(l, entry, name, found);
}

typedef struct {
  ol_lookup *lookup;
  ol_shift items[OL_MAX_SHIFTS];
  size_t count;
} shift_set;

/* A wrapper's name has no layer's number in it. sentence-transformers puts one first. */
static bool has_inner_number(const char *prefix, size_t length) {
  for (size_t i = 0; i + 2 < length; i++) {
    size_t digits = prefix[i] == '.' || prefix[i] == '_' ? strspn(prefix + i + 1, "0123456789") : 0;
    if (digits && prefix[i + 1 + digits] == prefix[i]) return true;
  }
  return false;
}

static void add_shift(shift_set *set, const char *key, size_t lacking, const char *name,
                      size_t added) {
  if (set->count == OL_MAX_SHIFTS || has_inner_number(key, lacking)) return;
  ol_shift shift = {join(set->lookup, "", key, lacking), join(set->lookup, "", name, added)};
  if (!shift.lacking || !shift.added) return;
  for (size_t i = 0; i < set->count; i++) {
    const ol_shift *known = &set->items[i];
    if (!strcmp(known->lacking, shift.lacking) && !strcmp(known->added, shift.added)) return;
  }
  set->items[set->count++] = shift;
}

static bool starts_component(const ol_adapter_entry *entry, const char *key, size_t at) {
  return at == 0 || key[at - 1] == (entry->has_underscores ? '_' : '.');
}

/* Adds the shifts that turn the first `length` characters of the entry's name into `name`. */
static void suggest_from(shift_set *set, const ol_adapter_entry *entry, size_t length,
                         const char *name) {
  const char *key = entry->name;
  size_t size = strlen(name);
  if (size > length && name[size - length - 1] == '.' &&
      same_chars(entry, key, name + size - length, length)) {
    add_shift(set, key, 0, name, size - length);
  }

  /* Only a wrapper's usual name may stand for another: "encoder" is not "decoder". */
  static const char *const wrappers[] = {"", "model."};
  for (size_t i = 0; i < OL_COUNT(wrappers); i++) {
    size_t added = strlen(wrappers[i]);
    if (strncmp(name, wrappers[i], added) != 0 || size - added >= length) continue;
    size_t lacking = length - (size - added);
    if (starts_component(entry, key, lacking) &&
        same_chars(entry, key + lacking, name + added, size - added)) {
      add_shift(set, key, lacking, name, added);
    }
  }
}

static void suggest_from_sites(shift_set *set, const ol_adapter_entry *entry, const ol_site *sites,
                               size_t count) {
  size_t length = module_length(entry, entry->name);
  for (size_t i = 0; i < count && length; i++) {
    for (size_t by = 0; by < OL_COUNT(sites[i].names); by++) {
      if (sites[i].names[by]) suggest_from(set, entry, length, sites[i].names[by]);
    }
  }
}

static void suggest_shifts(shift_set *set, const ol_adapter_entry *entry) {
  const ol_sites *sites = set->lookup->sites;
  suggest_from_sites(set, entry, sites->items.items, sites->items.count);
  suggest_from_sites(set, entry, sites->fused.items, sites->fused.count);
  if (entry->kind != OL_REPLACEMENT) return;
  const ol_value_list *initializers = &sites->model->graph->initializers;
  for (size_t i = 0; i < initializers->count; i++) {
    suggest_from(set, entry, strlen(entry->name), initializers->items[i]->name);
  }
}

static bool is_missed(ol_lookup *l, const ol_adapter_entry *entry, ol_shift shift) {
  if (entry->target || entry->kind == OL_FEED) return false;
  ol_found found = {0};
  ol_look_up(l, entry, shift, &found);
  return !ol_found_any(&found);
}

/* It stops counting above `limit`. */
static size_t count_misses(ol_lookup *l, const ol_adapter *adapter, ol_shift shift, size_t limit) {
  size_t misses = 0;
  for (size_t i = 0; i < adapter->entries.count && misses <= limit; i++) {
    misses += is_missed(l, &adapter->entries.items[i], shift);
  }
  return misses;
}

size_t ol_choose_shifts(ol_lookup *l, const ol_adapter *adapter, ol_shift shifts[OL_MAX_SHIFTS]) {
  shift_set set = {.lookup = l};
  size_t fewest = 0, count = 1;
  for (size_t i = 0; i < adapter->entries.count; i++) {
    const ol_adapter_entry *entry = &adapter->entries.items[i];
    if (is_missed(l, entry, OL_NO_SHIFT) && fewest++ < SUGGESTING_KEYS) suggest_shifts(&set, entry);
  }
  shifts[0] = OL_NO_SHIFT;
  for (size_t i = 0; i < set.count; i++) {
    size_t misses = count_misses(l, adapter, set.items[i], fewest);
    if (misses < fewest) count = 0;
    if (misses < fewest || misses == 0) shifts[count++] = set.items[i];
    fewest = OL_MIN(fewest, misses);
  }
  return count;
}
