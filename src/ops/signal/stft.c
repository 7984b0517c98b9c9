/* STFT: the transforms of a signal's frames. */
#include "ops/dimensions.h"
#include "ops/index/addressing.h"
#include "ops/signal/transforms.h"

enum { SIGNAL, FRAME_STEP, WINDOW = OL_WINDOW_INPUT, FRAME_LENGTH };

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
  ol_value *signal = ol_unsqueeze(b, in[SIGNAL], 2);
  out[0] = ol_emit_copy(b, node, OL_IN(signal, in[FRAME_STEP], in[WINDOW], in[FRAME_LENGTH]),
                        OL_NO_ATTRS);
}

static ol_status stft_infer(ol_infer *c) {
  const bool onesided = *(const bool *)c->params;
  const ol_type *x = c->in[SIGNAL];
  if (x->rank != 3)
    return OL_BAD_INPUT("the signal is %s, but must have rank 3", ol_describe(x).text);
  OL_TRY(ol_check_signal(x, onesided));
  int64_t length, step;
  OL_TRY(read_frames(OL_OPERANDS(c, 0), &length, &step));
  bool known = ol_known(x->dims[1]) && ol_known(length) && step > 0;
  int64_t frames = known ? (x->dims[1] - length) / step + 1 : OL_UNKNOWN;
  c->out[0] = (ol_type){x->dtype, 4, {x->dims[0], frames, ol_bin_count(length, onesided), 2}};
  return NULL;
}

static ol_status stft_bind(ol_bind *c) {
  const ol_type *y = c->out;
  int64_t length, step;
  OL_TRY(read_frames(OL_OPERANDS(c, 0), &length, &step));
  ol_fourier_args *a = c->args;
  *a = (ol_fourier_args){
      .in = ol_layout_along(c->in[SIGNAL], 1),
      .out = {ol_type_span(y, 1, 4), ol_type_span(y, 2, 4), 2, (size_t)y->dims[2], true},
      .transforms = ol_type_span(y, 0, 2),
      .inner = (size_t)y->dims[1],
      .windowed = c->in[WINDOW] != NULL};
  a->in.inner = (size_t)step * a->in.step;
  a->in.count = (size_t)length;
  return ol_bind_transforms(c, length);
}

static ol_value *as_column(ol_builder *b, ol_value *vector) {
  return ol_unsqueeze(b, vector, 1);
}

/* The place in the signal of each sample of each frame, as a matrix. */
static ol_value *frame_places(ol_builder *b, const ol_grad *g) {
  ol_value *within;
  if (g->in[WINDOW]) {
    within = ol_axis_positions(b, g->in[WINDOW], 0);
  } else if (g->in[FRAME_LENGTH]) {
    ol_value *length = ol_cast(b, g->in[FRAME_LENGTH], ORLOP_INT64);
    ol_value *zero = ol_scalar(b, ORLOP_INT64, 0), *one = ol_scalar(b, ORLOP_INT64, 1);
    within = ol_emit(b, &ol_op_range, OL_IN(zero, length, one), OL_NO_ATTRS);
  } else {
    within = ol_axis_positions(b, g->in[SIGNAL], 1);
  }
  ol_value *step = ol_reshape(b, ol_cast(b, g->in[FRAME_STEP], ORLOP_INT64), NULL, 0);
  ol_value *starts = ol_mul(b, ol_axis_positions(b, g->out[0], 1), step);
  return ol_add(b, as_column(b, starts), within);
}

/* As for a Gather of the frames, a Mul by the window and a DFT. The frames themselves are only
 * made for the window's gradient. */
static void stft_grad(ol_builder *b, ol_grad *g) {
  const bool onesided = *(const bool *)g->params;
  ol_value *signal = g->in[SIGNAL], *places = frame_places(b, g);
  ol_value *frames = ol_emit(b, &ol_op_gather, OL_IN(signal, places), OL_ATTRS(OL_INT("axis", 1)));
  ol_value *d_frames = ol_emit(b, &ol_op_dft_grad, OL_IN(g->d_out[0], frames),
                               OL_ATTRS(OL_INT("onesided", onesided)));
  if (g->in[WINDOW]) {
    ol_value *window = as_column(b, g->in[WINDOW]);
    ol_value *d_window = ol_sum_like(b, ol_mul(b, d_frames, frames), window);
    g->d_in[WINDOW] = ol_reshape_like(b, d_window, g->in[WINDOW]);
    d_frames = ol_mul(b, d_frames, window);
  }
  g->d_in[SIGNAL] = ol_ungather(b, (ol_addressing){OL_BY_SLICE, 1}, signal, places, d_frames);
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
    .args_size = sizeof(ol_fourier_args),
    .bind = stft_bind,
    .run = ol_run_transforms,
    .grad = stft_grad,
};
