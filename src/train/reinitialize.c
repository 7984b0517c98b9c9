/* New values for weights and statistics, from a seed. */
#include <string.h>

#include "ops/common.h"
#include "train/artifacts/artifacts.h"
#include "train/distributions.h"

/* Returns how many matched. */
static size_t draw_matches(const ol_distribution *distributions, const char *pattern, uint64_t seed,
                           const ol_value_list *values, ol_store *store) {
  size_t matches = 0;
  for (size_t i = 0; i < values->count; i++) {
    const ol_value *value = values->items[i];
    if (!ol_glob_matches(pattern, value->name)) continue;
    ol_draw(distributions[value->id], value->name, seed, store->tensors[i]);
    matches++;
  }
  return matches;
}

static void zero_matches(const char *pattern, const ol_value_list *values, ol_store *store) {
  for (size_t i = 0; i < store->count; i++) {
    ol_tensor *tensor = store->tensors[i];
    if (ol_glob_matches(pattern, values->items[i]->name))
      memset(tensor->data, 0, ol_type_size(&tensor->type));
  }
}

ol_status ol_trainer_reinitialize(ol_trainer *t, const char *pattern, uint64_t seed) {
  OL_TRY(ol_check_has_elements(t));
  OL_TRY(ol_trainer_reclaim(t));
  const ol_selection *s = &t->selection;
  ol_arena scratch = {0};
  ol_distribution *distributions = ol_find_distributions(t->engine.model, &scratch);
  size_t matches = 0;
  if (distributions) {
    ol_lora_set_distributions(&t->lora, distributions);
    matches += draw_matches(distributions, pattern, seed, &s->parameters, &t->weights);
    matches += draw_matches(distributions, pattern, seed, &s->statistics, &t->statistics);
  }
  ol_arena_release(&scratch);
  if (!distributions) return ol_out_of_memory();
  if (!matches) return OL_BAD_INPUT("the pattern '%s' matches nothing that trains", pattern);

  ol_trainer_cancel_forward(t);
  for (size_t i = 0; i < OL_COUNT(t->optimizer.state); i++)
    zero_matches(pattern, &s->parameters, &t->optimizer.state[i]);
  return NULL;
}
