/* The attributes and shapes that convolution and pooling share. Tensors are channels-last. */
#ifndef OL_OPS_CONV_GEOMETRY_H
#define OL_OPS_CONV_GEOMETRY_H

#include "graph/builder.h"
#include "kernels/window.h"

/* The limit of kernels, strides, dilations and pads. It keeps sums of their products in range. */
#define OL_LARGEST_WINDOW_SIZE (INT64_C(1) << 20)

typedef enum { OL_PAD_EXPLICIT, OL_PAD_VALID, OL_PAD_SAME_UPPER, OL_PAD_SAME_LOWER } ol_auto_pad;

typedef struct {
  ol_int_list kernel_shape, strides, dilations, pads;
  ol_auto_pad auto_pad;
  bool ceil_mode;
} ol_window_params;

ol_window_params ol_attr_window(ol_attr_reader *reader);

/* A list of numbers from `lowest` to OL_LARGEST_WINDOW_SIZE. */
ol_int_list ol_attr_sizes(ol_attr_reader *reader, const char *name, int64_t lowest);

/* Fails unless the list is empty or has the expected length. */
ol_status ol_check_attr_length(const char *name, ol_int_list list, size_t expected);

/* Fails unless it lies from 1 to OL_LARGEST_WINDOW_SIZE. */
ol_status ol_check_kernel_side(int64_t side);

/* Checks the attributes against the image `x` and the kernel's sizes, and sets the output's shape,
 * with the input's channels. Any dimension may be unknown; `window` is of use only if none is. */
ol_status ol_resolve_window(const ol_window_params *params, const ol_type *x, const int64_t *kernel,
                            ol_window *window, ol_type *output);

/* Its first and last steps, for an operator that sizes the axes itself in between. */
ol_status ol_describe_window(const ol_window_params *params, const ol_type *x,
                             const int64_t *kernel, ol_window *window);
ol_status ol_finish_window(ol_window *window, bool concrete);

/* Fails unless an image of this rank has one to OL_WINDOW_AXES spatial axes. */
ol_status ol_check_image_rank(int rank);

/* Between ONNX's layout and channels-last, for a tensor of the given rank. */
ol_value *ol_channels_last(ol_builder *b, ol_value *x, int rank);
ol_value *ol_channels_first(ol_builder *b, ol_value *x, int rank);

/* The attributes of a model's node that decide its window, and `extra`. Others, which could be
 * mistaken for those of an internal operator, are left behind. */
ol_attrs ol_window_attrs(ol_builder *b, const ol_node *node, ol_attrs extra);

#endif
