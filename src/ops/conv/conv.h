/* Channels-last convolution and its two gradients, which Conv expands into.
 *
 * Weights are [filters, taps..., channels of a group], and go through the matrix product. With the
 * attribute "depthwise" they are [taps..., 1, channels], and have kernels of their own. */
#ifndef OL_OPS_CONV_CONV_H
#define OL_OPS_CONV_CONV_H

#include "ops/conv/geometry.h"
#include "ops/linear/product.h"

typedef struct {
  ol_epilogue_params epilogue;
  ol_window_params window;
  int64_t groups;
  bool depthwise;
  bool allows_winograd; /* which is used if the shapes make it faster */
} ol_conv_params;

typedef struct {
  ol_conv_params conv;
  ol_int_list output_padding, output_shape;
} ol_conv_transpose_params;

/* A convolution with concrete shapes. */
typedef struct {
  ol_window window;
  size_t groups, filters;
} ol_conv_shape;

/* Each binds a node whose inputs are:
 *   forward          x, weights, unpacked, epilogue...
 *   input gradient   dy, weights, x, epilogue...
 *   weight gradient  dy, x, weights */
typedef struct {
  ol_status (*forward)(ol_bind *c, const ol_conv_shape *shape);
  ol_status (*input_grad)(ol_bind *c, const ol_conv_shape *shape);
  ol_status (*weight_grad)(ol_bind *c, const ol_conv_shape *shape);
} ol_conv_method;

extern const ol_conv_method ol_conv_by_gemm, ol_conv_depthwise, ol_conv_float64;

/* Binds one of the three, for a node whose parameters start with ol_conv_params. `pass` is
 * OL_DO_CONV, OL_DO_CONV_INPUT_GRAD or OL_DO_CONV_WEIGHT_GRAD. */
ol_status ol_bind_conv(ol_bind *c, ol_command_kind pass, const ol_conv_shape *shape);

/* Reads the window and the groups into ol_conv_params. */
void ol_conv_parse(ol_attr_reader *reader, void *params);

/* Reads those and the output's size into ol_conv_transpose_params. */
void ol_conv_transpose_parse(ol_attr_reader *reader, void *params);

/* Makes the builder fail, and returns false, unless both ranks suit one convolution. */
bool ol_check_conv_ranks(ol_builder *b, const ol_value *x, const ol_value *weights);

/* From ONNX's layout to whichever of the two above suits them. */
ol_value *ol_conv_weights(ol_builder *b, ol_value *weights, int64_t groups, bool *depthwise);

/* The way back, for the gradient of such weights. */
ol_value *ol_conv_weights_as_written(ol_builder *b, ol_value *weights, bool depthwise);

/* A Conv or ConvTranspose, less its bias, as a channels-last node that is yet to be emitted. */
typedef struct {
  const ol_op *op;
  ol_value *in[2];
  ol_attrs attrs;
  bool depthwise;
} ol_lowered_conv;

/* `node` has the operator's attributes and parameters. On false, the builder has failed. */
typedef bool ol_lower_conv_fn(ol_builder *b, const ol_node *node, ol_value *x, ol_value *weights,
                              ol_lowered_conv *conv);
ol_lower_conv_fn ol_lower_conv, ol_lower_conv_transpose;

#endif
