#include "lora/sites/index.h"

#include <string.h>

#include "lora/sites/names.h"

typedef struct {
  ol_sites *sites;
  ol_arena scratch;
  ol_map sharers;  /* from a weight to its sites, as claims */
  ol_map prefixes; /* from a scope's first component to what full names have before it */
} indexer;

static const ol_evidence parameter_evidence[] = {OL_BY_INITIALIZER, OL_BY_METADATA, OL_BY_BIAS};

void ol_flatten_name(char *name) {
  for (char *dot = strchr(name, '.'); dot; dot = strchr(dot, '.')) *dot = '_';
}

static bool add_claim(ol_map *map, ol_arena *arena, ol_bytes key, ol_claim claim) {
  claim.next = ol_map_get_bytes(map, key);
  ol_claim *kept = ol_arena_copy(arena, &claim, 1, sizeof claim);
  return kept && ol_map_put_bytes(map, arena, key, kept);
}

static ol_bytes weight_key(const ol_site *site) {
  return (ol_bytes){(const void *)&site->weight, sizeof(const ol_value *)};
}

static ol_bytes first_component(const char *name) {
  return (ol_bytes){name, strcspn(name, ".")};
}

/* Whether the components of `scope` occur in `name`, in order. */
static bool lies_within(const char *name, const char *scope) {
  while (*scope && *name) {
    size_t wanted = strcspn(scope, "."), size = strcspn(name, ".");
    if (size == wanted && memcmp(name, scope, size) == 0) scope += size + (scope[size] == '.');
    name += size + (name[size] == '.');
  }
  return !*scope;
}

/* Whether a parameter of module `name` can be what a node in `scope` reads as its own. */
static bool agrees(const char *name, const char *scope) {
  return lies_within(name, scope) || ol_name_ends_with(scope, name);
}

/* The first of the names that the site's parameters give, if it agrees with `scope`. */
static const char *agreeing_name(const ol_site *site, const char *scope) {
  for (size_t i = 0; i < OL_COUNT(parameter_evidence); i++) {
    const char *name = site->names[parameter_evidence[i]];
    if (name && agrees(name, scope)) return name;
  }
  return NULL;
}

/* TorchScript's "linear_1" is a module of that name, or else the second call of "linear". */
static bool unnumber_scope(indexer *x, ol_site *site) {
  const char *scope = site->names[OL_BY_NODE];
  if (!scope || ol_unnumbered_length(scope) == strlen(scope)) return true;
  if (ol_scope_is_exact(site->node) || agreeing_name(site, scope)) return true;
  const char *first = ol_arena_substring(&x->sites->arena, scope, ol_unnumbered_length(scope));
  if (!first) return false;
  bool is_repeat = agreeing_name(site, first);
  const ol_claim *other = ol_map_get_bytes(&x->sharers, weight_key(site));
  for (; other && !is_repeat; other = other->next) {
    is_repeat = other->name && strcmp(other->name, first) == 0;
  }
  if (is_repeat) site->names[OL_BY_NODE] = first;
  return true;
}

/* A tied or merged weight has the name of only one of its modules, and so has a merged bias. */
static void drop_borrowed_names(const indexer *x, ol_site *site) {
  const char **names = site->names;
  const ol_claim *sharers = ol_map_get_bytes(&x->sharers, weight_key(site));
  const char *scope = names[OL_BY_NODE];
  if (scope && names[OL_BY_BIAS] && !agrees(names[OL_BY_BIAS], scope)) names[OL_BY_BIAS] = NULL;
  if (!scope && sharers->next) scope = names[OL_BY_BIAS];
  bool may_be_borrowed = sharers->next || ol_scope_is_exact(site->node);
  for (int i = OL_BY_INITIALIZER; i <= OL_BY_METADATA; i++) {
    if (!names[i]) continue;
    if (scope && may_be_borrowed && !agrees(names[i], scope)) {
      names[i] = NULL;
    } else if (names[OL_BY_BIAS] && !scope && strcmp(names[i], names[OL_BY_BIAS]) != 0) {
      names[OL_BY_BIAS] = NULL;
    }
  }
}

