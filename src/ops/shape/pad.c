/* Pad and its gradient. Negative pads crop the input before anything is added to it. */
#include <inttypes.h>
#include <string.h>

#include "ops/offer.h"
#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

typedef enum { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } pad_mode;

static const char *const mode_names[] = {"constant", "reflect", "edge", "wrap", NULL};

/* The same in Pad and PadGrad. */
enum { PADS_INPUT = 1, AXES_INPUT = 3 };

/* The input's elements from `first` on, `kept` of them, lie in the output from `before` on. */
typedef struct {
  int64_t input_size, output_size;
  int64_t first, kept, before;
} pad_axis;

static void pad_parse(ol_attr_reader *reader, void *params) {
  *(pad_mode *)params = (pad_mode)ol_attr_choice(reader, "mode", mode_names);
}

static pad_axis unpadded(int64_t dim) {
  return (pad_axis){.input_size = dim, .output_size = dim, .kept = dim};
}

static bool pad_in_range(int64_t pad) {
  return pad >= -OL_MAX_ELEMENTS && pad <= OL_MAX_ELEMENTS;
}

static ol_status apply_pads(pad_mode mode, int64_t before, int64_t after, pad_axis *axis) {
  if (before == 0 && after == 0) return NULL;
  if (!pad_in_range(before) || !pad_in_range(after)) {
    return OL_BAD_INPUT("pads of %" PRId64 " and %" PRId64 " are out of range", before, after);
  }
  int64_t dim = axis->input_size;
  axis->output_size = OL_UNKNOWN;
  if (!ol_known(dim)) return NULL;
  if (dim + before + after < 0) {
    return OL_BAD_INPUT("pads of %" PRId64 " and %" PRId64
                        " crop more than a dimension of %" PRId64,
                        before, after, dim);
  }
  axis->output_size = dim + before + after;
  axis->first = OL_MAX(-before, 0);
  axis->kept = OL_MAX(dim - axis->first + OL_MIN(after, 0), 0);
  axis->before = OL_MIN(OL_MAX(before, 0), axis->output_size);
  if (mode == PAD_CONSTANT || axis->kept > 0 || axis->output_size == 0) return NULL;
  return OL_BAD_INPUT("mode '%s' cannot pad an empty axis", mode_names[mode]);
}

static ol_status plan_axes(pad_mode mode, const ol_type *x, ol_operands operands, pad_axis *plan) {
  ol_list_operand pads;
  ol_list_operand axes = ol_first_axes(x->rank);
  OL_TRY(ol_read_list(operands, PADS_INPUT, "pads", 2 * x->rank, &pads));
  if (operands.types[AXES_INPUT])
    OL_TRY(ol_read_list(operands, AXES_INPUT, "axes", x->rank, &axes));
  if (axes.count >= 0 && ol_dims_differ(pads.count, 2 * (int64_t)axes.count)) {
    return OL_BAD_INPUT("'pads' has %d elements, but must have %d", pads.count, 2 * axes.count);
  }
  for (int i = 0; i < x->rank; i++) plan[i] = unpadded(axes.known ? x->dims[i] : OL_UNKNOWN);
  if (!axes.known) return NULL;
  uint64_t padded;
  OL_TRY(ol_resolve_axes(&axes, x->rank, &padded));
  for (int i = 0; i < axes.count; i++) {
    pad_axis *axis = &plan[axes.items[i]];
    if (pads.known) {
      OL_TRY(apply_pads(mode, pads.items[i], pads.items[axes.count + i], axis));
    } else {
      axis->output_size = OL_UNKNOWN;
    }
  }
  return NULL;
}

static ol_status padded_shape(const ol_infer *c, const ol_type *x, ol_type *y) {
  pad_axis plan[OL_MAX_RANK];
  OL_TRY(plan_axes(*(const pad_mode *)c->params, x, OL_OPERANDS(c, 0), plan));
  *y = *x;
  for (int i = 0; i < x->rank; i++) y->dims[i] = plan[i].output_size;
  return NULL;
}

