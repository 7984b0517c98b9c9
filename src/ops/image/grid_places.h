/* Which pixels GridSample reads for each place, and with what weights. A place has its coordinates
 * from the last axis to the first, with -1 and 1 at the image's edges. */
#ifndef OL_OPS_IMAGE_GRID_PLACES_H
#define OL_OPS_IMAGE_GRID_PLACES_H

#include "graph/op.h"
#include "ops/image/channel_shares.h"

typedef enum { OL_SAMPLE_LINEAR, OL_SAMPLE_NEAREST, OL_SAMPLE_CUBIC } ol_sample_mode;
typedef enum { OL_OUTSIDE_ZEROS, OL_OUTSIDE_BORDER, OL_OUTSIDE_REFLECTION } ol_outside_mode;

typedef struct {
  ol_sample_mode mode;
  ol_outside_mode padding;
  bool align_corners;
} ol_grid_params;

typedef struct {
  ol_grid_params params;
  ol_type x;
  orlop_dtype grid_dtype;
  size_t places, block_places, blocks; /* of one image */
  size_t width, thread_scratch;
  ol_channel_shares shares; /* of the images' gradient */
} ol_grid_args;

/* Fills ol_grid_args, for a node whose first inputs are the images and the grid. */
ol_status ol_bind_grid(ol_bind *c);

/* Neighbouring places of one image, weighed in a thread's scratch. */
typedef struct {
  size_t image, first, count;
  ol_blend_table table;
  double *sums;  /* room for one of each place */
  void *samples; /* likewise, in the images' type */
} ol_place_block;

#define OL_NO_SLOPE SIZE_MAX

/* `index` counts the blocks of all images. Unless `slope` is OL_NO_SLOPE, the weights are their
 * derivatives by that coordinate. */
ol_place_block ol_weigh_block(const ol_run *r, size_t index, size_t slope, size_t thread);

#endif
