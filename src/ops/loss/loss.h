/* The trainer's losses. */
#ifndef OL_OPS_LOSS_LOSS_H
#define OL_OPS_LOSS_LOSS_H

#include "graph/builder.h"
#include "kernels/losses.h"

/* Zeroed settings are the defaults. One that the kind does not have is an error. */
typedef struct {
  ol_loss_kind kind;

  /* A float32 vector or NULL: cross-entropy's weight, and BCE's pos_weight along the last axis. */
  ol_tensor *class_weights;

  /* For cross-entropy. Without it, -100 is ignored, as in PyTorch. */
  bool has_ignore_index;
  int64_t ignore_index;

  double smoothing; /* for cross-entropy */
  double delta;     /* for Huber; 0 means the default, 1 */

  /* For cross-entropy. Without it, the axis is found from the shapes; see shapes.h. */
  bool has_class_axis;
  int class_axis;
} ol_loss;

ol_status ol_check_loss(const ol_loss *loss);

/* A float32 scalar: the mean loss, with PyTorch's formulas. */
ol_value *ol_emit_loss(ol_builder *b, const ol_loss *loss, ol_value *predictions, ol_value *labels);

#endif
