/* Outputs that are probabilities, on which a loss must not apply a second Softmax or Sigmoid. */
#ifndef OL_TRAIN_LOSS_PROBABILITIES_H
#define OL_TRAIN_LOSS_PROBABILITIES_H

#include "ops/loss/loss.h"

/* The node that computes a model's value, looking past those that only copy, cast or reshape it.
 * NULL if there is none. */
const ol_node *ol_final_node(const ol_value *value, bool *is_reshaped);

/* Whether all of a model's value comes from Softmax, Sigmoid or a classifier that ends in one,
 * through nodes that only move, choose, join, average or complement probabilities. */
bool ol_holds_probabilities(const ol_value *value);

/* Logits that the loss's own Softmax or Sigmoid turns back into `probabilities`. */
ol_value *ol_emit_logits(ol_builder *b, ol_loss_kind kind, ol_value *probabilities);

#endif
