/* Operators that give the same bytes another shape. */
#include <inttypes.h>

#include "ops/shape/operands.h"

static void restore_shape(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_reshape_like(b, g->d_out[0], g->in[0]);
}

static ol_status check_same_count(const ol_type *from, const ol_type *to) {
  if (!ol_type_concrete(from) || !ol_type_concrete(to)) return NULL;
  if (ol_type_count(from) == ol_type_count(to)) return NULL;
  return OL_BAD_INPUT("cannot reshape %s to %s", ol_describe(from).text, ol_describe(to).text);
}

static void identity_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = node->in[0];
}

const ol_op ol_op_identity = {
    .name = "Identity",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_ANY_TYPE}),
    .expand = identity_expand,
};

static void reshape_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "allowzero", false);
}

/* What Reshape's `shape` asks for, apart from the dimensions that it states. */
typedef struct {
  bool known;
  uint64_t copied; /* a bit for each axis that keeps the input's dimension */
  int open_axis;   /* the one that takes what is left, or -1 */
} reshape_request;

/* Sets the output's rank and its stated dimensions. */
static ol_status read_request(ol_infer *c, reshape_request *request) {
  bool allows_zero = *(const bool *)c->params;
  ol_list_operand shape;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), 1, "shape", OL_MAX_RANK, &shape));
  ol_type_set_rank(&c->out[0], shape.count);
  *request = (reshape_request){.known = shape.known, .open_axis = -1};
  for (int i = 0; shape.known && i < shape.count; i++) {
    int64_t dim = shape.items[i];
    if (dim < -1) return OL_BAD_INPUT("'shape' holds %" PRId64 ", which is no dimension", dim);
    if (dim == -1) {
      if (request->open_axis >= 0) return OL_BAD_INPUT("'shape' holds -1 more than once");
      request->open_axis = i;
    } else if (dim == 0 && !allows_zero) {
      request->copied |= OL_BIT(i);
    } else {
      c->out[0].dims[i] = dim;
    }
  }
  return NULL;
}

static ol_status reshape_types(ol_infer *c) {
  reshape_request request;
  return read_request(c, &request);
}

/* Copied dimensions cancel, so the open one is often known even though they are not. */
static ol_status solve_open_axis(const ol_type *x, const reshape_request *request, ol_type *y) {
  int64_t stated = 1;
  for (int i = 0; i < y->rank; i++) {
    if (i != request->open_axis && !(request->copied & OL_BIT(i))) stated *= y->dims[i];
  }
  int64_t available = 1;
  ol_type unknown = {.rank = 0};
  for (int i = 0; i < x->rank; i++) {
    if (request->copied & OL_BIT(i)) continue;
    if (ol_known(x->dims[i])) {
      available *= x->dims[i];
    } else {
      unknown.dims[unknown.rank++] = x->dims[i];
    }
  }
  if (stated == 0) return OL_BAD_INPUT("with 'allowzero', 'shape' cannot hold both 0 and -1");
  if (unknown.rank == 0) {
    if (available % stated != 0) {
      return OL_BAD_INPUT("cannot reshape %s to %s", ol_describe(x).text, ol_describe(y).text);
    }
    y->dims[request->open_axis] = available / stated;
  } else if (available == stated) {
    y->dims[request->open_axis] = ol_dims_product(&unknown, 0, unknown.rank);
  }
  return NULL;
}

static ol_status reshape_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  ol_type *y = &c->out[0];
  reshape_request request;
  OL_TRY(read_request(c, &request));
  if (!request.known) return NULL;
  for (int i = 0; i < y->rank; i++) {
    if (!(request.copied & OL_BIT(i))) continue;
    if (i >= x->rank) {
      return OL_BAD_INPUT("'shape' copies dimension %d, but the input is %s", i,
                          ol_describe(x).text);
    }
    y->dims[i] = x->dims[i];
  }
  OL_TRY(ol_type_check_size(y));
  return request.open_axis < 0 ? check_same_count(x, y) : solve_open_axis(x, &request, y);
}

