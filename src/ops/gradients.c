#include "ops/gradients.h"

#include "ops/formulas.h"

ol_value *ol_zero_gradient(ol_builder *b, ol_value *like) {
  return ol_expand_like(b, ol_scalar(b, ol_gradient_dtype(like->type.dtype), 0), like);
}

ol_value *ol_add_gradients(ol_builder *b, ol_value *x, ol_value *y) {
  return ol_add(b, x, y);
}
