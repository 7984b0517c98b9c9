/* Settling the names of a model's sites, and finding sites by name. */
#ifndef OL_LORA_SITES_INDEX_H
#define OL_LORA_SITES_INDEX_H

#include "lora/sites/sites.h"

/* One of the sites that answer to a name. */
typedef struct ol_claim {
  const struct ol_claim *next;
  const ol_site *site;
  const char *name;
  ol_evidence evidence;
} ol_claim;

/* Weighs each site's names against each other and against those of the sites that share its weight,
 * drops the misleading ones, and sets `module`. Then it fills the maps with lists of claims:
 * `by_module` from those names with underscores for dots, and `by_target` from the names of the
 * nodes and weights themselves. False if memory ran out. */
bool ol_index_sites(ol_sites *sites);

/* Puts underscores in place of the dots. */
void ol_flatten_name(char *name);

#endif
