/* Looking into a model: who writes a value, and what it holds for an example. */
#ifndef CLI_MODELS_PROBE_H
#define CLI_MODELS_PROBE_H

#include "data/feed.h"

/* NULL for an input or an initializer. */
const orlop_node *producer_of(const orlop_model *model, const char *value);

bool node_is(const orlop_node *node, const char *op_type); /* false for NULL */

/* The last operator that does more to `value` than move or average its elements, or NULL. */
const char *final_operator(const orlop_model *model, const char *value);

/* Whether the value depends on the elements or shapes of the model's inputs. */
bool depends_on_inputs(const orlop_model *model, const char *value);

/* A name that the model does not use yet. The caller frees it. */
char *unused_name(const orlop_model *model, const char *wanted);

/* Runs a new session for one value. */
orlop_status *probe(const orlop_model *model, const options *given, const feed *example,
                    const char *value, orlop_tensor **result);

#endif
