/* RoiAlign and MaxRoiPool cut regions into bins. They expand into the channels-last PoolRegions, so
 * that a bin's channels are one contiguous row. */
#include <math.h>
#include <string.h>

#include "ops/conv/geometry.h"
#include "ops/dimensions.h"
#include "ops/image/roi_bins.h"

enum { X = OL_ROI_IMAGES, ROIS = OL_ROIS, BATCH_INDICES = OL_ROI_BATCH_INDICES, DY, MAX_X, MAX_Y };

#define MOST_SAMPLES 1024 /* that 'sampling_ratio' may ask for */

static void check_bins(ol_attr_reader *reader, const ol_roi_params *p) {
  if (p->bins[0] < 1 || p->bins[1] < 1)
    ol_attr_reject(reader, "the output's sides must be positive");
}

static void align_parse(ol_attr_reader *reader, void *params) {
  static const char *const coordinates[] = {"half_pixel", "output_half_pixel", NULL};
  ol_roi_params *p = params;
  p->aligns = true;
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
  ol_roi_params *p = params;
  ol_int_list shape = ol_attr_ints(reader, "pooled_shape");
  p->scale = ol_attr_float(reader, "spatial_scale", 1);
  p->takes_max = true;
  if (shape.count != 2) {
    ol_attr_reject(reader, "attribute 'pooled_shape' must have 2 values");
    return;
  }
  p->bins[0] = shape.items[0];
  p->bins[1] = shape.items[1];
  check_bins(reader, p);
}

static void regions_parse(ol_attr_reader *reader, void *params) {
  (ol_attr_bool(reader, "aligns", false) ? align_parse : pool_parse)(reader, params);
}

static void roi_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  bool aligns = node->op == &ol_op_roi_align;
  if (!ol_need_rank_in(b, "X", node->in[X], 4, 4)) return;
  ol_value *in[] = {ol_channels_last(b, node->in[X], 4), node->in[ROIS],
                    aligns ? node->in[BATCH_INDICES] : NULL};
  ol_emit_like(b, &ol_op_pool_regions, node->opset, node, (ol_values){in, OL_COUNT(in)},
               OL_ATTRS(OL_INT("aligns", aligns)), out);
  out[0] = ol_channels_first(b, out[0], 4);
}

const ol_op ol_op_roi_align = {
    .name = "RoiAlign",
    .since = 10,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0), OL_NOT_WEIGHT | OL_NO_GRADIENT},
                        {"batch_indices", OL_BIT(ORLOP_INT64)}),
    .expand = roi_expand,
};

const ol_op ol_op_max_roi_pool = {
    .name = "MaxRoiPool",
    .since = 1,
    .inputs =
        OL_INPUTS({"X", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0), OL_NOT_WEIGHT | OL_NO_GRADIENT}),
    .expand = roi_expand,
};

static ol_status regions_infer(ol_infer *c) {
  const ol_roi_params *p = c->params;
  const ol_type *rois = c->in[ROIS];
  int columns = (int)ol_roi_columns(p);
  if (rois->rank != 2 || ol_dims_differ(rois->dims[1], columns)) {
    return OL_BAD_INPUT("'rois' is %s, but must have %d columns", ol_describe(rois).text, columns);
  }
  if (p->aligns) OL_TRY(ol_check_vector("batch_indices", c->in[BATCH_INDICES], rois->dims[0]));
  c->out[0] = (ol_type){rois->dtype, 4, {rois->dims[0], p->bins[0], p->bins[1], c->in[X]->dims[3]}};
  return NULL;
}

typedef struct {
  const ol_roi_args *args;
  const ol_blender *blender;
  size_t channels;
  const char *image;
  char *bins, *bin;
} pooling_job;

static void begin_bin(void *context, size_t bin, bool whole) {
  pooling_job *job = context;
  job->bin = job->bins + bin * job->channels * job->blender->element_size;
  job->blender->fill(job->args->params.takes_max && whole ? -INFINITY : 0, job->channels, job->bin);
}

static void add_to_bin(void *context, const ol_term *terms, size_t count) {
  const pooling_job *job = context;
  if (!job->args->params.takes_max) {
    job->blender->add_rows(terms, count, job->image, job->channels, job->channels, job->bin);
    return;
  }
  for (size_t k = 0; k < count; k++)
    job->blender->max_row(terms[k], job->image, job->channels, job->bin);
}

/* In bytes. */
static size_t image_offset(const ol_roi_args *a, size_t image) {
  return image * ol_type_span(&a->x, 1, 4) * ol_dtype_size(a->x.dtype);
}

static void pool_line(const void *context, size_t line, size_t thread) {
  const ol_run *r = context;
  const ol_roi_args *a = r->args;
  size_t image = ol_image_of_region(r, line / (size_t)a->params.bins[0]);
  pooling_job job = {a, ol_blender_for(a->x.dtype), (size_t)a->x.dims[3],
                     (const char *)r->in[X] + image_offset(a, image), r->out[0]};
  ol_walk_bins(r, line, thread, &(ol_bin_visitor){begin_bin, add_to_bin}, &job);
}

