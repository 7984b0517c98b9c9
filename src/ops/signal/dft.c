/* DFT and STFT. Both transform many strided runs of their input, in float64. */
#include "ops/signal/fft.h"
#include "ops/signal/sizes.h"

/* Where the transforms lie in a tensor. Each is named by an outer and an inner index. */
typedef struct {
  size_t outer, inner, step; /* strides, in elements */
  size_t count;              /* of the numbers that a transform reads or writes */
  bool is_complex;
} layout;

typedef struct {
  ol_fft fft;
  layout in, out;
  size_t transforms, inner;
  bool wide; /* whether elements are float64 */
  bool inverse;
  bool mirrors; /* the input is one half of a symmetric spectrum */
  bool windowed;
} fourier_args;

enum { SIGNAL, FRAME_STEP, WINDOW, FRAME_LENGTH };

static double load(const fourier_args *a, const void *data, size_t index) {
  return a->wide ? ((const double *)data)[index] : ((const float *)data)[index];
}

static void store(const fourier_args *a, void *data, size_t index, double number) {
  if (a->wide) {
    ((double *)data)[index] = number;
  } else {
    ((float *)data)[index] = (float)number;
  }
}

static size_t start_of(const fourier_args *a, const layout *l, size_t transform) {
  return transform / a->inner * l->outer + transform % a->inner * l->inner;
}

/* An inverse transform is a forward one between two conjugations. */
static void read_signal(const ol_run *r, size_t transform, ol_complex *signal) {
  const fourier_args a = *(const fourier_args *)r->args;
  const size_t length = a.fft.length;
  const void *x = r->in[SIGNAL], *window = a.windowed ? r->in[WINDOW] : NULL;
  size_t place = start_of(&a, &a.in, transform);
  for (size_t i = 0; i < a.in.count; i++, place += a.in.step) {
    ol_complex z = {load(&a, x, place), a.in.is_complex ? load(&a, x, place + 1) : 0};
    if (window) z *= load(&a, window, i);
    signal[i] = a.inverse ? ol_conjugate(z) : z;
  }
  for (size_t i = a.in.count; i < length; i++) signal[i] = (ol_complex){0, 0};
  for (size_t i = 1; a.mirrors && 2 * i < length; i++) signal[length - i] = ol_conjugate(signal[i]);
}

static void write_result(const ol_run *r, size_t transform, const ol_complex *result) {
  const fourier_args a = *(const fourier_args *)r->args;
  const ol_complex scale =
      a.inverse ? (ol_complex){1, -1} / (double)a.fft.length : (ol_complex){1, 1};
  size_t place = start_of(&a, &a.out, transform);
  for (size_t i = 0; i < a.out.count; i++, place += a.out.step) {
    ol_complex z = result[i] * scale;
    store(&a, r->out[0], place, z[0]);
    if (a.out.is_complex) store(&a, r->out[0], place + 1, z[1]);
  }
}

static void transform_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const ol_fft *fft = &((const fourier_args *)r->args)->fft;
  ol_complex *signal = (ol_complex *)r->scratch + thread * 2 * fft->room;
  for (size_t i = begin; i < end; i++) {
    read_signal(r, i, signal);
    write_result(r, i, ol_fft_run(fft, signal, signal + fft->room));
  }
}

static ol_status fourier_run(const ol_run *r) {
  const fourier_args *a = r->args;
  ol_pool *pool = a->transforms > 1 ? r->pool : NULL;
  ol_parallel_ranges(pool, a->transforms, ol_grain(16 * a->fft.room), transform_range, r);
  return NULL;
}

/* Completes `args`, whose layouts are set. */
static ol_status bind_transforms(ol_bind *c, int64_t length) {
  fourier_args *a = c->args;
  a->wide = c->out->dtype == ORLOP_FLOAT64;
  OL_TRY(ol_fft_plan((size_t)length, !a->in.is_complex && !a->mirrors, c->arena, &a->fft));
  c->scratch_size = (a->transforms > 1 ? c->threads : 1) * 2 * a->fft.room * sizeof(ol_complex);
  return NULL;
}

static layout layout_along(const ol_type *type, int axis) {
  size_t parts = (size_t)type->dims[type->rank - 1];
  return (layout){.outer = ol_type_span(type, axis, type->rank),
                  .inner = parts,
                  .step = ol_type_span(type, axis + 1, type->rank),
                  .count = (size_t)type->dims[axis],
                  .is_complex = parts == 2};
}

static ol_status check_signal(const ol_type *x, bool must_be_real) {
  int64_t parts = x->rank < 2 ? 0 : x->dims[x->rank - 1];
  if (parts == 0 || parts > 2) {
    return OL_BAD_INPUT("the signal is %s, but needs a last axis of 1 or 2 after its own",
                        ol_describe(x).text);
  }
  return parts == 2 && must_be_real ? OL_BAD_INPUT("'onesided' needs a real signal") : NULL;
}

static int64_t bin_count(int64_t length, bool onesided) {
  if (!onesided) return length;
  return ol_known(length) ? length / 2 + 1 : OL_UNKNOWN;
}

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

