/* Training an adapter. Its pairs become initializers of a copy of the model, which then trains like
 * any other. */
#ifndef OL_TRAIN_LORA_H
#define OL_TRAIN_LORA_H

#include "lora/fit.h"
#include "train/distributions.h"
#include "train/selection/selection.h"

/* Like OL_LORA_DOWN and OL_LORA_UP, it ends the name of an initializer. Checkpoints depend on it.
 */
#define OL_LORA_SCALE ".lora_scale"

/* The initializers that hold one entry of the adapter. */
typedef struct {
  const char *down, *up, *scale; /* of a pair */
  const char *value;             /* of a replacement */
  bool is_transposed;
} ol_lora_holder;

/* Zeroed in a trainer that has no adapter. */
typedef struct {
  ol_arena arena;
  ol_model *base; /* a reference */
  ol_sites sites;
  ol_adapter *start;       /* a reference */
  ol_fitted *fitted;       /* likewise: `start` at the sites */
  ol_lora_holder *holders; /* for each entry */
  ol_model *adapted;       /* owned; it keeps the ids of the base's values */
  ol_verdict *verdicts;    /* by those ids */
  ol_patterns required;    /* as in ol_preselection; borrowed from the options */
} ol_lora;

static inline bool ol_wants_lora(const orlop_trainer_options *options) {
  return options->lora_targets.count || options->adapter;
}

/* Release it even if this fails. */
ol_status ol_lora_init(ol_lora *lora, const ol_model *base, const orlop_trainer_options *options);
void ol_lora_release(ol_lora *lora);

/* Leaves the statistics of modules that the adapter holds whole, since no others may move. */
void ol_lora_narrow_statistics(const ol_lora *lora, ol_selection *selection);

/* Gives the pairs PEFT's start. `distributions` is indexed by id. */
void ol_lora_set_distributions(const ol_lora *lora, ol_distribution *distributions);

/* Whether a value of the trainer's model is a pair's scale. */
static inline bool ol_lora_is_scale(const ol_lora *lora, const ol_value *value) {
  return lora->base && lora->verdicts[value->id] == OL_NEVER_TRAINS;
}

/* Whether two parameters' names are the same up to their last dots. */
bool ol_in_same_module(const char *a, const char *b);

/* ---- In targets.c ---- */

/* An untrained adapter for the options' targets, but for sites whose own weights are to train. */
ol_status ol_new_adapter(const ol_sites *sites, const orlop_trainer_options *options,
                         const bool *trains_whole, ol_adapter **adapter);

ol_distribution ol_lora_distribution(const ol_adapter_entry *entry, bool is_up);

/* The site's module, unless it has none or shares that name with another layer. */
const char *ol_own_module(const ol_sites *sites, const ol_site *site);

/* What a user's map would call the site. */
const char *ol_site_target(const ol_sites *sites, const ol_site *site);

#endif
