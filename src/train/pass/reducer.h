/* Sums a pass's results over several processes.
 *
 * Each gradient is copied out as soon as its last step has run, since later steps may still read
 * it. The copies lie in an order that follows from the model alone, the last layer's first, so all
 * processes cut the same buckets whatever the sizes of their batches. From a device, all are copied
 * once the pass is over. */
#ifndef OL_TRAIN_PASS_REDUCER_H
#define OL_TRAIN_PASS_REDUCER_H

#include "train/pass/pass.h"

typedef struct ol_reducer {
  ol_listener listener; /* first, so that it can stand for the whole */
  orlop_reduction transport;
  float share;
  size_t *order;      /* of the weights */
  ol_buffer *numbers; /* their gradients, the statistics, the loss, and a count of failures */

  /* Of the current pass. */
  const ol_store *gradients;
  bool *is_ready;         /* for each weight */
  size_t weights_copied;  /* of `order` */
  size_t copied, started; /* of `numbers` */
  int transport_error;
} ol_reducer;

ol_status ol_reducer_create(const ol_trainer *t, const orlop_reduction *transport,
                            ol_reducer **reducer);
void ol_reducer_destroy(ol_reducer *r);

/* These do nothing for a trainer without a reducer. Call the first before the steps that write
 * `gradients`, and the second afterwards with their `status`, which it takes over. A process that
 * has failed still takes part in each sum, so that the others are not left waiting. */
void ol_begin_reduction(ol_trainer *t, const ol_store *gradients);
ol_status ol_finish_reduction(ol_trainer *t, ol_pass *pass, ol_status status);

#endif
