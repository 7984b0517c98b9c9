#include "lora/match_report.h"

#include <string.h>

#include "base/memory.h"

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

void ol_report_unmatched(ol_report *report, const ol_adapter_entry *entry, const ol_sites *sites) {
  ol_text *text = ol_report_key(report, entry);
  ol_text_add(text, "matches nothing");
  (void)sites;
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
  char *lines = NULL;
  OL_TRY(ol_text_take(&report->lines, &lines));
  ol_status status =
      ol_error(ORLOP_INVALID_ARGUMENT, "the model does not fit %zu of the adapter's %zu keys:%s",
               OL_MIN(report->count, key_count), key_count, lines);
  ol_free(lines);
  return status;
}
