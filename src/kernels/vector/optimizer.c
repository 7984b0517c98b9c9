#include "kernels/optimizer.h"

#include <float.h>

#include "kernels/simd/simd.h"

/* The state of a weight whose gradient has stopped decays into the denormals and would stay there,
 * where arithmetic is many times slower. */
ALWAYS_INLINE vfloat without_denormals(vfloat v) {
  return (vfloat)((vint)v & ~(vabs(v) < FLT_MIN));
}

static void adamw(const ol_adamw_step *step, size_t count, const float *gradients, float *weights,
                  float *means, float *squares) {
  const ol_adamw_step s = *step;
  for (size_t i = 0; i < count; i += LANES) {
    size_t left = count - i;
    vfloat gradient = vload_upto(gradients + i, left);
    vfloat mean = vload_upto(means + i, left);
    mean = vfma(gradient - mean, vsplat(s.mean_step), mean);
    vfloat square = vload_upto(squares + i, left) * s.square_keep;
    square = vfma(gradient * s.square_step, gradient, square);
    vfloat spread = vfma(vsqrt(square), vsplat(s.square_correction), vsplat(s.eps));
    vfloat weight = vload_upto(weights + i, left) * s.keep;
    vstore_upto(weights + i, weight - mean * s.step_size / spread, left);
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
    vfloat direction = vfma(weight, vsplat(s.decay), vload_upto(gradients + i, left));
    if (velocities) {
      direction = vfma(vload_upto(velocities + i, left), vsplat(s.momentum), direction);
      vstore_upto(velocities + i, without_denormals(direction), left);
    }
    vstore_upto(weights + i, vfma(direction, vsplat(-s.rate), weight), left);
  }
}

const ol_optimizer_kernels ISA_NAME(ol_optimizer) = {adamw, sgd};
