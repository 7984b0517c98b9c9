/* Questions that rules ask about values. */
#ifndef OL_PASSES_RULES_MATCH_H
#define OL_PASSES_RULES_MATCH_H

#include "graph/builder.h"

/* Whether `value` is a one-element constant that broadcasting leaves `other` unchanged by. */
bool ol_is_number_for(const ol_value *value, const ol_value *other, double *number);

/* Whether `value` has one element for each place along the last axis of `other`, and broadcasting
 * leaves the shape of `other` unchanged. */
bool ol_is_row_for(const ol_value *value, const ol_value *other);

#endif
