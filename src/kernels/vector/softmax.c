#include "kernels/softmax.h"

#include <math.h>

#include "kernels/simd/exp.h"

/* With a bias, it is of the sums, which go to `y`. */
ALWAYS_INLINE float largest_of(size_t length, const float *x, const float *bias, float *y) {
  const vfloat lowest = vsplat(-INFINITY);
  vfloat largest = lowest;
  size_t i = 0;
  for (; i + LANES <= length; i += LANES) {
    vfloat value = bias ? vload(x + i) + vload(bias + i) : vload(x + i);
    if (bias) vstore(y + i, value);
    largest = vmax(largest, value);
  }
  if (i == length) return vlargest(largest);
  vfloat rest = vload_part(x + i, length - i);
  if (bias) rest += vload_part(bias + i, length - i);
  if (bias) vstore_part(y + i, rest, length - i);
  return vlargest(vmax(largest, vfirst(rest, length - i, lowest)));
}

/* Several vectors at a time, so that their long chains of dependent steps overlap. */
#define OVERLAPPING_VECTORS ((size_t)4)

static ol_softmax_norm exponentiate(size_t length, const float *x, float shift, float scale,
                                    float *y) {
  vfloat sums = vzero();
  size_t i = 0;
  for (; i + OVERLAPPING_VECTORS * LANES <= length; i += OVERLAPPING_VECTORS * LANES) {
    vfloat powers[OVERLAPPING_VECTORS];
    UNROLL for (size_t v = 0; v < OVERLAPPING_VECTORS; v++) {
      powers[v] = vexp_nonpositive(vload(x + i + v * LANES) - shift);
    }
    UNROLL for (size_t v = 0; v < OVERLAPPING_VECTORS; v++) {
      vstore(y + i + v * LANES, powers[v]);
      sums += powers[v];
    }
  }
  for (; i < length; i += LANES) {
    vfloat shifted = vfirst(vload_upto(x + i, length - i) - shift, length - i, vsplat(-INFINITY));
    vfloat power = vexp_nonpositive(shifted);
    vstore_upto(y + i, power, length - i);
    sums += power;
  }
  float sum = vsum(sums);

  float factor = scale / sum;
  for (i = 0; i + LANES <= length; i += LANES) vstore(y + i, vload(y + i) * factor);
  if (i < length) vstore_part(y + i, vload_part(y + i, length - i) * factor, length - i);
  return (ol_softmax_norm){shift, sum};
}

static ol_softmax_norm scaled_row(size_t length, const float *x, float scale, float *y) {
  return exponentiate(length, x, largest_of(length, x, NULL, NULL), scale, y);
}

static ol_softmax_norm softmax_row(size_t length, const float *x, const float *bias, float *y) {
  if (!bias) return scaled_row(length, x, 1, y);
  return exponentiate(length, y, largest_of(length, x, bias, y), 1, y);
}

/* The terms that are exactly 1 are counted apart, so that they do not swallow a tiny rest. */
static void log_softmax_row(size_t length, const float *x, float *y) {
  float shift = largest_of(length, x, NULL, NULL);
  vfloat ones = vzero();
  vfloat rest = vzero();
  for (size_t i = 0; i < length; i += LANES) {
    vfloat shifted = vfirst(vload_upto(x + i, length - i) - shift, length - i, vsplat(-INFINITY));
    vfloat power = vexp_nonpositive(shifted);
    ones += vselect(shifted == 0, power, vzero());
    rest += vselect(shifted == 0, vzero(), power);
  }
  float log_sum = log1pf(vsum(ones) - 1 + vsum(rest));
  for (size_t i = 0; i < length; i += LANES) {
    vstore_upto(y + i, vload_upto(x + i, length - i) - shift - log_sum, length - i);
  }
}

static void softmax_row_grad(size_t length, const float *dy, const float *y, float *dx) {
  vfloat products = vzero();
  for (size_t i = 0; i < length; i += LANES) {
    products = vfma(vload_upto(dy + i, length - i), vload_upto(y + i, length - i), products);
  }
  float dot = vsum(products);
  for (size_t i = 0; i < length; i += LANES) {
    size_t left = length - i;
    vstore_upto(dx + i, vload_upto(y + i, left) * (vload_upto(dy + i, left) - dot), left);
  }
}

/* Smoothing adds up many equal terms, whose rounding errors do not cancel. So only this many are
 * summed as floats. */
enum { FLOAT_SUM_LENGTH = 128 };

static double weigh_targets(size_t length, const float *labels, float smoothing,
                            const float *weights, float *targets) {
  const vfloat kept = vsplat(1 - smoothing);
  const vfloat spread = vsplat(smoothing / (float)length);
  double total = 0;
  for (size_t first = 0; first < length; first += FLOAT_SUM_LENGTH) {
    vfloat sums = vzero();
    for (size_t i = first; i < OL_MIN(first + FLOAT_SUM_LENGTH, length); i += LANES) {
      size_t left = length - i;
      vfloat label = vload_upto(labels + i, left);
      vfloat target = vfirst(vfma(label, kept, spread), left, vzero());
      if (weights) target *= vload_upto(weights + i, left);
      vstore_upto(targets + i, target, left);
      sums += vselect((label >= 0) & (label <= 1), target, vsplat(NAN));
    }
    total += vsum(sums);
  }
  return total;
}

static double subtract_targets(size_t length, const float *x, float largest, const float *targets,
                               float scale, float *dx) {
  double total = 0;
  for (size_t first = 0; first < length; first += FLOAT_SUM_LENGTH) {
    vfloat sums = vzero();
    for (size_t i = first; i < OL_MIN(first + FLOAT_SUM_LENGTH, length); i += LANES) {
      size_t left = length - i;
      vfloat target = vload_upto(targets + i, left);
      vstore_upto(dx + i, vload_upto(dx + i, left) - target * scale, left);
      sums += vselect(target == 0, vzero(), target * (largest - vload_upto(x + i, left)));
    }
    total += vsum(sums);
  }
  return total;
}

const ol_softmax_kernels ISA_NAME(ol_softmax) = {
    .row = softmax_row,
    .log_row = log_softmax_row,
    .row_grad = softmax_row_grad,
    .scaled_row = scaled_row,
    .weigh_targets = weigh_targets,
    .subtract_targets = subtract_targets,
};
