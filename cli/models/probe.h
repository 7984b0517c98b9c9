/* Looking into a model: who writes a value, and what it holds for an example. */
#ifndef CLI_MODELS_PROBE_H
#define CLI_MODELS_PROBE_H

#include "base/name_index.h"
#include "data/feed.h"

/* NULL for an input or an initializer. */
const orlop_node *producer_of(const orlop_model *model, const char *value);

bool node_is(const orlop_node *node, const char *op_type); /* false for NULL */

/* The last operator that does more to `value` than move or average its elements, or NULL. */
const char *final_operator(const orlop_model *model, const char *value);

/* The values that depend on the elements or shapes of the model's inputs. It borrows their names.
 */
name_index dependents_of_inputs(const orlop_model *model);

/* A name that the model does not use yet. The caller frees it. */
char *unused_name(const orlop_model *model, const char *wanted);

/* Runs a new session for one value. */
orlop_status *probe(const orlop_model *model, const options *given, const feed *example,
                    const char *value, orlop_tensor **result);

#endif
