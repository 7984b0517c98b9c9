/* Concat and Split, each of which is the other's gradient. */
#include <inttypes.h>

#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

typedef struct {
  int64_t axis;
  int64_t part_count; /* Split's 'num_outputs', or 0 */
  bool must_divide;   /* before opset 18, Split's last part cannot be shorter */
} parts_params;

/* Seen as a matrix whose rows start at the axis, the whole holds its parts side by side. */
typedef struct {
  orlop_dtype dtype;
  size_t rows, width;
  size_t part_count;
  size_t *part_widths;
} parts_args;

/* Binds all but the parts' widths. */
static ol_status bind_whole(ol_bind *c, const ol_type *whole, size_t part_count, int *axis) {
  OL_TRY(ol_resolve_axis(((const parts_params *)c->params)->axis, whole->rank, axis));
  parts_args *a = c->args;
  *a = (parts_args){.dtype = whole->dtype,
                    .rows = ol_type_span(whole, 0, *axis),
                    .width = ol_type_span(whole, *axis, whole->rank),
                    .part_count = part_count,
                    .part_widths = OL_NEW(c->arena, size_t, part_count)};
  c->aliases = part_count == 1;
  return a->part_widths ? NULL : ol_out_of_memory();
}

static ol_copy part_into_whole(const parts_args *a, size_t part, size_t column) {
  ol_copy copy = ol_copy_make(a->dtype);
  copy.to_start = column;
  ol_copy_add_axis(&copy, a->rows, (ptrdiff_t)a->part_widths[part], (ptrdiff_t)a->width);
  ol_copy_add_axis(&copy, a->part_widths[part], 1, 1);
  return copy;
}

/* Sets the shape of `whole` to that of the parts joined along an axis. */
static ol_status join_shapes(const ol_type *const *parts, size_t count, int64_t given_axis,
                             ol_type *whole) {
  int axis;
  OL_TRY(ol_resolve_axis(given_axis, parts[0]->rank, &axis));
  ol_type_set_rank(whole, parts[0]->rank);
  int64_t length = 0;
  for (size_t i = 0; i < count; i++) {
    const ol_type *part = parts[i];
    bool fits = part->rank == whole->rank;
    for (int j = 0; fits && j < whole->rank; j++) {
      fits = j == axis || !ol_dims_differ(whole->dims[j], part->dims[j]);
      whole->dims[j] = ol_dims_merge(whole->dims[j], part->dims[j]);
    }
    if (!fits) {
      return OL_BAD_INPUT("%s and %s cannot be joined along axis %d", ol_describe(parts[0]).text,
                          ol_describe(part).text, axis);
    }
    if (length == 0) {
      length = part->dims[axis];
    } else if (!ol_known(length) || !ol_known(part->dims[axis])) {
      length = OL_UNKNOWN;
    } else if (!OL_CHECKED_ADD(length, part->dims[axis], &length)) {
      return OL_BAD_INPUT("the result is too large");
    }
  }
  whole->dims[axis] = length;
  return NULL;
}

static void concat_parse(ol_attr_reader *reader, void *params) {
  if (reader->opset >= 4) ol_attr_require(reader, "axis");
  ((parts_params *)params)->axis = ol_attr_int(reader, "axis", 1);
}

static ol_status concat_types(ol_infer *c) {
  for (size_t i = 0; i < c->input_count && c->out[0].rank < 0; i++) {
    ol_type_set_rank(&c->out[0], c->in[i]->rank);
  }
  return NULL;
}

static ol_status concat_infer(ol_infer *c) {
  return join_shapes(c->in, c->input_count, ((const parts_params *)c->params)->axis, &c->out[0]);
}

static ol_status concat_bind(ol_bind *c) {
  parts_args *a = c->args;
  int axis;
  OL_TRY(bind_whole(c, &c->out[0], c->input_count, &axis));
  for (size_t i = 0, column = 0; i < a->part_count; column += a->part_widths[i++]) {
    a->part_widths[i] = ol_type_span(c->in[i], axis, c->in[i]->rank);
    if (!c->offer) continue;
    ol_copy copy = part_into_whole(a, i, column);
    ol_offer_copy(c, &copy, i, 0);
  }
  return NULL;
}

