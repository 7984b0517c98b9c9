/* Resize works on one axis at a time, from a table that says what each output reads. */
#ifndef OL_OPS_IMAGE_RESIZE_H
#define OL_OPS_IMAGE_RESIZE_H

#include "graph/op.h"
#include "ops/image/blend.h"

typedef enum { OL_RESIZE_NEAREST, OL_RESIZE_LINEAR, OL_RESIZE_CUBIC } ol_resize_mode;

typedef enum {
  OL_HALF_PIXEL,
  OL_HALF_PIXEL_SYMMETRIC,
  OL_PYTORCH_HALF_PIXEL,
  OL_ALIGN_CORNERS,
  OL_ASYMMETRIC,
  OL_TF_HALF_PIXEL_FOR_NN,
  OL_TF_CROP_AND_RESIZE
} ol_coordinate_mode;

typedef enum {
  OL_ROUND_PREFER_FLOOR,
  OL_ROUND_PREFER_CEIL,
  OL_ROUND_FLOOR,
  OL_ROUND_CEIL,
  OL_ROUND_CEIL_IF_SHRINKING /* before opset 11 */
} ol_nearest_mode;

typedef enum { OL_STRETCH, OL_NOT_LARGER, OL_NOT_SMALLER } ol_aspect_policy;

typedef struct {
  ol_resize_mode mode;
  ol_coordinate_mode coordinates;
  ol_nearest_mode rounding;
  ol_aspect_policy aspect;
  bool antialias, exclude_outside;
  float cubic_coefficient, extrapolation;
  ol_int_list axes; /* empty for all */
} ol_resize_params;

typedef struct {
  int64_t input, output;
  double scale;
  double start, end; /* of the crop, as shares of the input */
} ol_resize_axis;

/* For an axis that has inputs and outputs. Returns false if memory runs out. */
bool ol_resize_table(const ol_resize_params *p, const ol_resize_axis *axis, ol_arena *arena,
                     ol_blend_table *table);

/* For a node whose parameters are ol_resize_params, and whose first input is x, or else dy. */
ol_status ol_bind_resize(ol_bind *c, const ol_resize_axis *axes);
ol_status ol_bind_resize_grad(ol_bind *c, const ol_resize_axis *axes);

#endif
