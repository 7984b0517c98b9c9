/* RoiAlign and MaxRoiPool cut regions into bins. They expand into channels-last nodes, so that a
 * bin's channels are one contiguous row. */
#include <inttypes.h>
#include <math.h>

#include "ops/common.h"
#include "ops/conv/geometry.h"
#include "ops/image/blend.h"

enum { X, ROIS, BATCH_INDICES };

#define MOST_SAMPLES 1024 /* that 'sampling_ratio' may ask for */
#define FARTHEST 0x1p40   /* that a region's corner may lie from the image */

typedef struct {
  int64_t bins[2]; /* down and across */
  int64_t samples; /* along a bin's side; 0 for about one to a pixel */
  float scale;
  bool takes_max, half_pixel;
} roi_params;

typedef struct {
  roi_params params;
  ol_type x;
  size_t regions;
  size_t axis_terms; /* each thread's scratch has this many for each axis, and for a row */
} roi_args;

static void check_bins(ol_attr_reader *reader, const roi_params *p) {
  if (p->bins[0] < 1 || p->bins[1] < 1)
    ol_attr_reject(reader, "the output's sides must be positive");
}

static void align_parse(ol_attr_reader *reader, void *params) {
  static const char *const coordinates[] = {"half_pixel", "output_half_pixel", NULL};
  roi_params *p = params;
  p->bins[0] = ol_attr_int(reader, "output_height", 1);
  p->bins[1] = ol_attr_int(reader, "output_width", 1);
  p->samples = ol_attr_int(reader, "sampling_ratio", 0);
  p->scale = ol_attr_float(reader, "spatial_scale", 1);
  p->takes_max = ol_attr_choice(reader, "mode", (const char *[]){"avg", "max", NULL});
  p->half_pixel = reader->opset >= 16 &&
                  ol_attr_choice(reader, "coordinate_transformation_mode", coordinates) == 0;
  check_bins(reader, p);
  if (p->samples < 0 || p->samples > MOST_SAMPLES) {
    ol_attr_reject(reader, "attribute 'sampling_ratio' must lie from 0 to %d", MOST_SAMPLES);
  }
}

static void pool_parse(ol_attr_reader *reader, void *params) {
  roi_params *p = params;
  ol_int_list shape = ol_attr_ints(reader, "pooled_shape");
  p->scale = ol_attr_float(reader, "spatial_scale", 1);
  if (shape.count != 2) {
    ol_attr_reject(reader, "attribute 'pooled_shape' must have 2 values");
    return;
  }
  p->bins[0] = shape.items[0];
  p->bins[1] = shape.items[1];
  check_bins(reader, p);
}

static void roi_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  bool aligns = node->op == &ol_op_roi_align;
  const ol_type *x = &node->in[X]->type;
  if (x->rank >= 0 && x->rank != 4) {
    ol_builder_fail(b, OL_BAD_INPUT("the input is %s, but must have 4 axes", ol_describe(x).text));
  }
  ol_value *in[] = {ol_channels_last(b, node->in[X], 4), node->in[ROIS],
                    aligns ? node->in[BATCH_INDICES] : NULL};
  ol_emit_like(b, aligns ? &ol_op_align_regions : &ol_op_pool_regions, node->opset, node,
               (ol_values){in, node->input_count}, OL_NO_ATTRS, out);
  out[0] = ol_channels_first(b, out[0], 4);
}

const ol_op ol_op_roi_align = {
    .name = "RoiAlign",
    .since = 10,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0), OL_NOT_WEIGHT},
                        {"batch_indices", OL_BIT(ORLOP_INT64)}),
    .expand = roi_expand,
};

const ol_op ol_op_max_roi_pool = {
    .name = "MaxRoiPool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0), OL_NOT_WEIGHT}),
    .expand = roi_expand,
};