static ol_status concat_run(const ol_run *r) {
  const parts_args *a = r->args;
  for (size_t i = 0, column = 0; i < a->part_count; column += a->part_widths[i++]) {
    ol_copy copy = part_into_whole(a, i, column);
    ol_copy_run(&copy, r->in[i], r->out[0], r->pool);
  }
  return NULL;
}

static void concat_grad(ol_builder *b, ol_grad *g) {
  size_t count = g->node->input_count;
  ol_value **inputs = ol_builder_alloc(b, count + 1, sizeof(ol_value *));
  if (!inputs) return;
  inputs[0] = g->d_out[0];
  for (size_t i = 0; i < count; i++) inputs[i + 1] = g->in[i];
  int64_t axis = ((const parts_params *)g->params)->axis;
  ol_emit_outputs(b, &ol_op_split_like, (ol_values){inputs, count + 1},
                  OL_ATTRS(OL_INT("axis", axis)), g->d_in, count);
}

const ol_op ol_op_concat = {
    .name = "Concat",
    .since = 1,
    .inputs = OL_INPUTS({"inputs", OL_PLAIN_TYPES, OL_VARIADIC}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(parts_params),
    .parse = concat_parse,
    .types = concat_types,
    .infer = concat_infer,
    .args_size = sizeof(parts_args),
    .bind = concat_bind,
    .run = concat_run,
    .grad = concat_grad,
};

static void split_parse(ol_attr_reader *reader, void *params) {
  parts_params *p = params;
  p->axis = ol_attr_int(reader, "axis", 0);
  p->part_count = ol_attr_int(reader, "num_outputs", 0);
  p->must_divide = reader->opset < 18;
}

static ol_status split_evenly(ol_infer *c, int axis) {
  const parts_params *p = c->params;
  int64_t length = c->in[0]->dims[axis];
  int64_t count = (int64_t)c->output_count;
  if (!ol_known(length)) return NULL;
  int64_t size = (length + count - 1) / count;
  int64_t last = length - size * (count - 1);
  if (last < 0 || (p->must_divide && last != size)) {
    return OL_BAD_INPUT("axis %d of %s does not split into %" PRId64 " equal parts", axis,
                        ol_describe(c->in[0]).text, count);
  }
  for (int64_t i = 0; i < count; i++) c->out[i].dims[axis] = i == count - 1 ? last : size;
  return NULL;
}

static ol_status split_as_listed(ol_infer *c, int axis) {
  OL_TRY(ol_check_vector("split", c->in[1], (int64_t)c->output_count));
  if (!c->values[1]) return NULL;
  int64_t total = 0;
  for (size_t i = 0; i < c->output_count; i++) {
    int64_t size = ol_read_int(c->in[1]->dtype, c->values[1], i);
    if (size < 0 || !OL_CHECKED_ADD(total, size, &total)) {
      return OL_BAD_INPUT("'split' holds %" PRId64 ", which is out of range", size);
    }
    c->out[i].dims[axis] = size;
  }
  if (!ol_dims_differ(total, c->in[0]->dims[axis])) return NULL;
  return OL_BAD_INPUT("'split' adds up to %" PRId64 ", but must cover axis %d of %s", total, axis,
                      ol_describe(c->in[0]).text);
}

static ol_status split_infer(ol_infer *c) {
  const parts_params *p = c->params;
  if (p->part_count && p->part_count != (int64_t)c->output_count) {
    return OL_BAD_INPUT("'num_outputs' is %" PRId64 ", but there are %zu outputs", p->part_count,
                        c->output_count);
  }
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, c->in[0]->rank, &axis));
  c->out[0] = *c->in[0];
  c->out[0].dims[axis] = OL_UNKNOWN;
  for (size_t i = 1; i < c->output_count; i++) c->out[i] = c->out[0];
  return c->in[1] ? split_as_listed(c, axis) : split_evenly(c, axis);
}

