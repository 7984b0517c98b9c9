/* GridSample reads images at given places. */
#include "ops/gradients.h"
#include "ops/image/grid_places.h"
#include "ops/shape/operands.h"

enum { X, GRID, DY };

static void grid_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"linear", "nearest", "cubic", "bilinear", "bicubic", NULL};
  static const ol_sample_mode meanings[] = {OL_SAMPLE_LINEAR, OL_SAMPLE_NEAREST, OL_SAMPLE_CUBIC,
                                            OL_SAMPLE_LINEAR, OL_SAMPLE_CUBIC};
  static const char *const paddings[] = {"zeros", "border", "reflection", NULL};
  ol_grid_params *p = params;
  p->mode = meanings[ol_attr_choice(reader, "mode", modes)];
  p->padding = (ol_outside_mode)ol_attr_choice(reader, "padding_mode", paddings);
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

/* Where a channel of an image starts in x, in bytes. */
static size_t input_offset(const ol_grid_args *a, size_t image, size_t channel) {
  size_t plane = image * (size_t)a->x.dims[1] + channel;
  return plane * ol_type_span(&a->x, 2, a->x.rank) * ol_dtype_size(a->x.dtype);
}

/* Where a channel of a block starts in y, in bytes. */
static size_t output_offset(const ol_grid_args *a, const ol_place_block *block, size_t channel) {
  size_t plane = block->image * (size_t)a->x.dims[1] + channel;
  return (plane * a->places + block->first) * ol_dtype_size(a->x.dtype);
}

static void sample_block(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_grid_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  ol_place_block block = ol_weigh_block(r, task, OL_NO_SLOPE, thread);
  for (size_t channel = 0; channel < (size_t)a->x.dims[1]; channel++) {
    blender->points(&block.table, 0, block.count,
                    (const char *)r->in[X] + input_offset(a, block.image, channel),
                    (char *)r->out[0] + output_offset(a, &block, channel));
  }
}

static ol_status sample_run(const ol_run *r) {
  const ol_grid_args *a = r->args;
  ol_parallel_tasks(r->pool, (size_t)a->x.dims[0] * a->blocks, sample_block, r);
  return NULL;
}

static void sample_grad(ol_builder *b, ol_grad *g) {
  const ol_grid_params *p = g->params;
  const ol_node *node = g->node;
  ol_values in = OL_IN(g->in[X], g->in[GRID], g->d_out[0]);
  ol_emit_like(b, &ol_op_grid_sample_input_grad, node->opset, node, in, OL_NO_ATTRS, &g->d_in[X]);
  if (p->mode == OL_SAMPLE_NEAREST) {
    g->d_in[GRID] = ol_zero_gradient(b, g->in[GRID]);
  } else {
    ol_emit_like(b, &ol_op_grid_sample_grid_grad, node->opset, node, in, OL_NO_ATTRS,
                 &g->d_in[GRID]);
  }
}

const ol_op ol_op_grid_sample = {
    .name = "GridSample",
    .since = 16,
    .inputs =
        OL_INPUTS({"X", OL_NUMBER_TYPES | OL_BOOL_TYPE}, {"grid", OL_FLOAT_TYPES, OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_grid_params),
    .parse = grid_parse,
    .expand = sample_expand,
    .infer = sample_infer,
    .args_size = sizeof(ol_grid_args),
    .bind = ol_bind_grid,
    .run = sample_run,
    .grad = sample_grad,
};

static ol_status input_grad_bind(ol_bind *c) {
  ol_grid_args *a = c->args;
  OL_TRY(ol_bind_grid(c));
  a->shares = ol_share_channels((size_t)a->x.dims[0], (size_t)a->x.dims[1], c->threads);
  return NULL;
}

static void scatter_share(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_grid_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  ol_channel_share share = ol_share_of(&a->shares, task);
  char *dx = r->out[0];
  blender->fill(0, share.count * ol_type_span(&a->x, 2, a->x.rank),
                dx + input_offset(a, share.image, share.first));
  for (size_t i = 0; i < a->blocks; i++) {
    ol_place_block block = ol_weigh_block(r, share.image * a->blocks + i, OL_NO_SLOPE, thread);
    for (size_t channel = share.first; channel < share.first + share.count; channel++) {
      blender->scatter_points(&block.table, block.count,
                              (const char *)r->in[DY] + output_offset(a, &block, channel),
                              dx + input_offset(a, share.image, channel));
    }
  }
}

static ol_status input_grad_run(const ol_run *r) {
  const ol_grid_args *a = r->args;
  ol_parallel_tasks(r->pool, a->shares.count, scatter_share, r);
  return NULL;
}

const ol_op ol_op_grid_sample_input_grad = {
    .name = "GridSampleInputGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES, OL_SHAPE_ONLY}, {"grid", OL_FLOAT_TYPES},
                        {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_grid_params),
    .parse = grid_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(ol_grid_args),
    .bind = input_grad_bind,
    .run = input_grad_run,
};

static ol_status grid_grad_types(ol_infer *c) {
  c->out[0] = *c->in[GRID];
  return NULL;
}

/* A coordinate's gradient is the sum over the channels of dy times the image's slope along it. */
static void differentiate_block(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const ol_grid_args *a = r->args;
  const ol_blender *blender = ol_blender_for(a->x.dtype);
  const ol_blender *writer = ol_blender_for(a->grid_dtype);
  size_t spatial = (size_t)a->x.rank - 2;
  for (size_t coordinate = 0; coordinate < spatial; coordinate++) {
    ol_place_block block = ol_weigh_block(r, task, coordinate, thread);
    for (size_t i = 0; i < block.count; i++) block.sums[i] = 0;
    for (size_t channel = 0; channel < (size_t)a->x.dims[1]; channel++) {
      blender->points(&block.table, 0, block.count,
                      (const char *)r->in[X] + input_offset(a, block.image, channel),
                      block.samples);
      blender->add_products(block.count, block.samples,
                            (const char *)r->in[DY] + output_offset(a, &block, channel),
                            block.sums);
    }
    for (size_t i = 0; i < block.count; i++) {
      size_t at = (block.image * a->places + block.first + i) * spatial + coordinate;
      writer->fill(block.sums[i], 1, (char *)r->out[0] + at * writer->element_size);
    }
  }
}

static ol_status grid_grad_run(const ol_run *r) {
  const ol_grid_args *a = r->args;
  ol_parallel_tasks(r->pool, (size_t)a->x.dims[0] * a->blocks, differentiate_block, r);
  return NULL;
}

const ol_op ol_op_grid_sample_grid_grad = {
    .name = "GridSampleGridGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_FLOAT_TYPES}, {"grid", OL_FLOAT_TYPES}, {"dy", OL_LIKE(0)}),
    .params_size = sizeof(ol_grid_params),
    .parse = grid_parse,
    .types = grid_grad_types,
    .args_size = sizeof(ol_grid_args),
    .bind = ol_bind_grid,
    .run = grid_grad_run,
};