static ol_status pad_types(ol_infer *c) {
  if (c->in[AXES_INPUT]) return NULL;
  ol_list_operand pads;
  OL_TRY(ol_read_list(OL_OPERANDS(c, 0), PADS_INPUT, "pads", 2 * OL_MAX_RANK, &pads));
  if (pads.count >= 0) ol_type_set_rank(&c->out[0], pads.count / 2);
  return NULL;
}

static ol_status pad_infer(ol_infer *c) {
  OL_TRY(ol_check_single("constant_value", c->in[2]));
  return padded_shape(c, c->in[0], &c->out[0]);
}

/* A row runs along the last axis that is padded. Its cells hold the axes after that one. */
typedef struct {
  pad_mode mode;
  orlop_dtype dtype;
  int rank;
  pad_axis axes[OL_MAX_RANK];
  size_t rows, cell_count, cell_size, input_size; /* the last two in bytes */
} pad_args;

static ol_status bind_rows(ol_bind *c, const ol_type *x) {
  pad_args *a = c->args;
  a->mode = *(const pad_mode *)c->params;
  OL_TRY(plan_axes(a->mode, x, OL_OPERANDS(c, 0), a->axes));
  for (int i = 0; i < x->rank; i++) {
    const pad_axis *axis = &a->axes[i];
    if (axis->kept != axis->input_size || axis->kept != axis->output_size) a->rank = i + 1;
  }
  if (a->rank == 0) return ol_bind_alias(c);
  a->dtype = x->dtype;
  a->cell_count = ol_type_span(x, a->rank, x->rank);
  a->cell_size = a->cell_count * ol_dtype_size(x->dtype);
  a->input_size = ol_type_size(x);
  a->rows = 1;
  for (int i = 0; i < a->rank - 1; i++) a->rows *= (size_t)a->axes[i].output_size;
  return NULL;
}

/* From the input to the padded tensor. */
static ol_copy copy_of_kept(const pad_args *a, const ol_type *x, const ol_type *padded) {
  size_t from_strides[OL_MAX_RANK];
  size_t to_strides[OL_MAX_RANK];
  ol_type_strides(x, from_strides);
  ol_type_strides(padded, to_strides);
  ol_copy copy = ol_copy_make(x->dtype);
  for (int i = 0; i < x->rank; i++) {
    const pad_axis *axis = &a->axes[i];
    copy.from_start += (size_t)axis->first * from_strides[i];
    copy.to_start += (size_t)axis->before * to_strides[i];
    ol_copy_add_axis(&copy, (size_t)axis->kept, (ptrdiff_t)from_strides[i],
                     (ptrdiff_t)to_strides[i]);
  }
  return copy;
}

static bool can_be_offered(const ol_bind *c) {
  return c->offer && !c->aliases && ((const pad_args *)c->args)->mode == PAD_CONSTANT;
}

static ol_status pad_bind(ol_bind *c) {
  OL_TRY(bind_rows(c, c->in[0]));
  if (!can_be_offered(c)) return NULL;
  if (c->in[2]) {
    ol_copy spread = ol_copy_make(c->out->dtype);
    ol_copy_add_axis(&spread, ol_type_count(c->out), 0, 1);
    ol_offer_copy(c, &spread, 2, 0);
  } else {
    OL_OFFER(c, OL_DO_ZERO, {OL_WRITES(0)});
  }
  ol_copy kept = copy_of_kept(c->args, c->in[0], c->out);
  ol_offer_copy(c, &kept, 0, 0);
  return NULL;
}

static int64_t floor_mod(int64_t value, int64_t period) {
  return (value % period + period) % period;
}

