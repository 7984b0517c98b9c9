#include "ops/conv/pool.h"

#include <string.h>

#include "kernels/pooling.h"
#include "ops/offer.h"
#include "ops/shape/operands.h"

static void parse_window(ol_attr_reader *reader, ol_pooling_params *p) {
  p->window = ol_attr_window(reader);
  p->column_major = ol_attr_bool(reader, "storage_order", false);
}

void ol_max_pool_parse(ol_attr_reader *reader, void *params) {
  parse_window(reader, params);
}

void ol_average_pool_parse(ol_attr_reader *reader, void *params) {
  ol_pooling_params *p = params;
  parse_window(reader, p);
  bool with_padding = ol_attr_bool(reader, "count_include_pad", false);
  p->kind = with_padding ? OL_POOL_AVERAGE_WITH_PADDING : OL_POOL_AVERAGE;
}

int ol_pooled_rank(ol_builder *b, const ol_window_params *window, const ol_value *x) {
  int rank = (int)OL_MIN(window->kernel_shape.count, OL_MAX_RANK) + 2;
  if (rank == 2)
    ol_builder_fail(
        b, ol_because(OL_BREAKS_SCHEMA,
                      ol_error(ORLOP_INVALID_MODEL, "attribute 'kernel_shape' is missing")));
  if (x->type.rank >= 0 && x->type.rank != rank) {
    ol_builder_fail(b, OL_BAD_INPUT("attribute 'kernel_shape' has %d values, but the input is %s",
                                    rank - 2, ol_describe(&x->type).text));
  }
  ol_builder_fail(b, ol_check_image_rank(rank));
  return rank;
}

ol_value *ol_emit_pool(ol_builder *b, ol_value *x, ol_attrs attrs) {
  orlop_dtype dtype = x->type.dtype;
  if (dtype == ORLOP_FLOAT64) return ol_emit(b, &ol_op_plain_pool, OL_IN(x), attrs);
  return ol_cast(b, ol_emit(b, &ol_op_pool, OL_IN(ol_cast(b, x, ORLOP_FLOAT32)), attrs), dtype);
}

ol_value *ol_emit_pool_grad(ol_builder *b, ol_value *dy, ol_value *x, ol_value *y, ol_attrs attrs) {
  if (x->type.dtype == ORLOP_FLOAT64)
    return ol_emit(b, &ol_op_plain_pool_grad, OL_IN(x, dy), attrs);
  if (y) return ol_emit(b, &ol_op_pool_grad, OL_IN(dy, x, y), attrs);
  return ol_emit(b, &ol_op_sum_pool_grad, OL_IN(dy, x), attrs);
}

ol_attrs ol_pool_attrs(ol_builder *b, const ol_node *node) {
  const ol_pooling_params *p = node->params;
  return ol_window_attrs(b, node,
                         OL_ATTRS(OL_INT("kind", p->kind), OL_INT("ceil_mode", p->window.ceil_mode),
                                  OL_INT("storage_order", p->column_major)));
}

static void pooling_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_pooling_params *p = node->params;
  int rank = ol_pooled_rank(b, &p->window, node->in[0]);
  if (b->status) return;
  ol_attrs attrs = ol_pool_attrs(b, node);
  ol_value *x = ol_channels_last(b, node->in[0], rank);
  out[0] = ol_channels_first(b, ol_emit_pool(b, x, attrs), rank);
  if (node->output_count < 2 || !node->out[1]) return;

  /* The indices have a node of their own, which goes if nothing reads them. */
  ol_value *results[2];
  ol_emit_outputs(b, &ol_op_plain_pool, OL_IN(ol_cast(b, x, ORLOP_FLOAT64)), attrs, results, 2);
  out[1] = ol_channels_first(b, results[1], rank);
}

const ol_op ol_op_max_pool = {
    .name = "MaxPool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES | OL_BIT(ORLOP_INT8) | OL_BIT(ORLOP_UINT8)}),
    .extra_outputs = 1,
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_max_pool_parse,
    .expand = pooling_expand,
};

const ol_op ol_op_average_pool = {
    .name = "AveragePool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_average_pool_parse,
    .expand = pooling_expand,
};

ol_value *ol_reduce_image(ol_builder *b, const ol_op *reduction, ol_value *x) {
  if (!ol_need_rank(b, x)) return &b->placeholder;
  return x->type.rank <= 2 ? x : ol_reduce_from(b, reduction, x, 2);
}

static void global_average_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_reduce_image(b, &ol_op_reduce_mean, node->in[0]);
}

static void global_max_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_reduce_image(b, &ol_op_reduce_max, node->in[0]);
}

const ol_op ol_op_global_average_pool = {
    .name = "GlobalAveragePool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .expand = global_average_expand,
};

const ol_op ol_op_global_max_pool = {
    .name = "GlobalMaxPool",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES}),
    .expand = global_max_expand,
};

void ol_pool_parse(ol_attr_reader *reader, void *params) {
  ol_pooling_params *p = params;
  parse_window(reader, p);
  p->kind = (ol_pool_kind)ol_attr_int(reader, "kind", OL_POOL_MAX);
}

static ol_status pool_infer(ol_infer *c) {
  const ol_pooling_params *p = c->params;
  ol_window window;
  return ol_resolve_window(&p->window, c->in[0], p->window.kernel_shape.items, &window, &c->out[0]);
}

