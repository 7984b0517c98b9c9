/* The named tensors that a caller gives to a run. */
#ifndef OL_RUNTIME_FEEDS_H
#define OL_RUNTIME_FEEDS_H

#include "runtime/stage.h"

typedef struct {
  const char *const *names;
  ol_tensor *const *tensors;
  size_t count;
} ol_feeds;

/* Checks one feed against what the model declares. */
ol_status ol_check_feed(const ol_model *model, const char *name, ol_tensor *tensor,
                        ol_given *given);

/* Checks the feeds against what the model declares, and adds to `key` all that a program made for
 * them relies on. */
ol_status ol_check_feeds(const ol_model *model, ol_feeds feeds, ol_hash *key);

/* Adds checked feeds as the next inputs of a working graph. Returns the `mapped` array for
 * ol_import, or NULL if the builder has failed. */
ol_value **ol_emit_feeds(ol_builder *b, const ol_model *model, ol_feeds feeds);

/* The value of that name, or an error that lists the model's outputs. */
ol_status ol_find_result(const ol_model *model, const char *name, ol_value **value);

#endif