static ol_status regions_run(const ol_run *r) {
  const ol_roi_args *a = r->args;
  OL_TRY(ol_check_regions(r));
  ol_parallel_tasks(r->pool, a->regions * (size_t)a->params.bins[0], pool_line, r);
  return NULL;
}

/* Only a maximum needs the elements of x and y, to find where it came from. */
static void regions_grad(ol_builder *b, ol_grad *g) {
  bool takes_max = ((const ol_roi_params *)g->params)->takes_max;
  ol_values in = OL_IN(g->in[X], g->in[ROIS], g->in[BATCH_INDICES], g->d_out[0],
                       takes_max ? g->in[X] : NULL, takes_max ? g->out[0] : NULL);
  ol_emit_like(b, &ol_op_pool_regions_grad, g->node->opset, g->node, in, OL_NO_ATTRS, &g->d_in[X]);
}

const ol_op ol_op_pool_regions = {
    .name = "PoolRegions",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"rois", OL_LIKE(0), OL_NO_GRADIENT},
                        {"batch_indices", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_roi_params),
    .parse = regions_parse,
    .infer = regions_infer,
    .args_size = sizeof(ol_roi_args),
    .bind = ol_bind_regions,
    .run = regions_run,
    .grad = regions_grad,
};

/* After the terms, the scratch has a row for each thread: the dy that no maximum has claimed. */
static ol_status regions_grad_bind(ol_bind *c) {
  ol_roi_args *a = c->args;
  OL_TRY(ol_bind_regions(c));
  a->shares = ol_share_channels((size_t)a->x.dims[0], (size_t)a->x.dims[3], c->threads);
  a->rows_offset = c->scratch_size;
  c->scratch_size += c->threads * a->shares.width * ol_dtype_size(a->x.dtype);
  return NULL;
}

/* Offsets are in bytes, to the share's first channel. */
typedef struct {
  const ol_run *r;
  const ol_blender *blender;
  ol_channel_share share;
  size_t image, bin;
  void *dy;
} scatter_job;

static void begin_scatter(void *context, size_t bin, bool whole) {
  scatter_job *job = context;
  const ol_roi_args *a = job->r->args;
  size_t element_size = job->blender->element_size;
  job->bin = (bin * a->shares.channels + job->share.first) * element_size;
  memcpy(job->dy, (const char *)job->r->in[DY] + job->bin, job->share.count * element_size);
}

static void scatter_terms(void *context, const ol_term *terms, size_t count) {
  const scatter_job *job = context;
  const ol_run *r = job->r;
  const ol_roi_args *a = r->args;
  char *dx = (char *)r->out[0] + job->image;
  if (!a->params.takes_max) {
    job->blender->scatter_rows(terms, count, job->dy, a->shares.channels, job->share.count, dx);
    return;
  }
  const char *x = (const char *)r->in[MAX_X] + job->image;
  const char *y = (const char *)r->in[MAX_Y] + job->bin;
  for (size_t k = 0; k < count; k++) {
    job->blender->claim_row(terms[k], x, y, job->dy, a->shares.channels, job->share.count, dx);
  }
}

static void scatter_share(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_roi_args *a = r->args;
  scatter_job job = {r, ol_blender_for(a->x.dtype), ol_share_of(&a->shares, task)};
  size_t element_size = job.blender->element_size;
  job.image = image_offset(a, job.share.image) + job.share.first * element_size;
  job.dy = (char *)r->scratch + a->rows_offset + thread * a->shares.width * element_size;
  ol_clear_share(&a->shares, job.share, ol_type_span(&a->x, 1, 3), job.blender, r->out[0]);
  size_t lines = (size_t)a->params.bins[0];
  for (size_t line = 0; line < a->regions * lines; line++) {
    if (ol_image_of_region(r, line / lines) != job.share.image) continue;
    ol_walk_bins(r, line, thread, &(ol_bin_visitor){begin_scatter, scatter_terms}, &job);
  }
}

static ol_status regions_grad_run(const ol_run *r) {
  const ol_roi_args *a = r->args;
  OL_TRY(ol_check_regions(r));
  ol_parallel_tasks(r->pool, a->shares.count, scatter_share, r);
  return NULL;
}

const ol_op ol_op_pool_regions_grad = {
    .name = "PoolRegionsGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"like", OL_FLOAT_TYPES, OL_SHAPE_ONLY}, {"rois", OL_LIKE(0)},
                        {"batch_indices", OL_BIT(ORLOP_INT64), OL_OPTIONAL}, {"dy", OL_LIKE(0)},
                        {"x", OL_LIKE(0), OL_OPTIONAL}, {"y", OL_LIKE(0), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_roi_params),
    .parse = regions_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(ol_roi_args),
    .bind = regions_grad_bind,
    .run = regions_grad_run,
};
