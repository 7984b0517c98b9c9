/* A window that slides over a batch of channels-last images, for convolution and pooling. There are
 * always three spatial axes; those that a tensor lacks come first, with size 1. */
#ifndef OL_KERNELS_WINDOW_H
#define OL_KERNELS_WINDOW_H

#include "base/common.h"

#define OL_WINDOW_AXES 3

/* Where a window's positions 0, 1, 2... lie among `total` of them. */
typedef struct {
  int64_t first, step, total;
} ol_placement;

/* Tap t of output o reads input o * stride + t * dilation - pad, if that exists. */
typedef struct {
  int64_t input, output, kernel;
  int64_t stride, dilation, pad, end_pad;
  ol_placement outputs, taps; /* all of them in order, except in a phase */
} ol_window_axis;

typedef struct {
  size_t images, channels; /* of the input */
  ol_window_axis axes[OL_WINDOW_AXES];
} ol_window;

size_t ol_window_taps(const ol_window *window);

/* A line is the outputs along the last axis. */
size_t ol_window_lines(const ol_window *window);
size_t ol_window_pixels(const ol_window *window);

/* Whether each output reads just the input pixel in its own place. */
bool ol_window_is_pointwise(const ol_window *window);

/* The gradient of a strided window's input falls into phases: the input positions that are equal
 * modulo the strides. Each is a window of stride 1 over the output's gradient, which has
 * `channels`, with some of the taps in reverse. So no multiplication is spent on inserted zeros. */
size_t ol_window_phase_count(const ol_window *window);
ol_window ol_window_phase(const ol_window *window, size_t index, size_t channels);

/* The place of a window's tap among all taps of the kernel. */
size_t ol_window_tap_index(const ol_window *window, size_t tap);

/* The place of a line's first output among all pixels of the result. */
size_t ol_window_line_start(const ol_window *window, size_t line);

typedef struct {
  size_t input; /* the element at which it reads, for the span's first pixel */
  size_t index; /* among all taps of the kernel */
} ol_window_tap;

/* The taps [first, end) of one output that fall inside the input. Tap 0 would read `origin`. */
typedef struct {
  int64_t origin, first, end, padded;
} ol_tap_range;

/* The rows of the kernel that fall inside the input, for one line of outputs. */
typedef struct {
  int64_t image;
  ol_tap_range planes, lines;
} ol_window_rows;

ol_window_rows ol_window_rows_of(const ol_window *window, size_t line);

/* For one of those rows: where its line of the input starts, and the index of its first tap. */
ol_window_tap ol_window_row(const ol_window *window, const ol_window_rows *rows, int64_t z,
                            int64_t y);

/* Neighbouring outputs for which the same taps fall inside the input. */
typedef struct {
  size_t pixels, channels;
  size_t output, output_step, input_step; /* in elements, for an output with as many channels */
  const ol_window_tap *taps;
  size_t tap_count;
  size_t padded_tap_count; /* also those that fall into the padding */
} ol_span;

typedef void ol_span_fn(const void *context, const ol_span *span);

/* The size in bytes, a multiple of OL_ALIGNMENT, of the `taps` that ol_window_walk needs. */
size_t ol_window_walk_scratch(const ol_window *window);

/* Visits the spans of lines [begin, end), in order. */
void ol_window_walk(const ol_window *window, size_t begin, size_t end, ol_window_tap *taps,
                    ol_span_fn *visit, const void *context);

#endif
