/* Operators that pass a value on unchanged, and tell the passes something about it. */
#ifndef OL_OPS_MARKS_H
#define OL_OPS_MARKS_H

#include "graph/builder.h"

/* The code of a run that met another type than ol_assume was given. It never leaves the library. */
#define OL_UNEXPECTED_TYPE ((orlop_code)100)

/* A value to differentiate by. No rewrite removes it, or lets a reader go round it. */
ol_value *ol_tap(ol_builder *b, ol_value *x);

ol_value *ol_stop_gradient(ol_builder *b, ol_value *x);

/* `x` with the element type and rank of `type`, and for a vector its length if that is known. Each
 * run checks them. */
ol_value *ol_assume(ol_builder *b, ol_value *x, const ol_type *type);

/* A gradient of `y` that comes from outside. Each run checks that it has the shape of `y`. */
ol_value *ol_cotangent(ol_builder *b, ol_value *given, ol_value *y);

#endif
