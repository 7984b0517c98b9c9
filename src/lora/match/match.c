#include "lora/match/match.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "graph/nodes.h"
#include "lora/match/lookup.h"
#include "lora/match/report.h"
#include "lora/sites/names.h"
#include "lora/sites/weight.h"

typedef struct {
  const ol_adapter *adapter;
  ol_lookup lookup;
  ol_arena *arena;
  ol_pairs *pairs;
  ol_report report;
  const ol_adapter_entry *entry; /* the one being matched */
  size_t index;
} matcher;

static void add_pair(matcher *m, ol_pair pair) {
  pair.entry = m->index;
  if (m->entry->target) pair.evidence = OL_BY_USER;
  m->lookup.failed |= !OL_PUSH(m->arena, *m->pairs, pair);
}

/* The shapes that `down` and `up` need at the site. As in PEFT, a grouped convolution's `down`
 * reads all channels, and its `up` has the groups. */
void ol_low_rank_shapes(const ol_site *site, int64_t rank, ol_type *down, ol_type *up) {
  *down = (ol_type){ORLOP_FLOAT32, 2, {rank, site->inputs}};
  *up = (ol_type){ORLOP_FLOAT32, 2, {site->outputs, rank / site->groups}};
  if (site->kind != OL_CONVOLUTION_SITE) return;
  down->rank = up->rank = site->elements->type.rank;
  for (int axis = 2; axis < down->rank; axis++) {
    down->dims[axis] = site->elements->type.dims[axis];
    up->dims[axis] = 1;
  }
}

static bool pair_low_rank(matcher *m, const ol_claim *claim) {
  const ol_type *down = &m->entry->down->type, *up = &m->entry->up->type;
  ol_type needed_down, needed_up;
  ol_low_rank_shapes(claim->site, down->dims[0], &needed_down, &needed_up);
  if (ol_shapes_equal(down, &needed_down) && ol_shapes_equal(up, &needed_up) &&
      down->dims[0] % claim->site->groups == 0) {
    add_pair(m, (ol_pair){.evidence = claim->evidence, .site = claim->site});
    return true;
  }
  ol_text *text = ol_report_key(&m->report, m->entry);
  ol_text_add(text, "has matrices of %s and %s, but ", ol_describe(down).text,
              ol_describe(up).text);
  ol_report_site(text, claim->site);
  ol_text_add(text, " needs %s and %s", ol_describe(&needed_down).text,
              ol_describe(&needed_up).text);
  return false;
}

static bool pair_value(matcher *m, ol_pair pair, const ol_type *needed) {
  const ol_type *given = &m->entry->value->type;
  if (ol_shapes_differ(given, needed)) {
    ol_text_add(ol_report_key(&m->report, m->entry), "is %s, but '%s' needs %s",
                ol_describe(given).text, (pair.value ? pair.value : pair.bias_site->y)->name,
                ol_describe(needed).text);
    return false;
  }
  add_pair(m, pair);
  return true;
}

/* A replacement is laid out as its module stores it. Of the linear ones, GPT-2's Conv1D alone has
 * its inputs first. Exporters leave such a weight its name, and read it with a Gemm. */
bool ol_stores_transpose(const ol_adapter *adapter, const ol_site *site) {
  if (site->kind == OL_EMBEDDING_SITE) return !site->inputs_first;
  if (site->kind == OL_CONVOLUTION_SITE || !site->inputs_first) return false;
  bool may_be_conv1d = ol_node_is(site->node, "Gemm") || adapter->fan_in_fan_out;
  return !may_be_conv1d || !site->names[OL_BY_INITIALIZER];
}

static bool pair_weight(matcher *m, const ol_claim *claim) {
  const ol_site *site = claim->site;
  if (!site->is_plain) {
    ol_text *text = ol_report_key(&m->report, m->entry);
    ol_text_add(text, "replaces a whole weight, but that of ");
    ol_report_site(text, site);
    ol_text_add(text, " is quantized");
    return false;
  }
  ol_pair pair = {.evidence = claim->evidence, .site = site, .value = site->weight};
  pair.is_transposed = ol_stores_transpose(m->adapter, site);
  ol_type needed = site->elements->type;
  if (pair.is_transposed) {
    needed.dims[0] = site->elements->type.dims[1];
    needed.dims[1] = site->elements->type.dims[0];
  }
  return pair_value(m, pair, &needed);
}