const ol_op ol_op_reshape = {
    .name = "Reshape",
    .since = 5,
    .inputs = OL_INPUTS({"data", OL_TENSOR_TYPES}, {"shape", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = reshape_parse,
    .types = reshape_types,
    .infer = reshape_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static ol_status reshape_like_infer(ol_infer *c) {
  return check_same_count(c->in[0], &c->out[0]);
}

const ol_op ol_op_reshape_like = {
    .name = "ReshapeLike",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_TENSOR_TYPES}, {"like", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .types = ol_types_like_second,
    .infer = reshape_like_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static void flatten_parse(ol_attr_reader *reader, void *params) {
  *(int64_t *)params = ol_attr_int(reader, "axis", 1);
}

static ol_status flatten_types(ol_infer *c) {
  ol_type_set_rank(&c->out[0], 2);
  return NULL;
}

static ol_status flatten_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  int64_t given = *(const int64_t *)c->params;
  int axis = x->rank;
  if (given != x->rank) OL_TRY(ol_resolve_axis(given, x->rank, &axis));
  c->out[0].dims[0] = ol_dims_product(x, 0, axis);
  c->out[0].dims[1] = ol_dims_product(x, axis, x->rank);
  return NULL;
}

const ol_op ol_op_flatten = {
    .name = "Flatten",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_TENSOR_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(int64_t),
    .parse = flatten_parse,
    .types = flatten_types,
    .infer = flatten_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static ol_status squeeze_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  ol_type *y = &c->out[0];
  ol_list_operand axes;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), 1, "axes", x->rank, &axes));
  if (!axes.known) {
    if (axes.count > 0) ol_type_set_rank(y, x->rank - axes.count);
    return NULL;
  }
  /* Without axes, every dimension of 1 goes, so an unknown one hides the rank. */
  if (axes.count == 0 && !ol_type_concrete(x)) return NULL;
  uint64_t listed;
  OL_TRY(ol_resolve_axes(&axes, x->rank, &listed));
  y->rank = 0;
  for (int i = 0; i < x->rank; i++) {
    bool goes = axes.count ? (listed & OL_BIT(i)) != 0 : x->dims[i] == 1;
    if (!goes) {
      y->dims[y->rank++] = x->dims[i];
    } else if (ol_dims_differ(x->dims[i], 1)) {
      return OL_BAD_INPUT("cannot squeeze axis %d of %s", i, ol_describe(x).text);
    }
  }
  return NULL;
}

const ol_op ol_op_squeeze = {
    .name = "Squeeze",
    .since = 13,
    .inputs =
        OL_INPUTS({"data", OL_TENSOR_TYPES}, {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = squeeze_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static void squeeze_1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_binary(b, &ol_op_squeeze, node->in[0], ol_attr_as_input(b, node, "axes"));
}

const ol_op ol_op_squeeze_1 = {
    .name = "Squeeze",
    .since = 1,
    .until = 12,
    .inputs = OL_INPUTS({"data", OL_TENSOR_TYPES}),
    .expand = squeeze_1_expand,
};

static ol_status unsqueeze_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  ol_type *y = &c->out[0];
  ol_list_operand axes;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), 1, "axes", OL_MAX_RANK, &axes));
  if (axes.count < 0) return NULL;
  OL_TRY(ol_check_rank(x->rank + axes.count));
  ol_type_set_rank(y, x->rank + axes.count);
  if (!axes.known) return NULL;
  uint64_t added;
  OL_TRY(ol_resolve_axes(&axes, y->rank, &added));
  for (int i = 0, next = 0; i < y->rank; i++) y->dims[i] = added & OL_BIT(i) ? 1 : x->dims[next++];
  return NULL;
}

const ol_op ol_op_unsqueeze = {
    .name = "Unsqueeze",
    .since = 13,
    .inputs = OL_INPUTS({"data", OL_TENSOR_TYPES}, {"axes", OL_INDEX_TYPES, OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = unsqueeze_infer,
    .bind = ol_bind_alias,
    .grad = restore_shape,
};

static void unsqueeze_1_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_binary(b, &ol_op_unsqueeze, node->in[0], ol_attr_as_input(b, node, "axes"));
}

const ol_op ol_op_unsqueeze_1 = {
    .name = "Unsqueeze",
    .since = 1,
    .until = 12,
    .inputs = OL_INPUTS({"data", OL_TENSOR_TYPES}),
    .expand = unsqueeze_1_expand,
};
