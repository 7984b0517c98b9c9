/* GridSample reads images at given places, and AffineGrid makes such places. A place has its
 * coordinates from the last axis to the first, with -1 and 1 at the image's edges. */
#include <math.h>

#include "ops/image/blend.h"
#include "ops/shape/operands.h"

typedef enum { LINEAR, NEAREST, CUBIC } sample_mode;
typedef enum { ZEROS, BORDER, REFLECTION } padding_mode;

typedef struct {
  sample_mode mode;
  padding_mode padding;
  bool align_corners;
} grid_params;

static const size_t axis_widths[] = {[LINEAR] = 2, [NEAREST] = 1, [CUBIC] = 4};

/* A task weighs a block of places once, and applies that to every channel. */
#define BLOCK_TERMS ((size_t)1024)

typedef struct {
  grid_params params;
  ol_type x;
  orlop_dtype grid_dtype;
  size_t places, block_places, blocks; /* of one image */
  size_t width, thread_scratch;
} sample_args;

static void grid_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"linear", "nearest", "cubic", "bilinear", "bicubic", NULL};
  static const sample_mode meanings[] = {LINEAR, NEAREST, CUBIC, LINEAR, CUBIC};
  static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
  grid_params *p = params;
  p->mode = meanings[ol_attr_choice(reader, "mode", modes)];
  p->padding = (padding_mode)ol_attr_choice(reader, "padding_mode", paddings);
  p->align_corners = ol_attr_bool(reader, "align_corners", false);
}

static void sample_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  orlop_dtype dtype = node->in[0]->type.dtype;
  if (ol_dtype_in(dtype, OL_FLOAT_TYPES)) return;
  ol_value *wide = ol_cast(b, node->in[0], ORLOP_FLOAT64);
  out[0] = ol_cast(b, ol_emit_copy(b, node, OL_IN(wide, node->in[1]), OL_NO_ATTRS), dtype);
}

static ol_status sample_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  const ol_type *grid = c->in[1];
  if (x->rank < 3 || grid->rank != x->rank || ol_dims_differ(grid->dims[0], x->dims[0]) ||
      ol_dims_differ(grid->dims[grid->rank - 1], x->rank - 2)) {
    return OL_BAD_INPUT("the grid %s does not fit the input %s", ol_describe(grid).text,
                        ol_describe(x).text);
  }
  c->out[0] = *x;
  for (int i = 2; i < x->rank; i++) c->out[0].dims[i] = grid->dims[i - 1];
  return NULL;
}

static ol_status sample_bind(ol_bind *c) {
  sample_args *a = c->args;
  *a = (sample_args){*(const grid_params *)c->params, *c->in[0], c->in[1]->dtype, .width = 1};
  if (ol_type_count(&a->x) == 0) return OL_BAD_INPUT("the images have no pixels");
  for (int i = 2; i < a->x.rank; i++) a->width *= axis_widths[a->params.mode];
  a->places = ol_type_span(&c->out[0], 2, a->x.rank);
  a->block_places = ol_ceil_div(BLOCK_TERMS, a->width);
  a->blocks = ol_ceil_div(a->places, a->block_places);
  a->thread_scratch =
      ol_round_up(a->block_places * (a->width * sizeof(ol_term) + sizeof(size_t)), OL_ALIGNMENT);
  c->scratch_size = c->threads * a->thread_scratch;
  return NULL;
}

/* The pixel that stands for one that may lie outside, or -1 for none. */
static int64_t padded_pixel(const grid_params *p, int64_t pixel, int64_t size) {
  if (pixel >= 0 && pixel < size) return pixel;
  if (p->padding == ZEROS) return -1;
  if (p->padding == BORDER || size == 1) return pixel < 0 ? 0 : size - 1;
  int64_t period = 2 * (p->align_corners ? size - 1 : size);
  pixel = (pixel % period + period) % period;
  return pixel < size ? pixel : period - pixel - !p->align_corners;
}

static size_t weigh_axis(const grid_params *p, double coordinate, int64_t size, ol_term *terms) {
  const double farthest = 0x1p50;
  double place = p->align_corners ? (coordinate + 1) / 2 * (double)(size - 1)
                                  : ((coordinate + 1) * (double)size - 1) / 2;
  if (isnan(place)) return 0;
  place = OL_MIN(OL_MAX(place, -farthest), farthest);
  if (p->mode == NEAREST) place = nearbyint(place);
  int64_t first = (int64_t)floor(place) - (p->mode == CUBIC);
  size_t count = 0;
  for (int64_t at = first; at < first + (int64_t)axis_widths[p->mode]; at++) {
    int64_t pixel = padded_pixel(p, at, size);
    double distance = fabs((double)at - place);
    double weight = p->mode == CUBIC ? ol_cubic_weight(distance, -0.75) : 1 - distance;
    if (pixel >= 0) terms[count++] = (ol_term){(size_t)pixel, weight};
  }
  return count;
}