static ol_status split_bind(ol_bind *c) {
  parts_args *a = c->args;
  int axis;
  OL_TRY(bind_whole(c, c->in[0], c->output_count, &axis));
  for (size_t i = 0, column = 0; i < a->part_count; column += a->part_widths[i++]) {
    a->part_widths[i] = ol_type_span(&c->out[i], axis, c->out[i].rank);
    if (!c->offer || !c->node->out[i]) continue;
    ol_copy copy = part_into_whole(a, i, column);
    ol_copy_reverse(&copy);
    ol_offer_copy(c, &copy, 0, i);
  }
  return NULL;
}

static ol_status split_run(const ol_run *r) {
  const parts_args *a = r->args;
  for (size_t i = 0, column = 0; i < a->part_count; column += a->part_widths[i++]) {
    if (!r->out[i]) continue;
    ol_copy copy = part_into_whole(a, i, column);
    ol_copy_reverse(&copy);
    ol_copy_run(&copy, r->in[0], r->out[i], r->pool);
  }
  return NULL;
}

static void split_grad(ol_builder *b, ol_grad *g) {
  const ol_node *node = g->node;
  ol_attrs axis = OL_ATTRS(OL_INT("axis", ((const parts_params *)g->params)->axis));
  ol_value **parts = ol_builder_alloc(b, node->output_count, sizeof(ol_value *));
  if (!parts) return;
  bool complete = true;
  for (size_t i = 0; i < node->output_count; i++) {
    parts[i] = g->out[i];
    complete = complete && parts[i];
  }
  /* Outputs that the node leaves out have no shape, so a full copy of it supplies them. */
  if (!complete) {
    ol_emit_outputs(b, node->op, (ol_values){g->in, node->input_count}, axis, parts,
                    node->output_count);
  }
  for (size_t i = 0; i < node->output_count; i++) {
    parts[i] = g->d_out[i] ? g->d_out[i] : ol_zeros_like(b, parts[i]);
  }
  g->d_in[0] = ol_emit(b, &ol_op_concat, (ol_values){parts, node->output_count}, axis);
}

const ol_op ol_op_split = {
    .name = "Split",
    .since = 13,
    .inputs =
        OL_INPUTS({"input", OL_PLAIN_TYPES}, {"split", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES | OL_VARIADIC_OUTPUTS,
    .params_size = sizeof(parts_params),
    .parse = split_parse,
    .infer = split_infer,
    .args_size = sizeof(parts_args),
    .bind = split_bind,
    .run = split_run,
    .grad = split_grad,
};

static void split_2_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *sizes = ol_attr_as_input(b, node, "split");
  ol_emit_like(b, &ol_op_split, ol_op_split.since, node, OL_IN(node->in[0], sizes), OL_NO_ATTRS,
               out);
}

const ol_op ol_op_split_2 = {
    .name = "Split",
    .since = 2,
    .until = 12,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}),
    .flags = OL_VARIADIC_OUTPUTS,
    .expand = split_2_expand,
};

static ol_status split_like_types(ol_infer *c) {
  for (size_t i = 0; i < c->output_count; i++) {
    c->out[i] = *c->in[i + 1];
    c->out[i].dtype = c->in[0]->dtype;
  }
  return NULL;
}

static ol_status split_like_infer(ol_infer *c) {
  ol_type whole = {.dtype = c->in[0]->dtype};
  OL_TRY(join_shapes(c->in + 1, c->output_count, ((const parts_params *)c->params)->axis, &whole));
  return ol_check_same_shape(c->in[0], &whole);
}

/* Has one output for each of `parts`, with its shape. */
const ol_op ol_op_split_like = {
    .name = "SplitLike",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_PLAIN_TYPES}, {"parts", OL_ANY_TYPE, OL_VARIADIC | OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES | OL_VARIADIC_OUTPUTS,
    .params_size = sizeof(parts_params),
    .parse = concat_parse,
    .types = split_like_types,
    .infer = split_like_infer,
    .args_size = sizeof(parts_args),
    .bind = split_bind,
    .run = split_run,
    .grad = split_grad,
};