/* A wrapper that calls `self.model.encoder` leaves "model" in its parameters' names alone. */
static bool learn_prefix(indexer *x, const ol_site *site) {
  const char *scope = site->names[OL_BY_NODE];
  const char *full = scope ? agreeing_name(site, scope) : NULL;
  if (!full || !ol_name_ends_with(full, scope)) return true;
  const char *known = ol_map_get_bytes(&x->prefixes, first_component(scope));
  char *prefix = ol_arena_substring(&x->scratch, full, strlen(full) - strlen(scope));
  if (!prefix) return false;
  if (known && strcmp(known, prefix) != 0) *prefix = '\0';
  return ol_map_put_bytes(&x->prefixes, &x->scratch, first_component(scope), prefix);
}

static bool complete_scope(indexer *x, ol_site *site) {
  const char *scope = site->names[OL_BY_NODE];
  const char *prefix = scope ? ol_map_get_bytes(&x->prefixes, first_component(scope)) : NULL;
  if (!prefix || !*prefix || ol_scope_is_exact(site->node)) return true;
  site->names[OL_BY_NODE] = ol_arena_concat(&x->sites->arena, prefix, scope);
  return site->names[OL_BY_NODE] != NULL;
}

/* A parameter's name is the fullest, unless it is that of a module to which this one is tied. */
static const char *best_name(const ol_site *site) {
  const char *scope = site->names[OL_BY_NODE];
  if (scope) {
    const char *name = agreeing_name(site, scope);
    return name ? name : scope;
  }
  for (size_t i = 0; i < OL_COUNT(site->names); i++) {
    if (site->names[i]) return site->names[i];
  }
  return NULL;
}

static bool claim_target(ol_sites *sites, const ol_site *site, const char *name, ol_evidence by) {
  ol_claim claim = {.site = site, .name = name, .evidence = by};
  return !*name ||
         add_claim(&sites->by_target, &sites->arena, (ol_bytes){name, strlen(name)}, claim);
}

static bool claim_names(ol_sites *sites, const ol_site *site) {
  for (int i = 0; i < OL_BY_USER; i++) {
    const char *name = site->names[i];
    for (int earlier = 0; name && earlier < i; earlier++) {
      if (site->names[earlier] && strcmp(site->names[earlier], name) == 0) name = NULL;
    }
    if (!name) continue;
    char *key = ol_arena_string(&sites->arena, name);
    if (!key) return false;
    ol_flatten_name(key);
    ol_claim claim = {.site = site, .name = name, .evidence = (ol_evidence)i};
    if (!add_claim(&sites->by_module, &sites->arena, (ol_bytes){key, strlen(key)}, claim)) {
      return false;
    }
  }
  return claim_target(sites, site, site->node->name, OL_BY_NODE) &&
         (!site->weight || claim_target(sites, site, site->weight->name, OL_BY_INITIALIZER));
}

static bool index_all(indexer *x) {
  ol_sites *sites = x->sites;
  ol_site *items = sites->items.items;
  size_t count = sites->items.count;
  for (size_t i = 0; i < count; i++) {
    ol_claim claim = {.site = &items[i], .name = items[i].names[OL_BY_NODE]};
    if (!add_claim(&x->sharers, &x->scratch, weight_key(&items[i]), claim)) return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (items[i].obstacle) continue;
    if (!unnumber_scope(x, &items[i])) return false;
    drop_borrowed_names(x, &items[i]);
    if (!learn_prefix(x, &items[i])) return false;
  }
  for (size_t i = 0; i < count; i++) {
    if (!complete_scope(x, &items[i]) || !claim_names(sites, &items[i])) return false;
    if (!items[i].obstacle) items[i].module = best_name(&items[i]);
  }
  for (size_t i = 0; i < sites->fused.count; i++) {
    if (!claim_names(sites, &sites->fused.items[i])) return false;
  }
  return true;
}

bool ol_index_sites(ol_sites *sites) {
  indexer x = {.sites = sites};
  bool ok = index_all(&x);
  ol_arena_release(&x.scratch);
  return ok;
}