/* Whether other modules read the parameter too, because the exporter stored equal ones once. */
static bool is_merged(matcher *m, const ol_value *value) {
  ol_bytes first = {0};
  for (const ol_node *node = m->lookup.sites->model->graph->first; node; node = node->next) {
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i] != value) continue;
      if (ol_node_is(node, "Identity")) return true;
      const char *scope = NULL;
      m->lookup.failed |= !ol_node_scope(&m->lookup.scratch, node, &scope);
      if (!scope) continue;
      size_t length = ol_scope_is_exact(node) ? strlen(scope) : ol_unnumbered_length(scope);
      if (first.data && (first.size != length || memcmp(first.data, scope, length) != 0)) {
        return true;
      }
      first = (ol_bytes){scope, length};
    }
  }
  return false;
}

static void pair_parameter(matcher *m, const ol_value *value) {
  ol_nesting main_graph = {.graph = m->lookup.sites->model->graph};
  const ol_value *stored = value->constant ? value : ol_trace_weight(&main_graph, value).value;
  const char *fault = NULL;
  if (stored && (stored != value || is_merged(m, value))) {
    fault = "which the exporter merged with an equal parameter of another module";
  } else if (!value->constant || ol_graph_find(main_graph.graph, value->name) != value) {
    fault = "which is not an initializer of the main graph";
  } else if (!(OL_BIT(value->constant->type.dtype) & (OL_FLOAT_TYPES | OL_HALF_TYPES)) &&
             value->constant->type.dtype != m->entry->value->type.dtype) {
    fault = "which does not hold floats";
  }
  if (fault) {
    ol_text_add(ol_report_key(&m->report, m->entry), "replaces '%s', %s", value->name, fault);
  } else {
    pair_value(m, (ol_pair){.evidence = OL_BY_INITIALIZER, .value = value}, &value->constant->type);
  }
}

ol_type ol_bias_type(const ol_site *site) {
  if (site->bias) return ol_stored_tensor(site->bias)->type;
  return (ol_type){site->dtype, 1, {site->outputs}};
}

static bool pair_bias(matcher *m, const ol_claim *claim) {
  const ol_site *site = claim->site;
  ol_type needed = ol_bias_type(site);
  if (!ol_dtype_in(needed.dtype, OL_FLOAT_TYPES | OL_HALF_TYPES)) {
    ol_text_add(ol_report_key(&m->report, m->entry), "replaces '%s', which does not hold floats",
                site->bias->name);
    return false;
  }
  ol_evidence evidence = site->names[OL_BY_BIAS] ? OL_BY_INITIALIZER : claim->evidence;
  return pair_value(m, (ol_pair){.evidence = evidence, .value = site->bias, .bias_site = site},
                    &needed);
}

static bool pair_site(matcher *m, const ol_claim *claim) {
  if (m->entry->kind == OL_LOW_RANK) return pair_low_rank(m, claim);
  return ol_entry_is_bias(m->entry) ? pair_bias(m, claim) : pair_weight(m, claim);
}

/* Whether they are one module that runs in two places. Each branch of an If may have a copy. */
static bool is_same_module(const ol_claim *a, const ol_claim *b) {
  if (strcmp(a->name, b->name) != 0) return false;
  const char *module = a->site->module, *other = b->site->module;
  if (module && other && strcmp(module, other) != 0) return false;
  return a->site->weight == b->site->weight || a->site->graph != b->site->graph ||
         a->evidence <= OL_BY_METADATA;
}

/* The user's map overrules an obstacle, where there is a site at all. */
static bool is_blocked(const ol_claim *claim) {
  const ol_site *site = claim->site;
  if (!site->obstacle) return false;
  bool is_literal = claim->name == site->node->name || claim->name == site->weight->name;
  return !is_literal || !site->y;
}

