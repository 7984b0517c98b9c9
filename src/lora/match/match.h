/* Pairing an adapter's entries with a model, whose exporter has renamed and transposed weights. */
#ifndef OL_LORA_MATCH_H
#define OL_LORA_MATCH_H

#include "lora/adapter.h"
#include "lora/sites/sites.h"

/* An entry has several pairs if its module runs in several places. */
typedef struct {
  size_t entry;
  ol_evidence evidence;
  const ol_site *site; /* of a low-rank entry, and of a replacement that is a site's weight */

  /* Of the other kinds: the initializer or input, and whether it is stored as the transpose. */
  const ol_value *value;
  bool is_transposed;

  /* Of a replacement that is a site's bias. If the site lacks one, `value` is NULL. */
  const ol_site *bias_site;
} ol_pair;

typedef OL_LIST(ol_pair) ol_pairs;

/* Those of a pair of this rank at the site, as PEFT has them. */
void ol_low_rank_shapes(const ol_site *site, int64_t rank, ol_type *down, ol_type *up);

/* That of the site's bias, or of the one that it lacks. */
ol_type ol_bias_type(const ol_site *site);

/* Whether a plain site's weight is the transpose of its module's own. */
bool ol_stores_transpose(const ol_adapter *adapter, const ol_site *site);

/* Pairs every entry, with shapes that fit, or fails with a list of those that match nothing or
 * several things. The pairs lie in `arena`, ordered by their sites. */
ol_status ol_match(const ol_adapter *adapter, const ol_sites *sites, ol_arena *arena,
                   ol_pairs *pairs);

#endif
