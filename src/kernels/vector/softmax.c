#include "kernels/softmax.h"

#include <math.h>

#include "kernels/simd/exp.h"

static float largest_of(size_t length, const float *x) {
  const vfloat lowest = vsplat(-INFINITY);
  vfloat largest = lowest;
  for (size_t i = 0; i < length; i += LANES) {
    largest = vmax(largest, vfirst(vload_upto(x + i, length - i), length - i, lowest));
  }
  return vlargest(largest);
}

static ol_softmax_norm softmax_row(size_t length, const float *x, float *y) {
  const vfloat lowest = vsplat(-INFINITY);
  float shift = largest_of(length, x);
  vfloat sums = vzero();
  for (size_t i = 0; i < length; i += LANES) {
    vfloat shifted = vfirst(vload_upto(x + i, length - i) - shift, length - i, lowest);
    vfloat power = vexp_nonpositive(shifted);
    vstore_upto(y + i, power, length - i);
    sums += power;
  }
  float sum = vsum(sums);

  float scale = 1.0f / sum;
  for (size_t i = 0; i < length; i += LANES) {
    vstore_upto(y + i, vload_upto(y + i, length - i) * scale, length - i);
  }
  return (ol_softmax_norm){shift, sum};
}

/* The terms that are exactly 1 are counted apart, so that they do not swallow a tiny rest. */
static void log_softmax_row(size_t length, const float *x, float *y) {
  float shift = largest_of(length, x);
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

const ol_softmax_kernels ISA_NAME(ol_softmax) = {softmax_row, log_softmax_row, softmax_row_grad};
