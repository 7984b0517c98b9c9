#include "kernels/unary.h"

#include "kernels/simd/functions.h"

/* Two vectors at a time, so that their long chains of dependent steps overlap. */
ALWAYS_INLINE void map(size_t n, const float *x, float *y, vfloat (*function)(vfloat)) {
  size_t i = 0;
  for (; i + 2 * LANES <= n; i += 2 * LANES) {
    vfloat first = function(vload(x + i));
    vfloat second = function(vload(x + i + LANES));
    vstore(y + i, first);
    vstore(y + i + LANES, second);
  }
  for (; i < n; i += LANES) vstore_upto(y + i, function(vload_upto(x + i, n - i)), n - i);
}

ALWAYS_INLINE vfloat vneg(vfloat x) {
  return -x;
}

ALWAYS_INLINE vfloat vsign(vfloat x) {
  return vselect(vabs(x) > 0.0f, vwith_sign(vsplat(1.0f), x), x);
}

ALWAYS_INLINE vfloat vreciprocal(vfloat x) {
  return 1.0f / x;
}

ALWAYS_INLINE vfloat vceil(vfloat x) {
  return -vfloor(-x);
}

ALWAYS_INLINE vfloat vhard_swish(vfloat x) {
  vfloat low_cut = vmax(vsplat(-3.0f), x);
  return low_cut * vmin(vsplat(1.0f), (low_cut + 3.0f) * (1.0f / 6));
}

#define KERNEL(name)                                           \
  static void map_##name(size_t n, const float *x, float *y) { \
    map(n, x, y, v##name);                                     \
  }

KERNEL(neg)
KERNEL(abs)
KERNEL(sign)
KERNEL(reciprocal)
KERNEL(sqrt)
KERNEL(floor)
KERNEL(ceil)
KERNEL(round)
KERNEL(exp)
KERNEL(log)
KERNEL(erf)
KERNEL(tanh)
KERNEL(sin)
KERNEL(cos)
KERNEL(expm1)
KERNEL(log1p)
KERNEL(sigmoid)
KERNEL(softplus)
KERNEL(gelu)
KERNEL(gelu_tanh)
KERNEL(hard_swish)

const ol_unary_kernels ISA_NAME(ol_unary) = {
    .neg = map_neg,
    .abs = map_abs,
    .sign = map_sign,
    .reciprocal = map_reciprocal,
    .sqrt = map_sqrt,
    .floor = map_floor,
    .ceil = map_ceil,
    .round = map_round,
    .exp = map_exp,
    .log = map_log,
    .erf = map_erf,
    .tanh = map_tanh,
    .sin = map_sin,
    .cos = map_cos,
    .expm1 = map_expm1,
    .log1p = map_log1p,
    .sigmoid = map_sigmoid,
    .softplus = map_softplus,
    .gelu = map_gelu,
    .gelu_tanh = map_gelu_tanh,
    .hard_swish = map_hard_swish,
};
