#include "lora/match/report.h"

#include <string.h>

#include "base/memory.h"
#include "base/similar.h"

enum { LISTED_KEYS = 8, LISTED_SITES = 4 };

ol_text *ol_report_key(ol_report *report, const ol_adapter_entry *entry) {
  ol_text *text = report->count++ < LISTED_KEYS ? &report->lines : &report->unlisted;
  ol_text_add(text, "\n  '%s' ", entry->key);
  return text;
}

void ol_report_site(ol_text *text, const ol_site *site) {
  const ol_node *node = site->node;
  if (*node->name) {
    ol_text_add(text, "%s '%s'", node->op_type, node->name);
  } else {
    ol_text_add(text, "the %s of '%s'", node->op_type, site->weight->name);
  }
}

/* A module has a site for each of its calls. */
static void offer_once(ol_similar *similar, const char *name) {
  for (size_t i = 0; i < similar->count; i++) {
    if (strcmp(similar->closest[i].name, name) == 0) return;
  }
  ol_similar_offer(similar, name);
}

static void offer_modules(ol_similar *similar, const ol_adapter_entry *entry, ol_lookup *lookup) {
  const ol_sites *sites = lookup->sites;
  for (size_t i = 0; i < sites->items.count; i++) {
    const ol_site *site = &sites->items.items[i];
    if (entry->is_embedding != (site->kind == OL_EMBEDDING_SITE)) continue;
    if (entry->target) {
      offer_once(similar, site->node->name);
      offer_once(similar, site->weight->name);
    } else if (site->module && entry->has_underscores) {
      char *flat = ol_arena_string(&lookup->scratch, site->module);
      lookup->failed |= !flat;
      if (!flat) return;
      ol_flatten_name(flat);
      offer_once(similar, flat);
    } else if (site->module) {
      offer_once(similar, site->module);
    }
  }
}

static void add_closest(ol_text *text, const ol_adapter_entry *entry, ol_lookup *lookup,
                        ol_shift shift) {
  const char *name = entry->target ? entry->target : ol_shifted_name(lookup, entry, shift);
  ol_similar similar = {.typed = name ? name : entry->name};
  if (entry->kind == OL_LOW_RANK) {
    offer_modules(&similar, entry, lookup);
  } else {
    const ol_graph *graph = lookup->sites->model->graph;
    const ol_value_list *values = entry->kind == OL_FEED ? &graph->inputs : &graph->initializers;
    for (size_t i = 0; i < values->count; i++) ol_similar_offer(&similar, values->items[i]->name);
  }
  for (size_t i = 0; i < similar.count; i++) {
    ol_text_add(text, "%s'%s'", i ? ", " : "; the closest: ", similar.closest[i].name);
  }
}

void ol_report_unmatched(ol_report *report, const ol_adapter_entry *entry, ol_lookup *lookup,
                         ol_shift shift) {
  ol_text *text = ol_report_key(report, entry);
  if (entry->target) ol_text_add(text, "is mapped to '%s', which ", entry->target);
  ol_text_add(text, entry->kind == OL_FEED ? "matches no input" : "matches nothing");
  if (report->count <= LISTED_KEYS) add_closest(text, entry, lookup, shift);
  if (entry->kind != OL_FEED && lookup->sites->fused.count) {
    report->fused = &lookup->sites->fused.items[lookup->sites->fused.count - 1];
  }
}

void ol_report_obstacle(ol_report *report, const ol_adapter_entry *entry, const ol_site *site) {
  ol_text *text = ol_report_key(report, entry);
  ol_text_add(text, "matches ");
  ol_report_site(text, site);
  ol_text_add(text, ", which %s", site->obstacle);
}

void ol_report_ambiguous(ol_report *report, const ol_adapter_entry *entry, const ol_claim *claims,
                         size_t count) {
  ol_text *text = ol_report_key(report, entry);
  ol_text_add(text, "matches %zu places: ", count);
  for (size_t i = 0; i < OL_MIN(count, LISTED_SITES); i++) {
    if (i) ol_text_add(text, ", ");
    ol_report_site(text, claims[count - 1 - i].site);
  }
  ol_text_add(text, "%s; map it to one of them", count > LISTED_SITES ? ", ..." : "");
}

ol_status ol_report_finish(ol_report *report, size_t key_count) {
  ol_text_release(&report->unlisted);
  if (report->count == 0) return NULL;
  if (report->count > LISTED_KEYS) {
    ol_text_add(&report->lines, "\n  and %zu more", report->count - LISTED_KEYS);
  }
  if (report->fused) {
    ol_text_add(&report->lines, "\nThe model was optimized: ");
    ol_report_site(&report->lines, report->fused);
    ol_text_add(&report->lines, " %s. Use it as it was exported.", report->fused->obstacle);
  }
  char *lines = NULL;
  OL_TRY(ol_text_take(&report->lines, &lines));
  ol_status status =
      ol_error(ORLOP_INVALID_ARGUMENT, "the model does not fit %zu of the adapter's %zu keys:%s",
               OL_MIN(report->count, key_count), key_count, lines);
  ol_free(lines);
  return status;
}
