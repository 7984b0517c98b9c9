/* Gradients of some values of a graph by others: for a caller, and for control flow's rules. */
#ifndef OL_RUNTIME_GRADIENT_H
#define OL_RUNTIME_GRADIENT_H

#include "runtime/stage.h"

typedef struct {
  ol_request forward;           /* its wanted values are the ones to differentiate */
  ol_tensor *const *cotangents; /* for each of those; NULL stands for ones */
  ol_values wrt, stopped;

  /* Zeros may be absent, as in ops/gradient_tensors.h, and the cotangents are trusted. */
  bool is_internal;
} ol_gradient_request;

/* Runs the graph and its backward pass. Each of `gradients` gets a reference, to zeros where no
 * gradient leads to that value of `wrt`. So does each of `values`, unless that is NULL. */
ol_status ol_run_gradients(ol_engine *engine, ol_cache *programs,
                           const ol_gradient_request *request, ol_tensor **values,
                           ol_tensor **gradients, uint64_t seed);

/* Differentiates the first `y_count` outputs of a working graph, and appends the gradients by `wrt`
 * as outputs, with zeros for those that have none. `dy` has an input for each, or NULL for ones.
 * `wrt` are inputs or taps, since rewrites run in between. */
void ol_add_gradient_outputs(ol_builder *b, const ol_engine *engine, size_t y_count,
                             ol_value *const *dy, ol_values wrt);

#endif
