/* Moving between a float64 and its exponent, without a call to the C library. */
#ifndef OL_KERNELS_DOUBLE_BITS_H
#define OL_KERNELS_DOUBLE_BITS_H

#include <stdint.h>
#include <string.h>

enum { OL_DOUBLE_FRACTION_BITS = 52, OL_DOUBLE_BIAS = 1023 };

/* For an exponent of the normal range. */
static inline double ol_power_of_two(int exponent) {
  uint64_t bits = (uint64_t)(exponent + OL_DOUBLE_BIAS) << OL_DOUBLE_FRACTION_BITS;
  double power;
  memcpy(&power, &bits, sizeof power);
  return power;
}

/* Of either sign. Zeros and denormals give -1023, and infinities and NaN 1024. */
static inline int ol_exponent_of(double x) {
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  return (int)(bits << 1 >> (OL_DOUBLE_FRACTION_BITS + 1)) - OL_DOUBLE_BIAS;
}

#endif
