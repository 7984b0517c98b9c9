/* How labels must fit predictions. Axes of size 1 may come and go, but nothing is broadcast. */
#ifndef OL_OPS_LOSS_SHAPES_H
#define OL_OPS_LOSS_SHAPES_H

#include "tensor/type.h"

/* For one target to each prediction. */
ol_status ol_check_targets(const ol_type *predictions, const ol_type *targets);

/* For class indices, or soft labels of the logits' shape. Unless `chosen` gives the class axis, it
 * is the last, as in [batch, time, words], or axis 1, as in [batch, classes, height, width].
 *
 * Indices take the one that they fit. If sizes coincide so that they fit both, a fit that moves no
 * axis of size 1 wins. If that ties too, the rank decides: logits of rank 3 are a sequence, and
 * those of a higher rank are images. Soft labels fit any axis, and take the last unless its size
 * is 1. */
ol_status ol_find_class_axis(const ol_type *logits, const ol_type *labels, const int64_t *chosen,
                             int *axis);

#endif