/* The input's index that the output's `index` shows, or -1 for the constant. */
static int64_t source_index(pad_mode mode, const pad_axis *axis, int64_t index) {
  int64_t at = index - axis->before;
  int64_t last = axis->kept - 1;
  if (at >= 0 && at <= last) return axis->first + at;
  if (mode == PAD_CONSTANT) return -1;
  if (mode == PAD_EDGE || last == 0) return axis->first + (at < 0 ? 0 : last);
  if (mode == PAD_WRAP) return axis->first + floor_mod(at, axis->kept);
  at = floor_mod(at, 2 * last);
  return axis->first + (at <= last ? at : 2 * last - at);
}

/* Where the source of an output row starts in the input, in cells, or -1 for the constant. */
static int64_t source_row(const pad_args *a, size_t row) {
  int64_t start = 0;
  int64_t stride = a->axes[a->rank - 1].input_size;
  for (int i = a->rank - 2; i >= 0; i--) {
    const pad_axis *axis = &a->axes[i];
    int64_t index = source_index(a->mode, axis, (int64_t)row % axis->output_size);
    if (index < 0) return -1;
    start += index * stride;
    stride *= axis->input_size;
    row /= (size_t)axis->output_size;
  }
  return start;
}

/* Cells of an output row that are neighbours in the input too, or are all the constant. */
typedef struct {
  int64_t source, length;
} stretch;

static stretch stretch_at(const pad_args *a, int64_t row_start, int64_t column) {
  const pad_axis *axis = &a->axes[a->rank - 1];
  if (row_start < 0) return (stretch){-1, axis->output_size};
  int64_t index = source_index(a->mode, axis, column);
  if (index >= 0) return (stretch){row_start + index, column == axis->before ? axis->kept : 1};
  return (stretch){-1, (column < axis->before ? axis->before : axis->output_size) - column};
}

static void pad_rows(const void *context, size_t begin, size_t end, size_t thread) {
  static const double zero[2] = {0}; /* as large as any element */
  const ol_run *r = context;
  const pad_args *a = r->args;
  const void *constant = r->in[2] ? r->in[2] : zero;
  size_t element_size = ol_dtype_size(a->dtype);
  int64_t width = a->axes[a->rank - 1].output_size;
  char *to = (char *)r->out[0] + begin * (size_t)width * a->cell_size;
  for (size_t row = begin; row < end; row++) {
    int64_t row_start = source_row(a, row);
    for (int64_t column = 0; column < width;) {
      stretch s = stretch_at(a, row_start, column);
      size_t size = (size_t)s.length * a->cell_size;
      if (s.source < 0) {
        ol_fill(to, constant, element_size, (size_t)s.length * a->cell_count);
      } else {
        memcpy(to, (const char *)r->in[0] + (size_t)s.source * a->cell_size, size);
      }
      to += size;
      column += s.length;
    }
  }
}

static ol_status pad_run(const ol_run *r) {
  const pad_args *a = r->args;
  size_t row_size = (size_t)a->axes[a->rank - 1].output_size * a->cell_size;
  ol_parallel_ranges(r->pool, a->rows, ol_copy_grain(row_size), pad_rows, r);
  return NULL;
}

static void pad_grad(ol_builder *b, ol_grad *g) {
  pad_mode mode = *(const pad_mode *)g->params;
  ol_value *dy = g->d_out[0];
  ol_value *x = g->in[0];
  ol_value *pads = g->in[PADS_INPUT];
  ol_value *axes = g->in[AXES_INPUT];
  g->d_in[0] = ol_emit(b, &ol_op_pad_grad, OL_IN(dy, pads, x, axes),
                       OL_ATTRS(OL_STRING("mode", mode_names[mode])));
  if (mode != PAD_CONSTANT || !g->in[2]) return;
  ol_value *one = ol_scalar(b, x->type.dtype, 1);
  ol_value *border =
      ol_emit(b, &ol_op_pad, OL_IN(ol_zeros_like(b, x), pads, one, axes), OL_NO_ATTRS);
  g->d_in[2] = ol_sum_like(b, ol_mul(b, dy, border), g->in[2]);
}

