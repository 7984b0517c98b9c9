/* Matrices that a convolution multiplies without ever building them: the product gathers a block
 * at a time. */
#ifndef OL_KERNELS_PATCHES_H
#define OL_KERNELS_PATCHES_H

#include "kernels/gemm.h"
#include "kernels/window.h"

/* The view that both gathers take. */
typedef struct {
  ol_window window;
  size_t group_channels;  /* of the window's input */
  size_t filter_channels; /* for `phase_filters`: the last dimension of the weights */
} ol_patches;

typedef struct ol_patches_kernels {
  /* A row for each output pixel, and a column for each tap and channel of one group. */
  ol_gather_fn *patches;

  /* From one group's weights, [filter][tap][channel], for a window that is a phase: a row for each
   * of its taps and each filter, and a column for each channel. */
  ol_gather_fn *phase_filters;
} ol_patches_kernels;

#endif
