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

/* Checks the feeds, and starts a request on the model's graph with them. Its array of given values
 * has room for `more_given`. */
ol_status ol_request_for_feeds(const ol_model *model, ol_feeds feeds, size_t more_given,
                               ol_arena *arena, ol_request *request);

/* The value of that name, or an error with a hint. */
ol_status ol_find_result(const ol_model *model, const char *name, ol_value **value);
ol_status ol_find_results(const ol_model *model, const char *const *names, size_t count,
                          ol_arena *arena, ol_values *values);

#endif
