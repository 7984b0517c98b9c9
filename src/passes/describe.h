/* The types and shapes of all of a model's values, for a user to read. Unlike a program's, they
 * draw on what the file declares, so no run may rely on them.
 *
 * A description is a graph without nodes that borrows from the model. Its `values` are the inputs,
 * the initializers and the results, in order, each with the model's node as its producer. */
#ifndef OL_PASSES_DESCRIBE_H
#define OL_PASSES_DESCRIBE_H

#include "graph/model.h"

/* For the inputs as they are declared. The model keeps it, and any thread may ask. */
ol_status ol_model_description(const ol_model *model, const ol_graph **description);

/* For inputs of the given shapes, whose element types are ignored. The caller destroys it. */
ol_status ol_describe_values(const ol_model *model, const char *const *inputs,
                             const ol_type *shapes, size_t count, ol_graph **description);

/* The form of the model that is described: with its functions inlined, where they can be. */
static inline const ol_model *ol_described_form(const ol_model *model) {
  return model->inlined ? model->inlined : model;
}

#endif
