/* What a kernel does to each result before it stores it, in this order: add the bias, add the
 * addend, clamp, apply the activation, gate. Each pointer may be NULL. */
#ifndef OL_KERNELS_EPILOGUE_H
#define OL_KERNELS_EPILOGUE_H

#include "kernels/bounds.h"
#include "kernels/unary.h"

typedef enum {
  OL_NO_ACTIVATION,
  OL_GELU,
  OL_GELU_TANH,
  OL_SIGMOID,
  OL_TANH,
  OL_HARD_SWISH
} ol_activation;

/* What an epilogue is besides its tensors. */
typedef struct {
  ol_bounds bounds, gate_bounds;
  ol_activation activation;
} ol_epilogue_params;

/* A zeroed epilogue does nothing. An activation never comes with a gate. */
typedef struct {
  const float *bias;   /* one for each column */
  const float *addend; /* laid out like the result, which it may be */
  const float *gate;   /* likewise: the result is 0 unless this lies strictly in `gate_bounds` */
  ol_unary_fn *activation;
  bool clamps;
  ol_bounds bounds, gate_bounds;
} ol_epilogue;

/* The epilogue for a part of the result that starts at element `offset`, in column `column`. */
static inline ol_epilogue ol_epilogue_at(const ol_epilogue *whole, size_t offset, size_t column) {
  ol_epilogue part = *whole;
  if (part.bias) part.bias += column;
  if (part.addend) part.addend += offset;
  if (part.gate) part.gate += offset;
  return part;
}

#endif
