/* Giving sites a weight or a bias that nothing else reads, so that another can take its place. */
#ifndef OL_LORA_UNTIE_H
#define OL_LORA_UNTIE_H

#include "graph/draft.h"
#include "lora/sites/sites.h"

/* The copy in `draft` of a value of any graph of `model`, which it was made from. */
ol_value *ol_draft_value(const ol_draft *draft, const ol_model *model, const ol_value *value);

typedef struct {
  const ol_site *const *items;
  size_t count;
} ol_site_list;

/* `readers` have one plain weight, and nothing is attached to them yet. *own is a value of the
 * draft that only they read: that weight, or a new initializer with its elements. With
 * `must_be_outermost`, it is a value of the main graph. */
ol_status ol_untie_weight(ol_draft *draft, const ol_model *model, ol_site_list readers,
                          bool must_be_outermost, ol_value **own);

/* The same for their bias, which they may share with other modules, or lack. A new one is called
 * `name` if that is free, and starts as `elements`. */
ol_status ol_untie_bias(ol_draft *draft, const ol_model *model, ol_site_list readers,
                        const char *name, ol_tensor *elements, ol_value **own);

#endif