const ol_op ol_op_pad = {
    .name = "Pad",
    .since = 11,
    .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES}, {"pads", OL_INDEX_TYPES, OL_SHAPES},
                        {"constant_value", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(pad_mode),
    .parse = pad_parse,
    .types = pad_types,
    .infer = pad_infer,
    .args_size = sizeof(pad_args),
    .bind = pad_bind,
    .run = pad_run,
    .grad = pad_grad,
};

static void pad_2_parse(ol_attr_reader *reader, void *params) {
  *(float *)params = ol_attr_float(reader, "value", 0);
}

static void pad_2_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  float value = *(const float *)node->params;
  ol_value *x = node->in[0];
  ol_value *pads = ol_attr_as_input(b, node, "pads");
  ol_value *constant = value == 0 ? NULL : ol_scalar(b, x->type.dtype, value);
  ol_emit_like(b, &ol_op_pad, ol_op_pad.since, node, OL_IN(x, pads, constant), OL_NO_ATTRS, out);
}

const ol_op ol_op_pad_2 = {
    .name = "Pad",
    .since = 2,
    .until = 10,
    .inputs = OL_INPUTS({"data", OL_FLOAT_TYPES | OL_HALF_TYPES}),
    .params_size = sizeof(float),
    .parse = pad_2_parse,
    .expand = pad_2_expand,
};

static ol_status pad_grad_types(ol_infer *c) {
  c->out[0] = *c->in[2];
  return NULL;
}

static ol_status pad_grad_infer(ol_infer *c) {
  ol_type padded;
  OL_TRY(padded_shape(c, c->in[2], &padded));
  return ol_check_same_shape(c->in[0], &padded);
}

static ol_status pad_grad_bind(ol_bind *c) {
  OL_TRY(bind_rows(c, c->in[2]));
  if (!can_be_offered(c)) return NULL;
  ol_copy kept = copy_of_kept(c->args, c->in[2], c->in[0]);
  ol_copy_reverse(&kept);
  OL_OFFER(c, OL_DO_ZERO, {OL_WRITES(0)});
  ol_offer_copy(c, &kept, 0, 0);
  return NULL;
}

static void add_rows_back(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pad_args *a = r->args;
  int64_t width = a->axes[a->rank - 1].output_size;
  const char *from = (const char *)r->in[0] + begin * (size_t)width * a->cell_size;
  for (size_t row = begin; row < end; row++) {
    int64_t row_start = source_row(a, row);
    for (int64_t column = 0; column < width;) {
      stretch s = stretch_at(a, row_start, column);
      if (s.source >= 0) {
        ol_accumulate(a->dtype, (char *)r->out[0] + (size_t)s.source * a->cell_size, from,
                      (size_t)s.length * a->cell_count);
      }
      from += (size_t)s.length * a->cell_size;
      column += s.length;
    }
  }
}

static ol_status pad_grad_run(const ol_run *r) {
  const pad_args *a = r->args;
  ol_zero_bytes(r->out[0], a->input_size, r->pool);
  size_t row_size = (size_t)a->axes[a->rank - 1].output_size * a->cell_size;
  if (row_size == 0 || a->rows == 0) return NULL;
  /* In the other modes, several rows add to the same elements. */
  size_t grain = a->mode == PAD_CONSTANT ? ol_copy_grain(row_size) : a->rows;
  ol_parallel_ranges(r->pool, a->rows, grain, add_rows_back, r);
  return NULL;
}

const ol_op ol_op_pad_grad = {
    .name = "PadGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"pads", OL_INDEX_TYPES, OL_SHAPES},
                        {"x", OL_LIKE(0), OL_SHAPE_ONLY},
                        {"axes", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(pad_mode),
    .parse = pad_parse,
    .types = pad_grad_types,
    .infer = pad_grad_infer,
    .args_size = sizeof(pad_args),
    .bind = pad_grad_bind,
    .run = pad_grad_run,
};
