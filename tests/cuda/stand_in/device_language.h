/* The part of CUDA C++ that the kernels use, for the host's C++ compiler. It includes no system
 * header, since NVRTC has none. */
#include "kernel.h"

static kernel_place place;

#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __shared__ static /* one block runs at a time */
#define __syncthreads() place.barrier()
#define threadIdx place.thread
#define blockIdx place.block
#define gridDim place.grid_size

#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, (float)(x))

// clang-format off
#define UNARY(name) static inline float name(float x) { return __builtin_##name##f(x); }
UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh) UNARY(ceil) UNARY(cos)
UNARY(cosh) UNARY(erf) UNARY(erfc) UNARY(exp) UNARY(expm1) UNARY(fabs) UNARY(floor) UNARY(log)
UNARY(log1p) UNARY(rint) UNARY(sin) UNARY(sinh) UNARY(sqrt) UNARY(tan) UNARY(tanh) UNARY(trunc)
#undef UNARY

static inline float copysign(float x, float y) { return __builtin_copysignf(x, y); }
static inline float fma(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
static inline float fmod(float x, float y) { return __builtin_fmodf(x, y); }
static inline float ldexp(float x, int power) { return __builtin_ldexpf(x, power); }
static inline float pow(float x, float y) { return __builtin_powf(x, y); }
// clang-format on

template <auto kernel, typename Buffers, typename Params>
static constexpr kernel_entry entry_of(void (*)(Buffers, Params)) {
  auto run = [](const void *buffers, const void *params) {
    kernel(*(const Buffers *)buffers, *(const Params *)params);
  };
  return {run, sizeof(Buffers), sizeof(Params), &place};
}

#define STAND_IN_ENTRY(name)                                                          \
  extern "C" __attribute__((visibility("default"))) const kernel_entry entry_##name = \
      entry_of<name>(name);
