/* ReduceSum, ReduceMean, ReduceMax, ReduceMin and ReduceProd, and SumLike. */
#include "ops/reduce/reduce.h"

#include "ops/math/elementwise.h"
#include "ops/reduce/passes.h"
#include "ops/shape/operands.h"

typedef struct {
  ol_int_list axes; /* the attribute of older opsets */
  bool keep_dims, empty_means_none;
} reduce_params;

static void reduce_parse(ol_attr_reader *reader, void *params) {
  reduce_params *p = params;
  p->axes = ol_attr_ints(reader, "axes");
  p->keep_dims = ol_attr_bool(reader, "keepdims", true);
  p->empty_means_none = ol_attr_bool(reader, "noop_with_empty_axes", false);
}

static ol_value *emit_reduction(ol_builder *b, const ol_op *op, ol_value *x, ol_value *axes,
                                bool keep_dims, const reduce_params *p) {
  return ol_emit(
      b, op, OL_IN(x, axes),
      OL_ATTRS(OL_INT("keepdims", keep_dims), OL_INT("noop_with_empty_axes", p->empty_means_none)));
}

static void reduce_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const reduce_params *p = node->params;
  if (!p->axes.items) return;
  if (node->in[1]) {
    ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL, "'axes' is both an attribute and an input"));
    return;
  }
  ol_value *axes = ol_int_vector(b, p->axes.items, p->axes.count);
  out[0] = emit_reduction(b, node->op, node->in[0], axes, p->keep_dims, p);
}

/* `axes` is the type of the second input, or NULL, and `items` are its elements. */
static ol_status resolve(const reduce_params *p, int rank, const ol_type *axes,
                         const int64_t *items, ol_reduction *reduction) {
  size_t count = axes ? ol_type_count(axes) : 0;
  *reduction = (ol_reduction){.keep_dims = p->keep_dims};
  if (count == 0 && !p->empty_means_none) reduction->axes = (1u << rank) - 1;
  for (size_t i = 0; i < count; i++) {
    int axis;
    OL_TRY(ol_resolve_axis(items[i], rank, &axis));
    if (reduction->axes >> axis & 1) return OL_BAD_INPUT("axis %d is listed twice", axis);
    reduction->axes |= 1u << axis;
  }
  return NULL;
}

bool ol_known_reduction(const ol_node *node, ol_reduction *reduction) {
  if (node->op->parse != reduce_parse || node->in[0]->type.rank < 0) return false;
  const ol_value *axes = node->in[1];
  const int64_t *items = ol_small_constant(axes);
  if (axes && !items) return false;
  ol_status status =
      resolve(node->params, node->in[0]->type.rank, axes ? &axes->type : NULL, items, reduction);
  bool valid = !status;
  ol_status_free(status);
  return valid;
}

void ol_reduce_shape(const ol_type *input, ol_reduction reduction, ol_type *output) {
  output->rank = 0;
  for (int i = 0; i < input->rank; i++) {
    bool reduced = reduction.axes >> i & 1;
    if (!reduced || reduction.keep_dims)
      output->dims[output->rank++] = reduced ? 1 : input->dims[i];
  }
}

/* A reduction of everything is a scalar, even if the input's rank is unknown. */
static ol_status reduce_types(ol_infer *c) {
  const reduce_params *p = c->params;
  if (!c->in[1] && !p->keep_dims && !p->empty_means_none) c->out[0].rank = 0;
  return NULL;
}

static ol_status reduce_infer(ol_infer *c) {
  const reduce_params *p = c->params;
  const ol_type *x = c->in[0], *axes = c->in[1];
  if (axes && axes->rank > 1) return ol_check_vector("axes", axes, OL_UNKNOWN);
  int64_t count = axes ? ol_dims_product(axes, 0, axes->rank) : 0;
  if (count == 0 || c->values[1]) {
    ol_reduction reduction;
    OL_TRY(resolve(p, x->rank, axes, c->values[1], &reduction));
    ol_reduce_shape(x, reduction, c->out);
  } else if (p->keep_dims) {
    ol_type_set_rank(c->out, x->rank);
  } else if (ol_known(count) && count <= x->rank) {
    ol_type_set_rank(c->out, x->rank - (int)count);
  }
  return NULL;
}

static ol_status bind_reducer(ol_bind *c, ol_reduce_kind reducer) {
  ol_reduction reduction;
  OL_TRY(resolve(c->params, c->in[0]->rank, c->in[1], c->values[1], &reduction));
  return ol_bind_reduction(c, reducer, reduction.axes);
}

/* Gives a value of the output's shape the reduced axes back, so that it broadcasts to the input. */
static ol_value *restore_axes(ol_builder *b, const ol_grad *g, ol_value *value) {
  const reduce_params *p = g->params;
  if (p->keep_dims || !g->in[1] || g->out[0]->type.rank == 0) return value;
  return ol_binary(b, &ol_op_unsqueeze, value, g->in[1]);
}

/* Another reduction over the node's axes, which keeps them. */
static ol_value *reduce_alike(ol_builder *b, const ol_grad *g, const ol_op *op, ol_value *x) {
  return emit_reduction(b, op, x, g->in[1], true, g->params);
}

