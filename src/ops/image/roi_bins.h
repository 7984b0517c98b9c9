/* Which pixels each bin of a region reads, and with what weights. The images are channels-last. */
#ifndef OL_OPS_IMAGE_ROI_BINS_H
#define OL_OPS_IMAGE_ROI_BINS_H

#include "graph/op.h"
#include "ops/image/channel_shares.h"

/* The first inputs of the nodes. Without batch indices, each region starts with its own. */
enum { OL_ROI_IMAGES, OL_ROIS, OL_ROI_BATCH_INDICES };

typedef struct {
  int64_t bins[2]; /* down and across */
  int64_t samples; /* along a bin's side; 0 for about one to a pixel */
  float scale;
  bool aligns; /* interpolates, as RoiAlign does, and has batch indices */
  bool takes_max, half_pixel;
} ol_roi_params;

static inline size_t ol_roi_columns(const ol_roi_params *p) {
  return p->aligns ? 4 : 5;
}

typedef struct {
  ol_roi_params params;
  ol_type x;
  size_t regions;
  size_t axis_terms;        /* the most that a bin has along one axis */
  ol_channel_shares shares; /* of the images' gradient */
  size_t rows_offset;       /* where that has its own part of the scratch */
} ol_roi_args;

/* Fills ol_roi_args, and asks for the scratch that ol_walk_bins needs. */
ol_status ol_bind_regions(ol_bind *c);

/* Fails unless each region's image exists. */
ol_status ol_check_regions(const ol_run *r);
size_t ol_image_of_region(const ol_run *r, size_t region);

typedef struct {
  /* `bin` counts those of all regions. It is whole unless it is empty or reaches outside. */
  void (*begin)(void *context, size_t bin, bool whole);

  /* Some of that bin's terms, whose indices count the pixels of its image. */
  void (*add)(void *context, const ol_term *terms, size_t count);
} ol_bin_visitor;

/* Visits one line of a region's bins. `line` counts those of all regions. */
void ol_walk_bins(const ol_run *r, size_t line, size_t thread, const ol_bin_visitor *visitor,
                  void *context);

#endif
