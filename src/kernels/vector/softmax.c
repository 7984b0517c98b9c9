#include "kernels/softmax.h"

#include <math.h>

#include "kernels/simd/exp.h"

static ol_softmax_norm softmax_row(size_t length, const float *x, float *y) {
  const vfloat lowest = vsplat(-INFINITY);
  vfloat largest = lowest;
  for (size_t i = 0; i < length; i += LANES) {
    largest = vmax(largest, vfirst(vload_upto(x + i, length - i), length - i, lowest));
  }
  float shift = vlargest(largest);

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

const ol_softmax_kernels ISA_NAME(ol_softmax) = {softmax_row, softmax_row_grad};