/* Two ways to shift a key's prefix can lead to one site. */
static bool is_repeat(const ol_claim *claims, size_t index) {
  for (size_t i = 0; i < index; i++) {
    if (claims[i].site == claims[index].site) return true;
  }
  return false;
}

static void pair_sites(matcher *m, const ol_claim *claims, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (is_blocked(&claims[i])) {
      ol_report_obstacle(&m->report, m->entry, claims[i].site);
      return;
    }
    if (!is_same_module(&claims[0], &claims[i])) {
      ol_report_ambiguous(&m->report, m->entry, claims, count);
      return;
    }
  }
  for (size_t i = 0; i < count; i++) {
    if (!is_repeat(claims, i) && !pair_site(m, &claims[i])) return;
  }
}

static void match_entry(matcher *m, const ol_shift *shifts, size_t shift_count) {
  ol_found found = {0};
  for (size_t i = 0; i < shift_count; i++) {
    const ol_value *earlier = found.value;
    found.value = NULL;
    ol_look_up(&m->lookup, m->entry, shifts[i], &found);
    if (earlier && found.value && earlier != found.value) {
      ol_text_add(ol_report_key(&m->report, m->entry), "matches both '%s' and '%s'", earlier->name,
                  found.value->name);
      return;
    }
    if (earlier) found.value = earlier;
  }
  if (found.claims.count) {
    pair_sites(m, found.claims.items, found.claims.count);
  } else if (!found.value) {
    ol_report_unmatched(&m->report, m->entry, &m->lookup, shifts[0]);
  } else if (m->entry->kind == OL_FEED) {
    pair_value(m, (ol_pair){.value = found.value}, &ol_value_as_input(found.value)->type);
  } else {
    pair_parameter(m, found.value);
  }
}

/* Those without a site come last. */
static int compare_pairs(const void *first, const void *second) {
  const ol_pair *a = first, *b = second;
  if (a->site != b->site) return !b->site || (a->site && a->site < b->site) ? -1 : 1;
  if (a->entry != b->entry) return a->entry < b->entry ? -1 : 1;
  return (a->bias_site > b->bias_site) - (a->bias_site < b->bias_site);
}

/* Two names for one site, such as a tied weight's and its node's, would adapt it twice. */
static void refuse_repeats(matcher *m) {
  const ol_adapter_entry *entries = m->adapter->entries.items;
  for (size_t i = 1; i < m->pairs->count; i++) {
    const ol_pair *pair = &m->pairs->items[i], *before = pair - 1;
    if (!pair->site || pair->site != before->site) continue;
    if (entries[pair->entry].kind != entries[before->entry].kind) continue;
    ol_text *text = ol_report_key(&m->report, &entries[pair->entry]);
    ol_text_add(text, "and '%s' both match ", entries[before->entry].key);
    ol_report_site(text, pair->site);
  }
}

ol_status ol_match(const ol_adapter *adapter, const ol_sites *sites, ol_arena *arena,
                   ol_pairs *pairs) {
  *pairs = (ol_pairs){0};
  matcher m = {.adapter = adapter, .lookup = {.sites = sites}, .arena = arena, .pairs = pairs};
  ol_shift shifts[OL_MAX_SHIFTS];
  size_t shift_count = ol_choose_shifts(&m.lookup, adapter, shifts);
  for (; m.index < adapter->entries.count && !m.lookup.failed; m.index++) {
    m.entry = &adapter->entries.items[m.index];
    match_entry(&m, shifts, shift_count);
  }
  if (pairs->count) qsort(pairs->items, pairs->count, sizeof(ol_pair), compare_pairs);
  refuse_repeats(&m);
  ol_arena_release(&m.lookup.scratch);
  ol_status status = ol_report_finish(&m.report, adapter->entries.count);
  if (!m.lookup.failed) return status;
  ol_status_free(status);
  return ol_out_of_memory();
}
