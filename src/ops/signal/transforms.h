/* What DFT and STFT share: both transform many strided runs of their first input, in float64. */
#ifndef OL_OPS_SIGNAL_TRANSFORMS_H
#define OL_OPS_SIGNAL_TRANSFORMS_H

#include "ops/signal/fft.h"
#include "ops/signal/sizes.h"

/* Where the transforms lie in a tensor. Each is named by an outer and an inner index. */
typedef struct {
  size_t outer, inner, step; /* strides, in elements */
  size_t count;              /* of the numbers that a transform reads or writes */
  bool is_complex;
} ol_signal_layout;

/* The input that multiplies each run, if the node is `windowed`. */
enum { OL_WINDOW_INPUT = 2 };

typedef struct {
  ol_signal_layout in, out;
  size_t transforms, inner;
  bool conjugates; /* before and after, which turns the transform's direction round */
  bool divides;    /* the result, by the length */
  bool mirrors;    /* the input is one half of a symmetric spectrum */
  bool folds; /* the result is one half of such a spectrum, and gains the other's mirror image */
  bool windowed;
  size_t cleared_size; /* in bytes: of the output, if the transforms leave some of it out */

  /* Set by ol_bind_transforms. */
  ol_fft fft;
  bool wide; /* whether elements are float64 */
} ol_fourier_args;

/* Completes the node's ol_fourier_args. */
ol_status ol_bind_transforms(ol_bind *c, int64_t length);

ol_status ol_run_transforms(const ol_run *r);

ol_signal_layout ol_layout_along(const ol_type *type, int axis);

/* Checks the last axis, which holds the real part and perhaps the imaginary one. */
ol_status ol_check_signal(const ol_type *x, bool must_be_real);

int64_t ol_bin_count(int64_t length, bool onesided);

#endif
