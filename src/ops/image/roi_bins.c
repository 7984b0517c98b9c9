#include "ops/image/roi_bins.h"

#include <inttypes.h>
#include <math.h>

#include "ops/common.h"

#define FARTHEST 0x1p40 /* that a region's corner may lie from the image */

/* More samples in a bin than this cost as much as a product, however small the tensors are. */
#define MOST_CHEAP_SAMPLES 256

/* A thread's scratch has the terms down a bin, those across it, and one row of their products. */
#define TERM_LISTS 3

ol_status ol_bind_regions(ol_bind *c) {
  ol_roi_args *a = c->args;
  *a = (ol_roi_args){*(const ol_roi_params *)c->params, *c->in[OL_ROI_IMAGES],
                     (size_t)c->in[OL_ROIS]->dims[0]};
  if (ol_type_count(&a->x) == 0) return OL_BAD_INPUT("the images have no pixels");
  if (!a->params.aligns) return NULL;

  /* Samples that follow the pixels lie at least half a pixel apart, and each has two terms. */
  int64_t side = OL_MAX(a->x.dims[1], a->x.dims[2]);
  a->axis_terms = 2 * (size_t)(a->params.samples ? a->params.samples : 2 * side + 8);
  c->scratch_size = c->threads * TERM_LISTS * a->axis_terms * sizeof(ol_term);

  double bin_samples = (double)(a->params.samples * a->params.samples);
  if (bin_samples > MOST_CHEAP_SAMPLES)
    c->multiplications = (double)ol_type_count(c->out) * bin_samples;
  return NULL;
}

static double batch_index(const ol_run *r, size_t region) {
  const ol_roi_args *a = r->args;
  if (a->params.aligns) return ol_read_number(ORLOP_INT64, r->in[OL_ROI_BATCH_INDICES], region);
  return ol_read_number(a->x.dtype, r->in[OL_ROIS], region * ol_roi_columns(&a->params));
}

ol_status ol_check_regions(const ol_run *r) {
  const ol_roi_args *a = r->args;
  for (size_t region = 0; region < a->regions; region++) {
    double index = batch_index(r, region);
    if (index >= 0 && index < (double)a->x.dims[0]) continue;
    return OL_BAD_INPUT("batch index %g is out of range for %" PRId64 " images", index,
                        a->x.dims[0]);
  }
  return NULL;
}

size_t ol_image_of_region(const ol_run *r, size_t region) {
  return (size_t)batch_index(r, region);
}

typedef enum { FIRST_CORNER, LAST_CORNER } roi_corner;

/* A region ends in x1, y1, x2 and y2, whereas axis 0 runs down. The product is rounded to the
 * regions' type, since it decides which pixels a bin has. */
static double corner(const ol_run *r, size_t region, roi_corner which, size_t axis) {
  const ol_roi_args *a = r->args;
  size_t last_y = (region + 1) * ol_roi_columns(&a->params) - 1;
  size_t index = last_y - axis - (which == FIRST_CORNER ? 2 : 0);
  double scaled = ol_read_number(a->x.dtype, r->in[OL_ROIS], index) * a->params.scale;
  scaled = fmin(fmax(scaled, -FARTHEST), FARTHEST);
  return a->x.dtype == ORLOP_FLOAT32 ? (float)scaled : scaled;
}

/* The samples of one bin along one axis. Those outside the image count as zeros. */
typedef struct {
  ol_term *terms;
  size_t count;
  double samples;
} bin_side;