enum { DFT_LENGTH = 1, DFT_AXIS };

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
  OL_TRY(check_signal(c->in[SIGNAL], p->onesided && !p->inverse));
  OL_TRY(ol_check_single("axis", c->in[DFT_AXIS]));
  ol_type_set_rank(y, c->in[SIGNAL]->rank);
  if (!c->in[DFT_AXIS] || c->values[DFT_AXIS]) {
    int axis;
    int64_t length;
    OL_TRY(read_dft(p, OL_OPERANDS(c, 0), &axis, &length));
    *y = *c->in[SIGNAL];
    y->dims[axis] = bin_count(length, p->onesided && !p->inverse);
  }
  y->dims[y->rank - 1] = p->onesided && p->inverse ? 1 : 2;
  return NULL;
}

static ol_status dft_bind(ol_bind *c) {
  const dft_params *p = c->params;
  const ol_type *x = c->in[SIGNAL];
  int axis;
  int64_t length;
  OL_TRY(read_dft(p, OL_OPERANDS(c, 0), &axis, &length));
  fourier_args *a = c->args;
  *a = (fourier_args){.in = layout_along(x, axis),
                      .out = layout_along(c->out, axis),
                      .inner = ol_type_span(x, axis + 1, x->rank - 1),
                      .inverse = p->inverse,
                      .mirrors = p->inverse && p->onesided};
  a->transforms = ol_type_span(x, 0, axis) * a->inner;
  a->in.count = OL_MIN(a->in.count, (size_t)bin_count(length, a->mirrors));
  return bind_transforms(c, length);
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
    .args_size = sizeof(fourier_args),
    .bind = dft_bind,
    .run = fourier_run,
};

static void stft_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "onesided", true);
}

static ol_status read_frames(ol_operands operands, int64_t *length, int64_t *step) {
  const ol_type *x = operands.types[SIGNAL], *window = operands.types[WINDOW];
  *length = window && window->rank == 1 ? window->dims[0] : x->dims[1];
  *step = OL_UNKNOWN;
  OL_TRY(ol_read_size(operands, FRAME_STEP, "frame_step", 1, step));
  OL_TRY(ol_read_size(operands, FRAME_LENGTH, "frame_length", 1, length));
  OL_TRY(ol_check_vector("window", window, *length));
  if (*length != 0 && (!ol_known(x->dims[1]) || *length <= x->dims[1])) return NULL;
  return OL_BAD_INPUT("frames of %" PRId64 " samples cannot be cut from %s", *length,
                      ol_describe(x).text);
}

/* PyTorch exports real signals without their last axis. */
static void stft_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_value *const *in = node->in;
  if (in[SIGNAL]->type.rank != 2) return;
  ol_value *signal =
      ol_binary(b, &ol_op_unsqueeze, in[SIGNAL], ol_int_vector(b, (int64_t[]){2}, 1));
  out[0] = ol_emit_copy(b, node, OL_IN(signal, in[FRAME_STEP], in[WINDOW], in[FRAME_LENGTH]),
                        OL_NO_ATTRS);
}

static ol_status stft_infer(ol_infer *c) {
  const bool onesided = *(const bool *)c->params;
  const ol_type *x = c->in[SIGNAL];
  if (x->rank != 3)
    return OL_BAD_INPUT("the signal is %s, but must have rank 3", ol_describe(x).text);
  OL_TRY(check_signal(x, onesided));
  int64_t length, step;
  OL_TRY(read_frames(OL_OPERANDS(c, 0), &length, &step));
  bool known = ol_known(x->dims[1]) && ol_known(length) && step > 0;
  int64_t frames = known ? (x->dims[1] - length) / step + 1 : OL_UNKNOWN;
  c->out[0] = (ol_type){x->dtype, 4, {x->dims[0], frames, bin_count(length, onesided), 2}};
  return NULL;
}

static ol_status stft_bind(ol_bind *c) {
  const ol_type *y = c->out;
  int64_t length, step;
  OL_TRY(read_frames(OL_OPERANDS(c, 0), &length, &step));
  fourier_args *a = c->args;
  *a = (fourier_args){
      .in = layout_along(c->in[SIGNAL], 1),
      .out = {ol_type_span(y, 1, 4), ol_type_span(y, 2, 4), 2, (size_t)y->dims[2], true},
      .transforms = ol_type_span(y, 0, 2),
      .inner = (size_t)y->dims[1],
      .windowed = c->in[WINDOW] != NULL};
  a->in.inner = (size_t)step * a->in.step;
  a->in.count = (size_t)length;
  return bind_transforms(c, length);
}

const ol_op ol_op_stft = {
    .name = "STFT",
    .since = 17,
    .inputs = OL_INPUTS({"signal", OL_FLOAT_TYPES}, {"frame_step", OL_INDEX_TYPES, OL_SHAPES},
                        {"window", OL_LIKE(SIGNAL), OL_OPTIONAL | OL_NOT_WEIGHT},
                        {"frame_length", OL_INDEX_TYPES, OL_OPTIONAL | OL_SHAPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = stft_parse,
    .expand = stft_expand,
    .infer = stft_infer,
    .args_size = sizeof(fourier_args),
    .bind = stft_bind,
    .run = fourier_run,
};