static size_t weigh_place(const sample_args *a, const void *grid, size_t place, ol_term *terms) {
  size_t spatial = (size_t)a->x.rank - 2;
  size_t count = 1;
  terms[0] = (ol_term){0, 1};
  for (size_t i = 0; i < spatial; i++) {
    ol_term next[4];
    int64_t size = a->x.dims[2 + i];
    double coordinate = ol_read_number(a->grid_dtype, grid, (place + 1) * spatial - 1 - i);
    count = ol_extend_terms(terms, count, next, weigh_axis(&a->params, coordinate, size, next),
                            (size_t)size);
  }
  return count;
}

static void sample_block(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const sample_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  size_t image = task / a->blocks;
  size_t first = task % a->blocks * a->block_places;
  size_t n = OL_MIN(a->block_places, a->places - first);
  ol_term *terms = (void *)((char *)r->scratch + thread * a->thread_scratch);
  ol_blend_table table = {terms, (void *)(terms + n * a->width), a->width};
  for (size_t i = 0; i < n; i++) {
    table.counts[i] = weigh_place(a, r->in[1], image * a->places + first + i, terms + i * a->width);
  }
  size_t channels = (size_t)a->x.dims[1];
  size_t plane_size = ol_type_span(&a->x, 2, a->x.rank) * blender->element_size;
  for (size_t plane = image * channels; plane < (image + 1) * channels; plane++) {
    blender->points(&table, 0, n, (const char *)r->in[0] + plane * plane_size,
                    (char *)r->out[0] + (plane * a->places + first) * blender->element_size);
  }
}

static ol_status sample_run(const ol_run *r) {
  const sample_args *a = r->args;
  ol_parallel_tasks(r->pool, (size_t)a->x.dims[0] * a->blocks, sample_block, r);
  return NULL;
}

const ol_op ol_op_grid_sample = {
    .name = "GridSample",
    .since = 16,
    .inputs =
        OL_INPUTS({"X", OL_NUMBER_TYPES | OL_BOOL_TYPE}, {"grid", OL_FLOAT_TYPES, OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(grid_params),
    .parse = grid_parse,
    .expand = sample_expand,
    .infer = sample_infer,
    .args_size = sizeof(sample_args),
    .bind = sample_bind,
    .run = sample_run,
};

typedef struct {
  ol_type grid;
  bool align_corners;
} affine_args;

static ol_status affine_infer(ol_infer *c) {
  const ol_type *theta = c->in[0];
  ol_list_operand size;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), 1, "size", OL_MAX_RANK, &size));
  if (size.count < 0) return NULL;
  int spatial = size.count - 2;
  if (spatial != 2 && spatial != 3) return OL_BAD_INPUT("'size' must have 4 or 5 elements");
  ol_type expected = {
      theta->dtype, 3, {size.known ? size.items[0] : OL_UNKNOWN, spatial, spatial + 1}};
  OL_TRY(ol_check_same_shape(theta, &expected));
  ol_type_set_rank(&c->out[0], size.count);
  c->out[0].dims[0] = theta->dims[0];
  c->out[0].dims[size.count - 1] = spatial;
  for (int i = 0; size.known && i < spatial; i++) {
    if (size.items[2 + i] < 0) return OL_BAD_INPUT("'size' holds a negative number");
    c->out[0].dims[1 + i] = size.items[2 + i];
  }
  return NULL;
}

static ol_status affine_bind(ol_bind *c) {
  *(affine_args *)c->args =
      (affine_args){c->out[0], ((const grid_params *)c->params)->align_corners};
  return NULL;
}

static double coordinate_of(const affine_args *a, size_t pixel, size_t size) {
  if (!a->align_corners) return (double)(2 * pixel + 1) / (double)size - 1;
  return size > 1 ? (double)(2 * pixel) / (double)(size - 1) - 1 : -1;
}

static void affine_places(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const affine_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->grid.dtype);
  size_t spatial = (size_t)a->grid.rank - 2;
  for (size_t place = begin; place < end; place++) {
    double base[4] = {1, 1, 1, 1};
    size_t image = place;
    for (size_t i = 0; i < spatial; i++) {
      size_t size = (size_t)a->grid.dims[spatial - i];
      base[i] = coordinate_of(a, image % size, size);
      image /= size;
    }
    for (size_t i = 0; i < spatial; i++) {
      size_t row = (image * spatial + i) * (spatial + 1);
      double sum = 0;
      for (size_t k = 0; k <= spatial; k++)
        sum += ol_read_number(a->grid.dtype, r->in[0], row + k) * base[k];
      blender->fill(sum, 1, (char *)r->out[0] + (place * spatial + i) * blender->element_size);
    }
  }
}

static ol_status affine_run(const ol_run *r) {
  const affine_args *a = r->args;
  ol_parallel_ranges(r->pool, ol_type_span(&a->grid, 0, a->grid.rank - 1), ol_grain(32),
                     affine_places, r);
  return NULL;
}

const ol_op ol_op_affine_grid = {
    .name = "AffineGrid",
    .since = 20,
    .inputs = OL_INPUTS({"theta", OL_FLOAT_TYPES}, {"size", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(grid_params),
    .parse = grid_parse,
    .infer = affine_infer,
    .args_size = sizeof(affine_args),
    .bind = affine_bind,
    .run = affine_run,
};
