/* AffineGrid makes the places at which GridSample reads an affine map of an image. */
#include "kernels/convert.h"
#include "ops/image/blend.h"
#include "ops/shape/operands.h"

#define MOST_COLUMNS 4 /* of theta */

typedef struct {
  ol_type grid;
  bool align_corners;
} affine_args;

static void affine_parse(ol_attr_reader *reader, void *align_corners) {
  *(bool *)align_corners = ol_attr_bool(reader, "align_corners", false);
}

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
  *(affine_args *)c->args = (affine_args){c->out[0], *(const bool *)c->params};
  return NULL;
}

static double coordinate_of(const affine_args *a, size_t pixel, size_t size) {
  if (!a->align_corners) return (double)(2 * pixel + 1) / (double)size - 1;
  return size > 1 ? (double)(2 * pixel) / (double)(size - 1) - 1 : -1;
}

/* Sets the homogeneous coordinates of a place before the map, and returns its image. */
static size_t locate(const affine_args *a, size_t place, double *base) {
  size_t spatial = (size_t)a->grid.rank - 2;
  for (size_t i = 0; i < spatial; i++) {
    size_t size = (size_t)a->grid.dims[spatial - i];
    base[i] = coordinate_of(a, place % size, size);
    place /= size;
  }
  base[spatial] = 1;
  return place;
}

static void affine_places(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const affine_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->grid.dtype);
  size_t spatial = (size_t)a->grid.rank - 2;
  for (size_t place = begin; place < end; place++) {
    double base[MOST_COLUMNS];
    size_t image = locate(a, place, base);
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

static void affine_grad(ol_builder *b, ol_grad *g) {
  ol_emit_like(b, &ol_op_affine_grid_grad, g->node->opset, g->node, OL_IN(g->d_out[0], g->in[0]),
               OL_NO_ATTRS, &g->d_in[0]);
}

const ol_op ol_op_affine_grid = {
    .name = "AffineGrid",
    .since = 20,
    .inputs = OL_INPUTS({"theta", OL_FLOAT_TYPES}, {"size", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = affine_parse,
    .infer = affine_infer,
    .args_size = sizeof(affine_args),
    .bind = affine_bind,
    .run = affine_run,
    .grad = affine_grad,
};

static ol_status affine_grad_bind(ol_bind *c) {
  *(affine_args *)c->args = (affine_args){*c->in[0], *(const bool *)c->params};
  return NULL;
}

/* d_theta = the sum over an image's places of dy * base' */
static void sum_image(const void *context, size_t image, size_t thread) {
  const ol_run *r = context;
  const affine_args *a = r->args;
  size_t spatial = (size_t)a->grid.rank - 2;
  size_t columns = spatial + 1;
  size_t places = ol_type_span(&a->grid, 1, a->grid.rank - 1);
  double sums[(MOST_COLUMNS - 1) * MOST_COLUMNS] = {0};
  for (size_t place = image * places; place < (image + 1) * places; place++) {
    double base[MOST_COLUMNS];
    locate(a, place, base);
    for (size_t i = 0; i < spatial; i++) {
      double dy = ol_read_number(a->grid.dtype, r->in[0], place * spatial + i);
      for (size_t k = 0; k < columns; k++) sums[i * columns + k] += dy * base[k];
    }
  }
  size_t count = spatial * columns;
  ol_convert(count, ORLOP_FLOAT64, sums, a->grid.dtype,
             (char *)r->out[0] + image * count * ol_dtype_size(a->grid.dtype));
}

static ol_status affine_grad_run(const ol_run *r) {
  const affine_args *a = r->args;
  ol_parallel_tasks(r->pool, (size_t)a->grid.dims[0], sum_image, r);
  return NULL;
}

const ol_op ol_op_affine_grid_grad = {
    .name = "AffineGridGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"theta", OL_LIKE(0), OL_SHAPE_ONLY}),
    .params_size = sizeof(bool),
    .parse = affine_parse,
    .types = ol_types_like_second,
    .args_size = sizeof(affine_args),
    .bind = affine_grad_bind,
    .run = affine_grad_run,
};