typedef struct {
  ol_window window;
  ol_pool_kind kind;
  size_t walk_scratch;
  size_t image_size; /* of the input, in elements */
  const ol_pooling_kernels *kernels;
} pool_args;

static ol_status bind_window(ol_bind *c, const ol_type *x, const ol_type *y) {
  const ol_pooling_params *p = c->params;
  pool_args *a = c->args;
  ol_type output;
  OL_TRY(ol_resolve_window(&p->window, x, p->window.kernel_shape.items, &a->window, &output));
  OL_TRY(ol_check_same_shape(y, &output));
  a->kind = p->kind;
  a->walk_scratch = ol_window_walk_scratch(&a->window);
  a->image_size = ol_type_span(x, 1, x->rank);
  a->kernels = c->kernels->pooling;
  c->scratch_size = c->threads * a->walk_scratch;
  return NULL;
}

static ol_status pool_bind(ol_bind *c) {
  const pool_args *a = c->args;
  OL_TRY(bind_window(c, c->in[0], &c->out[0]));
  OL_OFFER(c, OL_DO_POOL, {OL_WRITES(0), OL_READS(0)}, .window = {a->window, .pool = a->kind});
  return NULL;
}

static float share_of_each_tap(const pool_args *a, const ol_span *span) {
  size_t count = ol_pool_divisor(a->kind, span);
  return count ? 1.0f / (float)count : 0;
}

static void pool_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  const pool_args *a = r->args;
  if (a->kind == OL_POOL_MAX) {
    a->kernels->max(span, r->in[0], r->out[0]);
  } else {
    a->kernels->scaled_sum(span, share_of_each_tap(a, span), r->in[0], r->out[0]);
  }
}

static void pool_lines(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pool_args *a = r->args;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  ol_window_walk(&a->window, begin, end, taps, pool_span, r);
}

static ol_status pool_run(const ol_run *r) {
  const pool_args *a = r->args;
  size_t line_elements = (size_t)a->window.axes[OL_WINDOW_AXES - 1].output * a->window.channels;
  ol_parallel_ranges(r->pool, ol_window_lines(&a->window), ol_grain(line_elements * 2), pool_lines,
                     r);
  return NULL;
}

static void pool_grad(ol_builder *b, ol_grad *g) {
  bool is_max = ((const ol_pooling_params *)g->params)->kind == OL_POOL_MAX;
  g->d_in[0] =
      ol_emit_pool_grad(b, g->d_out[0], g->in[0], is_max ? g->out[0] : NULL, g->node->attrs);
}

const ol_op ol_op_pool = {
    .name = "Pool",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_pool_parse,
    .infer = pool_infer,
    .args_size = sizeof(pool_args),
    .bind = pool_bind,
    .run = pool_run,
    .grad = pool_grad,
};

static ol_status pool_grad_infer(ol_infer *c) {
  c->out[0] = *c->in[1];
  return ol_check_same_shape(c->in[0], c->in[2]);
}

static ol_status pool_grad_bind(ol_bind *c) {
  const pool_args *a = c->args;
  OL_TRY(bind_window(c, c->in[1], c->in[0]));
  OL_OFFER(c, OL_DO_POOL_GRAD, {OL_WRITES(0), OL_READS(0), OL_READS(1), OL_READS(2)},
           .window = {a->window, .pool = a->kind});
  return NULL;
}

static void pool_grad_span(const void *context, const ol_span *span) {
  const ol_run *r = context;
  const pool_args *a = r->args;
  if (a->kind == OL_POOL_MAX) {
    a->kernels->add_max_grad(span, r->in[1], r->in[2], r->in[0], r->out[0]);
  } else {
    a->kernels->add_scaled_sum_grad(span, share_of_each_tap(a, span), r->in[0], r->out[0]);
  }
}

/* Windows may overlap, so an image is the smallest task. */
static void pool_grad_images(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pool_args *a = r->args;
  size_t image_lines = ol_window_lines(&a->window) / a->window.images;
  void *taps = (char *)r->scratch + thread * a->walk_scratch;
  memset((float *)r->out[0] + begin * a->image_size, 0,
         (end - begin) * a->image_size * sizeof(float));
  ol_window_walk(&a->window, begin * image_lines, end * image_lines, taps, pool_grad_span, r);
}

static ol_status pool_grad_run(const ol_run *r) {
  const pool_args *a = r->args;
  ol_parallel_ranges(r->pool, a->window.images, ol_grain(a->image_size), pool_grad_images, r);
  return NULL;
}

const ol_op ol_op_pool_grad = {
    .name = "PoolGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"x", OL_LIKE(0)}, {"y", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_pool_parse,
    .infer = pool_grad_infer,
    .args_size = sizeof(pool_args),
    .bind = pool_grad_bind,
    .run = pool_grad_run,
};

const ol_op ol_op_sum_pool_grad = {
    .name = "SumPoolGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"x", OL_LIKE(0), OL_SHAPE_ONLY}),
    .params_size = sizeof(ol_pooling_params),
    .parse = ol_pool_parse,
    .types = ol_types_like_second,
    .args_size = sizeof(pool_args),
    .bind = pool_grad_bind,
    .run = pool_grad_run,
};
