/* Which of a model's initializers training changes. */
#ifndef OL_TRAIN_SELECTION_H
#define OL_TRAIN_SELECTION_H

#include "runtime/engine.h"

typedef OL_LIST(const char *) ol_patterns;

typedef struct {
  ol_arena arena;
  ol_value *output;         /* what the loss reads */
  ol_value_list parameters; /* the weights that get a gradient */
  ol_value_list statistics; /* BatchNorm's running ones */
} ol_selection;

/* Also finds what would keep the output from being differentiated, before any data is given.
 * `output` may be NULL for the model's first. Release the arena even if this fails. */
ol_status ol_select(const ol_engine *engine, const char *output, const ol_patterns *trainable,
                    ol_selection *selection);

/* Adds `initializers` as the next inputs of a working graph, and maps them. */
void ol_emit_state(ol_builder *b, const ol_value_list *initializers, ol_value **mapped);

#endif
