/* Col2Im adds overlapping blocks back into images, and its gradient cuts them out again. */
#include <inttypes.h>
#include <string.h>

#include "ops/conv/geometry.h"
#include "ops/shape/operands.h"

enum { INPUT, IMAGE_SHAPE, BLOCK_SHAPE, DY };

#define SUMMED_TYPES (OL_FLOAT_TYPES | OL_BIT(ORLOP_INT64))

typedef struct {
  int count;
  ol_window_axis axes[OL_MAX_RANK];
} block_grid;

/* y[targets[i]] += x[i], unless the target is negative. */
typedef void add_fn(size_t n, const int64_t *targets, const void *x, void *y);

#define DEFINE_ADD(name, T)                                                    \
  static void name(size_t n, const int64_t *targets, const void *x, void *y) { \
    for (size_t i = 0; i < n; i++) {                                           \
      if (targets[i] >= 0) ((T *)y)[targets[i]] += ((const T *)x)[i];          \
    }                                                                          \
  }

DEFINE_ADD(add_float32, float)
DEFINE_ADD(add_float64, double)
DEFINE_ADD(add_integers, uint64_t)

typedef struct {
  size_t planes, terms, pixels, element_size;
  const int64_t *targets; /* the pixel of each term of a plane */
  add_fn *add;
} col2im_args;

static void col2im_parse(ol_attr_reader *reader, void *params) {
  *(ol_window_params *)params = ol_attr_window(reader);
}

static void col2im_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  orlop_dtype dtype = node->in[INPUT]->type.dtype;
  if (ol_dtype_in(dtype, SUMMED_TYPES)) return;
  ol_value *wide = ol_cast(b, node->in[INPUT], ORLOP_INT64);
  wide =
      ol_emit_copy(b, node, OL_IN(wide, node->in[IMAGE_SHAPE], node->in[BLOCK_SHAPE]), OL_NO_ATTRS);
  out[0] = ol_cast(b, wide, dtype);
}

static ol_status place_blocks(const ol_window_params *p, int index, int count,
                              ol_window_axis *axis) {
  if (axis->input < 0 || axis->input > OL_MAX_ELEMENTS || axis->kernel < 1 ||
      axis->kernel > OL_LARGEST_WINDOW_SIZE) {
    return OL_BAD_INPUT("a side of the image or of the block is out of range");
  }
  axis->stride = p->strides.count ? p->strides.items[index] : 1;
  axis->dilation = p->dilations.count ? p->dilations.items[index] : 1;
  axis->pad = p->pads.count ? p->pads.items[index] : 0;
  axis->end_pad = p->pads.count ? p->pads.items[count + index] : 0;
  int64_t room = axis->input + axis->pad + axis->end_pad - (axis->kernel - 1) * axis->dilation - 1;
  axis->output = room / axis->stride + 1;
  return room < 0 ? OL_BAD_INPUT("the block is larger than the padded image") : NULL;
}

static ol_status resolve(const ol_window_params *p, ol_operands in, block_grid *grid, ol_type *y) {
  const ol_type *x = in.types[INPUT];
  ol_list_operand image;
  ol_list_operand block;
  grid->count = 0;
  OL_TRY(ol_read_list(in, IMAGE_SHAPE, "image_shape", OL_MAX_RANK - 2, &image));
  OL_TRY(ol_read_list(in, BLOCK_SHAPE, "block_shape", OL_MAX_RANK - 2, &block));
  if (x->rank != 3)
    return OL_BAD_INPUT("the input is %s, but must have 3 axes", ol_describe(x).text);
  if (ol_dims_differ(image.count, block.count)) {
    return OL_BAD_INPUT("'image_shape' and 'block_shape' differ in length");
  }
  if (image.count < 0) return NULL;
  ol_type_set_rank(y, 2 + image.count);
  y->dims[0] = x->dims[0];
  if (!image.known || !block.known) return NULL;

  OL_TRY(ol_check_attr_length("strides", p->strides, (size_t)image.count));
  OL_TRY(ol_check_attr_length("dilations", p->dilations, (size_t)image.count));
  OL_TRY(ol_check_attr_length("pads", p->pads, 2 * (size_t)image.count));
  int64_t taps = 1;
  int64_t blocks = 1;
  grid->count = image.count;
  for (int i = 0; i < image.count; i++) {
    ol_window_axis *axis = &grid->axes[i];
    *axis = (ol_window_axis){.input = image.items[i], .kernel = block.items[i]};
    OL_TRY(place_blocks(p, i, image.count, axis));
    if (!OL_CHECKED_MUL(taps, axis->kernel, &taps) ||
        !OL_CHECKED_MUL(blocks, axis->output, &blocks)) {
      return OL_BAD_INPUT("the image is too large");
    }
    y->dims[2 + i] = axis->input;
  }
  if (ol_dims_differ(x->dims[2], blocks) || (ol_known(x->dims[1]) && x->dims[1] % taps)) {
    return OL_BAD_INPUT("the input is %s, but there are %" PRId64 " blocks of %" PRId64 " pixels",
                        ol_describe(x).text, blocks, taps);
  }
  if (ol_known(x->dims[1])) y->dims[1] = x->dims[1] / taps;
  return NULL;
}

