/* DFT, and its gradient, which is the transform in the other direction. */
#include "ops/signal/transforms.h"

typedef struct {
  int64_t axis; /* unless an input gives it */
  bool inverse, onesided;
} dft_params;

static void dft_parse(ol_attr_reader *reader, void *params) {
  dft_params *p = params;
  p->axis = reader->opset < 20 ? ol_attr_int(reader, "axis", 1) : -2;
  p->inverse = ol_attr_bool(reader, "inverse", false);
  p->onesided = ol_attr_bool(reader, "onesided", false);
}

enum { SIGNAL, DFT_LENGTH, DFT_AXIS };

/* The value of any axis input must be known. */
static ol_status read_dft(const dft_params *p, ol_operands operands, int *axis, int64_t *length) {
  const ol_type *x = operands.types[SIGNAL];
  const int64_t *given = operands.values[DFT_AXIS];
  OL_TRY(ol_resolve_axis(given ? *given : p->axis, x->rank, axis));
  if (*axis == x->rank - 1)
    return OL_BAD_INPUT("the axis cannot be the last, which holds the parts");
  *length = x->dims[*axis];
  if (p->inverse && p->onesided)
    *length = ol_known(*length) ? 2 * OL_MAX(*length - 1, 0) : OL_UNKNOWN;
  OL_TRY(ol_read_size(operands, DFT_LENGTH, "dft_length", 1, length));
  return *length == 0 ? OL_BAD_INPUT("the signal %s is too short", ol_describe(x).text) : NULL;
}

static ol_status dft_infer(ol_infer *c) {
  const dft_params *p = c->params;
  ol_type *y = c->out;
  OL_TRY(ol_check_signal(c->in[SIGNAL], p->onesided && !p->inverse));
  OL_TRY(ol_check_single("axis", c->in[DFT_AXIS]));
  ol_type_set_rank(y, c->in[SIGNAL]->rank);
  if (!c->in[DFT_AXIS] || c->values[DFT_AXIS]) {
    int axis;
    int64_t length;
    OL_TRY(read_dft(p, OL_OPERANDS(c, 0), &axis, &length));
    *y = *c->in[SIGNAL];
    y->dims[axis] = ol_bin_count(length, p->onesided && !p->inverse);
  }
  y->dims[y->rank - 1] = p->onesided && p->inverse ? 1 : 2;
  return NULL;
}

/* Sets the `args` of a DFT from `operands` to `y`. */
static ol_status plan_dft(ol_bind *c, ol_operands operands, const ol_type *y, int64_t *length) {
  const dft_params *p = c->params;
  const ol_type *x = operands.types[SIGNAL];
  int axis;
  OL_TRY(read_dft(p, operands, &axis, length));
  ol_fourier_args *a = c->args;
  *a = (ol_fourier_args){.in = ol_layout_along(x, axis),
                         .out = ol_layout_along(y, axis),
                         .inner = ol_type_span(x, axis + 1, x->rank - 1),
                         .conjugates = p->inverse,
                         .divides = p->inverse,
                         .mirrors = p->inverse && p->onesided};
  a->transforms = ol_type_span(x, 0, axis) * a->inner;
  a->in.count = OL_MIN(a->in.count, (size_t)ol_bin_count(*length, a->mirrors));
  return NULL;
}

static ol_status dft_bind(ol_bind *c) {
  int64_t length;
  OL_TRY(plan_dft(c, OL_OPERANDS(c, 0), c->out, &length));
  return ol_bind_transforms(c, length);
}

static void dft_grad(ol_builder *b, ol_grad *g) {
  ol_values inputs = OL_IN(g->d_out[0], g->in[SIGNAL], g->in[DFT_LENGTH], g->in[DFT_AXIS]);
  ol_emit_like(b, &ol_op_dft_grad, g->node->opset, g->node, inputs, OL_NO_ATTRS, g->d_in);
}

const ol_op ol_op_dft = {
    .name = "DFT",
    .since = 17,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES},
                        {"dft_length", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES},
                        {"axis", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(dft_params),
    .parse = dft_parse,
    .infer = dft_infer,
    .args_size = sizeof(ol_fourier_args),
    .bind = dft_bind,
    .run = ol_run_transforms,
    .grad = dft_grad,
};

/* The gradient's inputs are dy, and then the forward node's. */
enum { DY, FORWARD };

/* The adjoint of the forward plan. Samples beyond the transform's length had no effect. */
static ol_status dft_grad_bind(ol_bind *c) {
  int64_t length;
  OL_TRY(plan_dft(c, OL_OPERANDS(c, FORWARD), c->in[DY], &length));
  ol_fourier_args *a = c->args;
  const ol_fourier_args forward = *a;
  a->in = forward.out;
  a->out = forward.in;
  a->conjugates = !forward.conjugates;
  a->folds = forward.mirrors;
  a->mirrors = false;
  if (a->out.count * a->out.step < a->out.outer) a->cleared_size = ol_type_size(c->out);
  return ol_bind_transforms(c, length);
}

const ol_op ol_op_dft_grad = {
    .name = "DFTGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_FLOAT_TYPES}, {"input", OL_LIKE(DY), OL_SHAPE_ONLY},
                        {"dft_length", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES},
                        {"axis", OL_BIT(ORLOP_INT64), OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(dft_params),
    .parse = dft_parse,
    .infer = ol_types_like_second,
    .args_size = sizeof(ol_fourier_args),
    .bind = dft_grad_bind,
    .run = ol_run_transforms,
};
