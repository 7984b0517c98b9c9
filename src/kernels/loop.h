/* The form of an element-wise loop, and plain C loops for the types that have no vector kernel. */
#ifndef OL_KERNELS_LOOP_H
#define OL_KERNELS_LOOP_H

#include "base/common.h"

/* Computes n >= 1 elements of `out` from as many of each input. All arrays are contiguous, and
 * `out` may be one of the inputs. */
typedef void ol_loop_fn(size_t n, const void *const *in, void *out, const void *params);

/* Defines an ol_loop_fn from an expression in `x`. */
#define OL_UNARY_LOOP(name, operand_type, result_type, expression)                   \
  static void name(size_t n, const void *const *in, void *out, const void *params) { \
    const operand_type *xs = in[0];                                                  \
    for (size_t i = 0; i < n; i++) {                                                 \
      operand_type x = xs[i];                                                        \
      ((result_type *)out)[i] = (expression);                                        \
    }                                                                                \
  }

/* The same from an expression in `a` and `b`. */
#define OL_BINARY_LOOP(name, operand_type, result_type, expression)                  \
  static void name(size_t n, const void *const *in, void *out, const void *params) { \
    const operand_type *as = in[0], *bs = in[1];                                     \
    for (size_t i = 0; i < n; i++) {                                                 \
      operand_type a = as[i], b = bs[i];                                             \
      ((result_type *)out)[i] = (expression);                                        \
    }                                                                                \
  }

#endif
