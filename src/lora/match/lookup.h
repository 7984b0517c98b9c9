/* Finding what one of an adapter's keys stands for in a model. */
#ifndef OL_LORA_MATCH_LOOKUP_H
#define OL_LORA_MATCH_LOOKUP_H

#include "lora/match/match.h"
#include "lora/sites/index.h"

/* How the model's names differ from the adapter's, as when a wrapper was exported: they lack the
 * leading components `lacking`, and have `added`. Both are empty or end in a separator. */
typedef struct {
  const char *lacking, *added;
} ol_shift;

#define OL_NO_SHIFT ((ol_shift){"", ""})

typedef struct {
  const ol_sites *sites;
  ol_arena scratch;
  bool failed; /* memory ran out, so something may have been missed */
} ol_lookup;

typedef struct {
  OL_LIST(ol_claim) claims; /* of the sites whose weight or bias the entry is about */
  const ol_value *value;    /* if there are none: an initializer, an alias of one, or an input */
} ol_found;

/* Adds to `found`. Of the sites that answer to the key, it takes those with the best evidence. */
void ol_look_up(ol_lookup *lookup, const ol_adapter_entry *entry, ol_shift shift, ol_found *found);

static inline bool ol_found_any(const ol_found *found) {
  return found->claims.count || found->value;
}

enum { OL_MAX_SHIFTS = 16 };

/* The shift under which most keys are found. There are several only if each finds them all. */
size_t ol_choose_shifts(ol_lookup *lookup, const ol_adapter *adapter,
                        ol_shift shifts[OL_MAX_SHIFTS]);

/* The entry's name as the model would have it, in the lookup's scratch. NULL if it lacks what the
 * shift takes away, or memory ran out. */
const char *ol_shifted_name(ol_lookup *lookup, const ol_adapter_entry *entry, ol_shift shift);

/* Whether a replacement is a module's bias. */
bool ol_entry_is_bias(const ol_adapter_entry *entry);

#endif