/* Without a vector of batch indices, each region starts with its own. */
static ol_status regions_infer(ol_infer *c) {
  const roi_params *p = c->params;
  const ol_type *rois = c->in[ROIS];
  int columns = c->input_count > BATCH_INDICES ? 4 : 5;
  if (rois->rank != 2 || ol_dims_differ(rois->dims[1], columns)) {
    return OL_BAD_INPUT("'rois' is %s, but must have %d columns", ol_describe(rois).text, columns);
  }
  if (columns == 4) OL_TRY(ol_check_vector("batch_indices", c->in[BATCH_INDICES], rois->dims[0]));
  c->out[0] = (ol_type){rois->dtype, 4, {rois->dims[0], p->bins[0], p->bins[1], c->in[X]->dims[3]}};
  return NULL;
}

static ol_status pool_bind(ol_bind *c) {
  roi_args *a = c->args;
  *a = (roi_args){*(const roi_params *)c->params, *c->in[X], (size_t)c->out[0].dims[0]};
  return ol_type_count(&a->x) ? NULL : OL_BAD_INPUT("the images have no pixels");
}

/* Samples that follow the pixels lie at least half a pixel apart, and each has two terms. */
static ol_status align_bind(ol_bind *c) {
  roi_args *a = c->args;
  OL_TRY(pool_bind(c));
  int64_t side = OL_MAX(a->x.dims[1], a->x.dims[2]);
  a->axis_terms = 2 * (size_t)(a->params.samples ? a->params.samples : 2 * side + 8);
  c->scratch_size = c->threads * 3 * a->axis_terms * sizeof(ol_term);
  return NULL;
}

/* The product is rounded to the regions' type, since it decides which pixels a bin has. */
static double corner(const ol_run *r, size_t index) {
  const roi_args *a = r->args;
  double scaled = ol_read_number(a->x.dtype, r->in[ROIS], index) * a->params.scale;
  scaled = fmin(fmax(scaled, -FARTHEST), FARTHEST);
  return a->x.dtype == ORLOP_FLOAT32 ? (float)scaled : scaled;
}

static const char *image_at(const ol_run *r, size_t image) {
  const roi_args *a = r->args;
  return (const char *)r->in[X] + image * ol_type_span(&a->x, 1, 4) * ol_dtype_size(a->x.dtype);
}

/* The samples of one bin along one axis. Those outside the image count as zeros. */
typedef struct {
  ol_term *terms;
  size_t count;
  double samples;
} bin_side;

static bin_side sample_side(const ol_run *r, size_t region, size_t axis, size_t bin,
                            ol_term *terms) {
  const roi_args *a = r->args;
  const roi_params *p = &a->params;
  double size = (double)a->x.dims[1 + axis];
  double start = corner(r, region * 4 + 1 - axis);
  double length = corner(r, region * 4 + 3 - axis) - start;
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
static void align_bin(const roi_args *a, const bin_side *down, const bin_side *across, ol_term *row,
                      const void *image, void *y) {
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  size_t channels = (size_t)a->x.dims[3];
  bool takes_max = a->params.takes_max;
  double share = takes_max ? 1 : 1 / fmax(down->samples * across->samples, 1);
  blender->fill(takes_max && is_whole(down) && is_whole(across) ? -INFINITY : 0, channels, y);
  for (size_t i = 0; i < down->count; i++) {
    row[0] = (ol_term){down->terms[i].index, down->terms[i].weight * share};
    size_t count = ol_extend_terms(row, 1, across->terms, across->count, (size_t)a->x.dims[2]);
    if (takes_max) {
      for (size_t k = 0; k < count; k++) blender->max_row(row[k], image, channels, y);
    } else {
      blender->add_rows(row, count, image, channels, channels, y);
    }
  }
}

/* A task is one line of a region's bins. */
static void align_line(const void *context, size_t line, size_t thread) {
  const ol_run *r = context;
  const roi_args *a = r->args;
  size_t region = line / (size_t)a->params.bins[0];
  size_t columns = (size_t)a->params.bins[1];
  size_t bin_size = (size_t)a->x.dims[3] * ol_dtype_size(a->x.dtype);
  const char *image = image_at(r, (size_t)((const int64_t *)r->in[BATCH_INDICES])[region]);
  ol_term *terms = (ol_term *)r->scratch + thread * 3 * a->axis_terms;
  bin_side down = sample_side(r, region, 0, line % (size_t)a->params.bins[0], terms);
  for (size_t column = 0; column < columns; column++) {
    bin_side across = sample_side(r, region, 1, column, terms + a->axis_terms);
    align_bin(a, &down, &across, terms + 2 * a->axis_terms, image,
              (char *)r->out[0] + (line * columns + column) * bin_size);
  }
}

static ol_status check_image(const roi_args *a, double index) {
  if (index >= 0 && index < (double)a->x.dims[0]) return NULL;
  return OL_BAD_INPUT("batch index %g is out of range for %" PRId64 " images", index, a->x.dims[0]);
}

static ol_status align_run(const ol_run *r) {
  const roi_args *a = r->args;
  for (size_t i = 0; i < a->regions; i++)
    OL_TRY(check_image(a, ol_read_number(ORLOP_INT64, r->in[BATCH_INDICES], i)));
  ol_parallel_tasks(r->pool, a->regions * (size_t)a->params.bins[0], align_line, r);
  return NULL;
}

const ol_op ol_op_align_regions = {
    .name = "AlignRegions",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0)},
                        {"batch_indices", OL_BIT(ORLOP_INT64)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(roi_params),
    .parse = align_parse,
    .infer = regions_infer,
    .args_size = sizeof(roi_args),
    .bind = align_bind,
    .run = align_run,
};

