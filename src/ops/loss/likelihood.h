/* The parts of NegativeLogLikelihoodLoss that its relatives and their gradients share. */
#ifndef OL_OPS_LOSS_LIKELIHOOD_H
#define OL_OPS_LOSS_LIKELIHOOD_H

#include "graph/builder.h"

typedef enum { OL_LOSS_MEAN, OL_LOSS_SUM, OL_LOSS_EACH } ol_likelihood_reduction;

typedef struct {
  ol_likelihood_reduction reduction;
  const ol_attr *ignored; /* the target that counts for nothing, if there is one */
} ol_likelihood_params;

void ol_likelihood_parse(ol_attr_reader *reader, void *params);

typedef struct {
  ol_likelihood_reduction reduction;
  ol_value *log_probabilities; /* with the classes on axis 1 */
  ol_value *targets;
  ol_value *class_weights;  /* may be NULL */
  ol_value *ignored_target; /* an int64 scalar, or NULL */
  bool empty_mean_is_zero;  /* and not NaN, where no sample counts */
} ol_likelihood;

ol_value *ol_likelihood_loss(ol_builder *b, const ol_likelihood *loss);

/* The gradient of the scores of which `log_probabilities` is the LogSoftmax, given the loss's. */
ol_value *ol_likelihood_score_gradient(ol_builder *b, const ol_likelihood *loss, ol_value *d_loss);

#endif