static ol_status col2im_infer(ol_infer *c) {
  block_grid grid;
  return resolve(c->params, OL_OPERANDS(c, 0), &grid, &c->out[0]);
}

static int64_t target_of(const block_grid *grid, int64_t tap, int64_t block) {
  int64_t target = 0;
  int64_t stride = 1;
  for (int i = grid->count - 1; i >= 0; i--) {
    const ol_window_axis *axis = &grid->axes[i];
    int64_t at =
        block % axis->output * axis->stride + tap % axis->kernel * axis->dilation - axis->pad;
    if (at < 0 || at >= axis->input) return -1;
    target += at * stride;
    stride *= axis->input;
    block /= axis->output;
    tap /= axis->kernel;
  }
  return target;
}

static ol_status col2im_bind(ol_bind *c) {
  col2im_args *a = c->args;
  block_grid grid;
  ol_type y = *c->in[INPUT];
  OL_TRY(resolve(c->params, OL_OPERANDS(c, 0), &grid, &y));
  a->planes = ol_type_span(&y, 0, 2);
  a->pixels = ol_type_span(&y, 2, y.rank);
  a->terms = ol_type_count(c->in[INPUT]) / a->planes;
  a->element_size = ol_dtype_size(y.dtype);
  a->add = y.dtype == ORLOP_FLOAT32 ? add_float32 : add_float64;
  if (y.dtype == ORLOP_INT64) a->add = add_integers;
  int64_t *targets = OL_NEW(c->arena, int64_t, a->terms);
  if (!targets) return ol_out_of_memory();
  int64_t blocks = c->in[INPUT]->dims[2];
  for (int64_t i = 0; i < (int64_t)a->terms; i++)
    targets[i] = target_of(&grid, i / blocks, i % blocks);
  a->targets = targets;
  return NULL;
}

static void add_planes(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const col2im_args *a = r->args;
  for (size_t plane = begin; plane < end; plane++) {
    char *y = (char *)r->out[0] + plane * a->pixels * a->element_size;
    memset(y, 0, a->pixels * a->element_size);
    a->add(a->terms, a->targets, (const char *)r->in[INPUT] + plane * a->terms * a->element_size,
           y);
  }
}

static ol_status col2im_run(const ol_run *r) {
  const col2im_args *a = r->args;
  ol_parallel_ranges(r->pool, a->planes, ol_grain(a->terms), add_planes, r);
  return NULL;
}

static void col2im_grad(ol_builder *b, ol_grad *g) {
  ol_values in = OL_IN(g->in[INPUT], g->in[IMAGE_SHAPE], g->in[BLOCK_SHAPE], g->d_out[0]);
  ol_emit_like(b, &ol_op_col2im_grad, g->node->opset, g->node, in, OL_NO_ATTRS, &g->d_in[INPUT]);
}

const ol_op ol_op_col2im = {
    .name = "Col2Im",
    .since = 18,
    .inputs = OL_INPUTS({"input", OL_NUMBER_TYPES | OL_BOOL_TYPE},
                        {"image_shape", OL_BIT(ORLOP_INT64), OL_SHAPES},
                        {"block_shape", OL_BIT(ORLOP_INT64), OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_window_params),
    .parse = col2im_parse,
    .expand = col2im_expand,
    .infer = col2im_infer,
    .args_size = sizeof(col2im_args),
    .bind = col2im_bind,
    .run = col2im_run,
    .grad = col2im_grad,
};

static inline void cut_plane(const col2im_args *a, size_t element_size, const char *dy, char *dx) {
  for (size_t i = 0; i < a->terms; i++, dx += element_size) {
    if (a->targets[i] < 0) {
      memset(dx, 0, element_size);
    } else {
      memcpy(dx, dy + (size_t)a->targets[i] * element_size, element_size);
    }
  }
}

static void cut_planes(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const col2im_args *a = r->args;
  for (size_t plane = begin; plane < end; plane++) {
    const char *dy = (const char *)r->in[DY] + plane * a->pixels * a->element_size;
    char *dx = (char *)r->out[0] + plane * a->terms * a->element_size;
    if (a->element_size == sizeof(float)) { /* a constant size makes each copy one move */
      cut_plane(a, sizeof(float), dy, dx);
    } else {
      cut_plane(a, sizeof(double), dy, dx);
    }
  }
}

static ol_status col2im_grad_run(const ol_run *r) {
  const col2im_args *a = r->args;
  ol_parallel_ranges(r->pool, a->planes, ol_grain(a->terms), cut_planes, r);
  return NULL;
}

const ol_op ol_op_col2im_grad = {
    .name = "Col2ImGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES, OL_SHAPE_ONLY},
                        {"image_shape", OL_BIT(ORLOP_INT64), OL_SHAPES},
                        {"block_shape", OL_BIT(ORLOP_INT64), OL_SHAPES}, {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_window_params),
    .parse = col2im_parse,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(col2im_args),
    .bind = col2im_bind,
    .run = col2im_grad_run,
};