typedef struct {
  size_t begin, end;
} pixel_range;

/* The bounds are worked out in float32, as the models that use this were trained with. */
static pixel_range pixels_of_bin(const ol_run *r, size_t region, size_t axis, size_t bin) {
  const roi_args *a = r->args;
  double size = (double)a->x.dims[1 + axis];
  double start = round(corner(r, region * 5 + 2 - axis));
  double length = fmax(round(corner(r, region * 5 + 4 - axis)) - start + 1, 1);
  float step = (float)length / (float)a->params.bins[axis];
  return (pixel_range){(size_t)fmin(fmax(start + floorf((float)bin * step), 0), size),
                       (size_t)fmin(fmax(start + ceilf((float)(bin + 1) * step), 0), size)};
}

static void pool_line(const void *context, size_t line, size_t thread) {
  const ol_run *r = context;
  const roi_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  size_t region = line / (size_t)a->params.bins[0];
  size_t columns = (size_t)a->params.bins[1];
  size_t channels = (size_t)a->x.dims[3];
  const char *image = image_at(r, (size_t)ol_read_number(a->x.dtype, r->in[ROIS], region * 5));
  pixel_range down = pixels_of_bin(r, region, 0, line % (size_t)a->params.bins[0]);
  for (size_t column = 0; column < columns; column++) {
    pixel_range across = pixels_of_bin(r, region, 1, column);
    char *y = (char *)r->out[0] + (line * columns + column) * channels * blender->element_size;
    blender->fill(down.begin < down.end && across.begin < across.end ? -INFINITY : 0, channels, y);
    for (size_t i = down.begin; i < down.end; i++) {
      for (size_t k = across.begin; k < across.end; k++) {
        blender->max_row((ol_term){i * (size_t)a->x.dims[2] + k, 1}, image, channels, y);
      }
    }
  }
}

static ol_status pool_run(const ol_run *r) {
  const roi_args *a = r->args;
  for (size_t i = 0; i < a->regions; i++)
    OL_TRY(check_image(a, ol_read_number(a->x.dtype, r->in[ROIS], i * 5)));
  ol_parallel_tasks(r->pool, a->regions * (size_t)a->params.bins[0], pool_line, r);
  return NULL;
}

const ol_op ol_op_pool_regions = {
    .name = "PoolRegions",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(roi_params),
    .parse = pool_parse,
    .infer = regions_infer,
    .args_size = sizeof(roi_args),
    .bind = pool_bind,
    .run = pool_run,
};
