/* The error that lists the keys which could not be paired. */
#ifndef OL_LORA_MATCH_REPORT_H
#define OL_LORA_MATCH_REPORT_H

#include "base/text.h"
#include "lora/adapter.h"
#include "lora/sites_index.h"

/* A zeroed report is empty. */
typedef struct {
  ol_text lines, unlisted;
  size_t count;
} ol_report;

/* Starts a line with the entry's key, and gives the text in which to finish it. */
ol_text *ol_report_key(ol_report *report, const ol_adapter_entry *entry);

void ol_report_site(ol_text *text, const ol_site *site);

/* Each adds a whole line. */
void ol_report_unmatched(ol_report *report, const ol_adapter_entry *entry, const ol_sites *sites);
void ol_report_obstacle(ol_report *report, const ol_adapter_entry *entry, const ol_site *site);
void ol_report_ambiguous(ol_report *report, const ol_adapter_entry *entry, const ol_claim *claims,
                         size_t count);

/* NULL if nothing was reported. It frees the report. */
ol_status ol_report_finish(ol_report *report, size_t key_count);

#endif
