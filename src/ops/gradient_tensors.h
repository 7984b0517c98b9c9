/* Gradients as tensors, for operators with an `evaluate` hook. A gradient that is known to be zero
 * may be *absent*: NULL, or of the type ORLOP_NONE. Items of a sequence's gradient often are, so
 * that the gradient for one item costs nothing for the others. */
#ifndef OL_OPS_GRADIENT_TENSORS_H
#define OL_OPS_GRADIENT_TENSORS_H

#include "ops/gradients.h"

static inline bool ol_is_absent(const ol_tensor *gradient) {
  return !gradient || gradient->type.dtype == ORLOP_NONE;
}

/* The items of a sequence that its only holder is still filling in. */
static inline ol_tensor **ol_items_to_fill(ol_tensor *sequence) {
  return (ol_tensor **)sequence->data;
}

/* The gradient of a value of that type: zeros, or for a sequence, absent items. */
ol_status ol_create_zero_gradient(const ol_type *value, ol_tensor **zeros);

/* A new reference to `gradient`, or if that is absent, the same as above. */
ol_status ol_gradient_or_zeros(ol_tensor *gradient, const ol_type *value, ol_tensor **result);

/* Adds `term` to *sum; both may be absent. It works in place, after exchanging for copies those
 * parts of *sum that have to change and have other holders. Release *sum even if this fails. */
ol_status ol_accumulate_gradient(ol_tensor **sum, ol_tensor *term);

/* `gradient`, checked against `value`, in the type that it should have, and with nothing absent.
 * Release *result even if this fails. */
ol_status ol_complete_gradient(ol_tensor *gradient, const ol_tensor *value, ol_tensor **result);

#endif
