#include "kernels/binary.h"

#include "kernels/bounds.h"
#include "kernels/simd/functions.h"

ALWAYS_INLINE void map(size_t n, const float *a, const float *b, float *y,
                       vfloat (*function)(vfloat, vfloat)) {
  size_t i = 0;
  for (; i + 2 * LANES <= n; i += 2 * LANES) {
    vfloat first = function(vload(a + i), vload(b + i));
    vfloat second = function(vload(a + i + LANES), vload(b + i + LANES));
    vstore(y + i, first);
    vstore(y + i + LANES, second);
  }
  for (; i < n; i += LANES) {
    size_t left = n - i;
    vstore_upto(y + i, function(vload_upto(a + i, left), vload_upto(b + i, left)), left);
  }
}

/* Defines an ol_loop_fn from an expression in the vectors `a` and `b`. */
#define VECTOR_LOOP(name, expression)                                                \
  ALWAYS_INLINE vfloat name##_lanes(vfloat a, vfloat b) {                            \
    return (expression);                                                             \
  }                                                                                  \
  static void name(size_t n, const void *const *in, void *out, const void *params) { \
    map(n, in[0], in[1], out, name##_lanes);                                         \
  }

VECTOR_LOOP(add, a + b)
VECTOR_LOOP(subtract, a - b)
VECTOR_LOOP(multiply, (a * b))
VECTOR_LOOP(divide, a / b)
VECTOR_LOOP(minimum, vminimum(a, b))
VECTOR_LOOP(maximum, vmaximum(a, b))
VECTOR_LOOP(prelu, vselect(a < 0.0f, (a * b), a))
VECTOR_LOOP(gelu_grad, vgelu_slope(b) * a)
VECTOR_LOOP(gelu_tanh_grad, vgelu_tanh_slope(b) * a)

/* The compiler vectorizes these, narrowing included. */
OL_BINARY_LOOP(equal, float, uint8_t, a == b)
OL_BINARY_LOOP(less, float, uint8_t, a < b)
OL_BINARY_LOOP(less_or_equal, float, uint8_t, a <= b)

/* pow(x, 0.5), which differs from sqrt(x) at -0 and at minus infinity. */
ALWAYS_INLINE vfloat vhalf_power(vfloat x) {
  return vselect(x == -INFINITY, -x, vsqrt(x) + 0.0f);
}

static void small_power(size_t n, const void *const *in, void *out, const void *params) {
  const float *x = in[0];
  const float exponent = *(const float *)in[1];
  const bool root = fabsf(exponent) == 0.5f;
  const int factors = (int)fabsf(exponent);
  float *y = out;
  for (size_t i = 0; i < n; i += LANES) {
    vfloat base = vload_upto(x + i, n - i);
    if (root) base = vhalf_power(base);
    if (exponent < 0) base = 1.0f / base;
    vfloat power = exponent == 0 ? vsplat(1.0f) : base;
    for (int k = 1; k < factors; k++) power *= base;
    vstore_upto(y + i, power, n - i);
  }
}

static void clamp(size_t n, const void *const *in, void *out, const void *params) {
  const ol_bounds *bounds = params;
  const vfloat low = vsplat(bounds->min), high = vsplat(bounds->max);
  const float *x = in[0];
  float *y = out;
  for (size_t i = 0; i < n; i += LANES) {
    vstore_upto(y + i, vclamp(vload_upto(x + i, n - i), low, high), n - i);
  }
}

static void clamp_grad(size_t n, const void *const *in, void *out, const void *params) {
  const ol_bounds *bounds = params;
  const vfloat low = vsplat(bounds->min), high = vsplat(bounds->max);
  const float *dy = in[0], *y = in[1];
  float *dx = out;
  for (size_t i = 0; i < n; i += LANES) {
    size_t left = n - i;
    vstore_upto(dx + i, vgate(vload_upto(dy + i, left), vload_upto(y + i, left), low, high), left);
  }
}

const ol_binary_kernels ISA_NAME(ol_binary) = {
    .add = add,
    .sub = subtract,
    .mul = multiply,
    .div = divide,
    .min = minimum,
    .max = maximum,
    .prelu = prelu,
    .small_power = small_power,
    .equal = equal,
    .less = less,
    .less_or_equal = less_or_equal,
    .clamp = clamp,
    .clamp_grad = clamp_grad,
    .gelu_grad = gelu_grad,
    .gelu_tanh_grad = gelu_tanh_grad,
};
