/* Finding a site's bias. */
#ifndef OL_LORA_SITES_BIAS_H
#define OL_LORA_SITES_BIAS_H

#include "lora/sites/sites.h"
#include "lora/sites/weight.h"

/* Fills in the site's bias: `own`, which is its node's operand or NULL, or what is added to `y`.
 * `readers` has the only node that reads each value, by id, or else one without outputs. Returns
 * the value that has the bias's name, or NULL. */
const ol_value *ol_find_bias(const ol_nesting *nesting, const ol_node *const *readers,
                             const ol_value *own, ol_site *site);

#endif