static bin_side sample_side(const ol_run *r, size_t region, size_t axis, size_t bin,
                            ol_term *terms) {
  const ol_roi_args *a = r->args;
  const ol_roi_params *p = &a->params;
  double size = (double)a->x.dims[1 + axis];
  double start = corner(r, region, FIRST_CORNER, axis);
  double length = corner(r, region, LAST_CORNER, axis) - start;
  length = (p->half_pixel ? length : fmax(length, 1)) / (double)p->bins[axis];
  start += (double)bin * length - (p->half_pixel ? 0.5 : 0);
  bin_side side = {terms, 0, p->samples ? (double)p->samples : fmax(ceilf((float)length), 0)};
  if (side.samples == 0) return side;

  double step = length / side.samples;
  double skipped = step > 0 ? fmin(fmax(floor((-1 - start) / step) - 1, 0), side.samples) : 0;
  for (int64_t i = (int64_t)skipped; i < (int64_t)side.samples && side.count < a->axis_terms; i++) {
    double place = start + ((double)i + 0.5) * step;
    if (place > size && step > 0) break;
    if (place < -1 || place > size) continue;
    place = OL_MIN(OL_MAX(place, 0), size - 1);
    double low = floor(place);
    terms[side.count++] = (ol_term){(size_t)low, 1 - (place - low)};
    terms[side.count++] = (ol_term){(size_t)OL_MIN(low + 1, size - 1), place - low};
  }
  return side;
}

static bool is_whole(const bin_side *side) {
  return side->count && (double)side->count == 2 * side->samples;
}

/* As the standard's reference has it, 'max' is over the weighted corners of the samples. */
static void walk_samples(const ol_run *r, size_t line, ol_term *terms,
                         const ol_bin_visitor *visitor, void *context) {
  const ol_roi_args *a = r->args;
  size_t region = line / (size_t)a->params.bins[0];
  size_t columns = (size_t)a->params.bins[1];
  ol_term *row = terms + 2 * a->axis_terms;
  bin_side down = sample_side(r, region, 0, line % (size_t)a->params.bins[0], terms);
  for (size_t column = 0; column < columns; column++) {
    bin_side across = sample_side(r, region, 1, column, terms + a->axis_terms);
    double share = a->params.takes_max ? 1 : 1 / fmax(down.samples * across.samples, 1);
    visitor->begin(context, line * columns + column, is_whole(&down) && is_whole(&across));
    for (size_t i = 0; i < down.count; i++) {
      row[0] = (ol_term){down.terms[i].index, down.terms[i].weight * share};
      size_t count = ol_extend_terms(row, 1, across.terms, across.count, (size_t)a->x.dims[2]);
      visitor->add(context, row, count);
    }
  }
}

typedef struct {
  size_t begin, end;
} pixel_range;

/* The bounds are worked out in float32, as the models that use this were trained with. */
static pixel_range pixels_of_bin(const ol_run *r, size_t region, size_t axis, size_t bin) {
  const ol_roi_args *a = r->args;
  double size = (double)a->x.dims[1 + axis];
  double start = round(corner(r, region, FIRST_CORNER, axis));
  double length = fmax(round(corner(r, region, LAST_CORNER, axis)) - start + 1, 1);
  float step = (float)length / (float)a->params.bins[axis];
  return (pixel_range){(size_t)fmin(fmax(start + floorf((float)bin * step), 0), size),
                       (size_t)fmin(fmax(start + ceilf((float)(bin + 1) * step), 0), size)};
}

static void walk_pixels(const ol_run *r, size_t line, const ol_bin_visitor *visitor,
                        void *context) {
  const ol_roi_args *a = r->args;
  size_t region = line / (size_t)a->params.bins[0];
  size_t columns = (size_t)a->params.bins[1];
  pixel_range down = pixels_of_bin(r, region, 0, line % (size_t)a->params.bins[0]);
  for (size_t column = 0; column < columns; column++) {
    pixel_range across = pixels_of_bin(r, region, 1, column);
    visitor->begin(context, line * columns + column,
                   down.begin < down.end && across.begin < across.end);
    for (size_t i = down.begin; i < down.end; i++) {
      for (size_t k = across.begin; k < across.end; k++) {
        visitor->add(context, &(ol_term){i * (size_t)a->x.dims[2] + k, 1}, 1);
      }
    }
  }
}

void ol_walk_bins(const ol_run *r, size_t line, size_t thread, const ol_bin_visitor *visitor,
                  void *context) {
  const ol_roi_args *a = r->args;
  if (a->params.aligns) {
    walk_samples(r, line, (ol_term *)r->scratch + thread * TERM_LISTS * a->axis_terms, visitor,
                 context);
  } else {
    walk_pixels(r, line, visitor, context);
  }
}
