#include "kernels/pooling.h"

#include <math.h>

#include "kernels/simd/simd.h"

typedef enum { MAX, MAX_GRAD, SUM, SUM_GRAD } pooling_kind;

/* Each kind uses only some of these. */
typedef struct {
  const float *x, *y, *dy;
  float *result;
  float scale;
} operands;

/* `in` and `out` are the offsets of up to LANES channels of one pixel. */

ALWAYS_INLINE void max_vector(const ol_span *span, operands o, size_t in, size_t out, size_t left) {
  vfloat largest = vsplat(-INFINITY);
  vint is_nan = {0};
  for (size_t t = 0; t < span->tap_count; t++) {
    vfloat value = vload_upto(o.x + in + span->taps[t].input, left);
    largest = vmax(largest, value);
    is_nan |= visnan(value);
  }
  vstore_upto(o.result + out, (vfloat)((vint)largest | is_nan), left);
}

ALWAYS_INLINE void max_grad_vector(const ol_span *span, operands o, size_t in, size_t out,
                                   size_t left) {
  vfloat largest = vload_upto(o.y + out, left);
  vint unclaimed = (vint)vload_upto(o.dy + out, left);
  for (size_t t = 0; t < span->tap_count; t++) {
    size_t at = in + span->taps[t].input;
    vint wins = vload_upto(o.x + at, left) == largest;
    vstore_upto(o.result + at, vload_upto(o.result + at, left) + (vfloat)(unclaimed & wins), left);
    unclaimed &= ~wins;
  }
}

ALWAYS_INLINE void sum_vector(const ol_span *span, operands o, size_t in, size_t out, size_t left) {
  vfloat sum = vzero();
  for (size_t t = 0; t < span->tap_count; t++)
    sum += vload_upto(o.x + in + span->taps[t].input, left);
  vstore_upto(o.result + out, sum * o.scale, left);
}

ALWAYS_INLINE void sum_grad_vector(const ol_span *span, operands o, size_t in, size_t out,
                                   size_t left) {
  vfloat share = vload_upto(o.dy + out, left) * o.scale;
  for (size_t t = 0; t < span->tap_count; t++) {
    float *total = o.result + in + span->taps[t].input;
    vstore_upto(total, vload_upto(total, left) + share, left);
  }
}

ALWAYS_INLINE void pool_vector(pooling_kind kind, const ol_span *span, operands o, size_t in,
                               size_t out, size_t left) {
  if (kind == MAX) max_vector(span, o, in, out, left);
  if (kind == MAX_GRAD) max_grad_vector(span, o, in, out, left);
  if (kind == SUM) sum_vector(span, o, in, out, left);
  if (kind == SUM_GRAD) sum_grad_vector(span, o, in, out, left);
}

ALWAYS_INLINE void pool_span(pooling_kind kind, ol_span span, operands o) {
  for (size_t p = 0; p < span.pixels; p++) {
    size_t in = p * span.input_step;
    size_t out = span.output + p * span.output_step;
    size_t c = 0;
    for (; c + LANES <= span.channels; c += LANES)
      pool_vector(kind, &span, o, in + c, out + c, LANES);
    if (c < span.channels) pool_vector(kind, &span, o, in + c, out + c, span.channels - c);
  }
}

static void max(const ol_span *span, const float *x, float *y) {
  pool_span(MAX, *span, (operands){.x = x, .result = y});
}

static void add_max_grad(const ol_span *span, const float *x, const float *y, const float *dy,
                         float *dx) {
  pool_span(MAX_GRAD, *span, (operands){x, y, dy, dx});
}

static void scaled_sum(const ol_span *span, float scale, const float *x, float *y) {
  pool_span(SUM, *span, (operands){.x = x, .result = y, .scale = scale});
}

static void add_scaled_sum_grad(const ol_span *span, float scale, const float *dy, float *dx) {
  pool_span(SUM_GRAD, *span, (operands){.dy = dy, .result = dx, .scale = scale});
}

const ol_pooling_kernels ISA_NAME(ol_pooling) = {max, add_max_grad, scaled_sum,
                                                 add_scaled_sum_grad};