#define REDUCTION_RECORD(dtypes)                                                                 \
  .since = 1,                                                                                    \
  .inputs = OL_INPUTS({"data", dtypes}, {"axes", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}), \
  .flags = OL_PARTIAL_SHAPES, .params_size = sizeof(reduce_params), .parse = reduce_parse,       \
  .expand = reduce_expand, .types = reduce_types, .infer = reduce_infer,                         \
  .args_size = sizeof(ol_reduce_args), .run = ol_run_reduction

static ol_status sum_bind(ol_bind *c) {
  return bind_reducer(c, OL_REDUCE_SUM);
}

static void sum_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_expand_like(b, restore_axes(b, g, g->d_out[0]), g->in[0]);
}

const ol_op ol_op_reduce_sum = {
    .name = "ReduceSum",
    REDUCTION_RECORD(OL_NUMBER_TYPES),
    .bind = sum_bind,
    .grad = sum_grad,
};

static ol_status mean_bind(ol_bind *c) {
  return bind_reducer(c, OL_REDUCE_MEAN);
}

static void mean_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0];
  ol_value *in_count = ol_unary(b, &ol_op_size, g->in[0]);
  ol_value *terms = ol_div(b, in_count, ol_unary(b, &ol_op_size, g->out[0]));
  ol_value *share = ol_div(b, dy, ol_cast(b, terms, dy->type.dtype));
  g->d_in[0] = ol_expand_like(b, restore_axes(b, g, share), g->in[0]);
}

const ol_op ol_op_reduce_mean = {
    .name = "ReduceMean",
    REDUCTION_RECORD(OL_NUMBER_TYPES),
    .bind = mean_bind,
    .grad = mean_grad,
};

/* Equal extremes share the gradient. */
static void extremum_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0];
  ol_value *is_extreme = ol_binary(b, &ol_op_equal, x, restore_axes(b, g, g->out[0]));
  ol_value *chosen = ol_cast(b, is_extreme, x->type.dtype);
  ol_value *ties = reduce_alike(b, g, &ol_op_reduce_sum, chosen);
  g->d_in[0] = ol_mul(b, chosen, ol_div(b, restore_axes(b, g, g->d_out[0]), ties));
}

static ol_status max_bind(ol_bind *c) {
  return bind_reducer(c, OL_REDUCE_MAX);
}

const ol_op ol_op_reduce_max = {
    .name = "ReduceMax",
    REDUCTION_RECORD(OL_NUMBER_TYPES | OL_BOOL_TYPE),
    .bind = max_bind,
    .grad = extremum_grad,
};

static ol_status min_bind(ol_bind *c) {
  return bind_reducer(c, OL_REDUCE_MIN);
}

const ol_op ol_op_reduce_min = {
    .name = "ReduceMin",
    REDUCTION_RECORD(OL_NUMBER_TYPES | OL_BOOL_TYPE),
    .bind = min_bind,
    .grad = extremum_grad,
};

static ol_status product_bind(ol_bind *c) {
  return bind_reducer(c, OL_REDUCE_PRODUCT);
}

/* An element's slope is the product of the others. Zeros are counted, and not divided by. */
static void product_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0];
  ol_value *zero = ol_number_like(b, x, 0);
  ol_value *zeros = ol_cast(b, ol_binary(b, &ol_op_equal, x, zero), x->type.dtype);
  ol_value *factors = ol_add(b, x, zeros);
  ol_value *others = ol_div(b, reduce_alike(b, g, &ol_op_reduce_prod, factors), factors);
  ol_value *zero_count = reduce_alike(b, g, &ol_op_reduce_sum, zeros);
  ol_value *slope = ol_where(b, ol_binary(b, &ol_op_equal, zero_count, zeros), others, zero);
  g->d_in[0] = ol_mul(b, restore_axes(b, g, g->d_out[0]), slope);
}

const ol_op ol_op_reduce_prod = {
    .name = "ReduceProd",
    REDUCTION_RECORD(OL_NUMBER_TYPES),
    .bind = product_bind,
    .grad = product_grad,
};

static ol_status sum_like_infer(ol_infer *c) {
  const ol_type *x = c->in[0], *like = c->in[1];
  for (int back = 1; back <= like->rank; back++) {
    int64_t wanted = like->dims[like->rank - back];
    if (wanted != 1 && ol_dims_differ(wanted, back <= x->rank ? x->dims[x->rank - back] : 1)) {
      return OL_BAD_INPUT("%s cannot be summed to the shape of %s", ol_describe(x).text,
                          ol_describe(like).text);
    }
  }
  return NULL;
}

static ol_status sum_like_bind(ol_bind *c) {
  const ol_type *x = c->in[0], *like = c->in[1];
  uint32_t axes = 0;
  for (int back = 1; back <= x->rank; back++) {
    if (back > like->rank || like->dims[like->rank - back] == 1) axes |= 1u << (x->rank - back);
  }
  return ol_bind_reduction(c, OL_REDUCE_SUM, axes);
}

static void sum_like_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_expand_like(b, g->d_out[0], g->in[0]);
}

const ol_op ol_op_sum_like = {
    .name = "SumLike",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_NUMBER_TYPES}, {"like", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .types = ol_types_like_second,
    .infer = sum_like_infer,
    .args_size = sizeof(ol_reduce_args),
    .bind = sum_like_bind,
    .run = ol_run_reduction,
    .grad = sum_like_grad,
};
