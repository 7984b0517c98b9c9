/* The error that lists the keys which could not be paired. */
#ifndef OL_LORA_MATCH_REPORT_H
#define OL_LORA_MATCH_REPORT_H

#include "base/text.h"
#include "lora/match/lookup.h"

/* A zeroed report is empty. */
typedef struct {
  ol_text lines, unlisted;
  size_t count;
  const ol_site *fused; /* NULL, or a node that may be why a key matched nothing */
} ol_report;

/* Starts a line with the entry's key, and gives the text in which to finish it. */
ol_text *ol_report_key(ol_report *report, const ol_adapter_entry *entry);

void ol_report_site(ol_text *text, const ol_site *site);

/* Each adds a whole line. */
void ol_report_unmatched(ol_report *report, const ol_adapter_entry *entry, ol_lookup *lookup,
                         ol_shift shift);
void ol_report_obstacle(ol_report *report, const ol_adapter_entry *entry, const ol_site *site);
void ol_report_ambiguous(ol_report *report, const ol_adapter_entry *entry, const ol_claim *claims,
                         size_t count);

/* NULL if nothing was reported. It frees the report. */
ol_status ol_report_finish(ol_report *report, size_t key_count);

#endif
