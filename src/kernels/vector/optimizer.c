#include "kernels/optimizer.h"

#include <float.h>

#include "kernels/simd/simd.h"

/* The state of a weight whose gradient has stopped decays into the denormals and would stay there,
 * where arithmetic is many times slower. */
ALWAYS_INLINE vfloat without_denormals(vfloat v) {
  return (vfloat)((vint)v & ~(vabs(v) < FLT_MIN));
}

static void adam(const ol_adam_step *step, size_t count, const float *gradients, float *weights,
                 float *means, float *squares) {
  const ol_adam_step s = *step;
  for (size_t i = 0; i < count; i += LANES) {
    size_t left = count - i;
    vfloat weight = vload_upto(weights + i, left);
    vfloat gradient = vload_upto(gradients + i, left) * s.gradient_scale;
    gradient = vfma(weight, vsplat(s.decay), gradient);
    vfloat mean = vload_upto(means + i, left);
    mean = vfma(gradient - mean, vsplat(s.mean_step), mean);
    vfloat square = vload_upto(squares + i, left) * s.square_keep;
    square = vfma(gradient * s.square_step, gradient, square);
    vfloat spread = vfma(vsqrt(square), vsplat(s.square_correction), vsplat(s.eps));
    vstore_upto(weights + i, weight * s.keep - mean * s.step_size / spread, left);
    vstore_upto(means + i, without_denormals(mean), left);
    vstore_upto(squares + i, without_denormals(square), left);
  }
}

static void sgd(const ol_sgd_step *step, size_t count, const float *gradients, float *weights,
                float *velocities) {
  const ol_sgd_step s = *step;
  for (size_t i = 0; i < count; i += LANES) {
    size_t left = count - i;
    vfloat weight = vload_upto(weights + i, left);
    vfloat gradient = vload_upto(gradients + i, left) * s.gradient_scale;
    vfloat direction = vfma(weight, vsplat(s.decay), gradient);
    if (velocities) {
      vfloat velocity = vfma(vload_upto(velocities + i, left), vsplat(s.momentum), direction);
      vstore_upto(velocities + i, without_denormals(velocity), left);
      direction = s.nesterov ? vfma(velocity, vsplat(s.momentum), direction) : velocity;
    }
    vstore_upto(weights + i, vfma(direction, vsplat(-s.rate), weight), left);
  }
}

static float sum_of_squares(size_t count, const float *x) {
  /* Squares that would be denormal are slow, and too small to count. */
  const float smallest = 0x1p-63f;
  vfloat sums[4] = {0};
  for (size_t i = 0; i < count; i += OL_COUNT(sums) * LANES) {
#pragma GCC unroll 4
    for (size_t k = 0; k < OL_COUNT(sums); k++) {
      size_t at = i + k * LANES;
      vfloat v = at < count ? vload_upto(x + at, count - at) : vzero();
      v = (vfloat)((vint)v & ~(vabs(v) < smallest));
      sums[k] = vfma(v, v, sums[k]);
    }
  }
  return vsum((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

static void accumulate(size_t count, const float *terms, float *sums) {
  for (size_t i = 0; i < count; i += LANES) {
    size_t left = count - i;
    vstore_upto(sums + i, vload_upto(sums + i, left) + vload_upto(terms + i, left), left);
  }
}

const ol_optimizer_kernels ISA_NAME(ol_optimizer) = {adam, sgd, sum_of_squares, accumulate};
