#include "tensors/elements.h"

#include <float.h>
#include <math.h>

#include "base/console.h"

#define PLAIN_TYPES(X)      \
  X(ORLOP_FLOAT32, float)   \
  X(ORLOP_FLOAT64, double)  \
  X(ORLOP_BOOL, bool)       \
  X(ORLOP_UINT8, uint8_t)   \
  X(ORLOP_UINT16, uint16_t) \
  X(ORLOP_UINT32, uint32_t) \
  X(ORLOP_UINT64, uint64_t) \
  X(ORLOP_INT8, int8_t)     \
  X(ORLOP_INT16, int16_t)   \
  X(ORLOP_INT32, int32_t)   \
  X(ORLOP_INT64, int64_t)

/* Above this, a double may stand for more than one integer. */
#define MAX_EXACT (0x1p53 - 1)

static const struct {
  double least, most;
} ranges[] = {
    [ORLOP_FLOAT16] = {-65504, 65504},      [ORLOP_FLOAT32] = {-FLT_MAX, FLT_MAX},
    [ORLOP_FLOAT64] = {-DBL_MAX, DBL_MAX},  [ORLOP_BOOL] = {0, 1},
    [ORLOP_UINT8] = {0, UINT8_MAX},         [ORLOP_UINT16] = {0, UINT16_MAX},
    [ORLOP_UINT32] = {0, UINT32_MAX},       [ORLOP_UINT64] = {0, MAX_EXACT},
    [ORLOP_INT8] = {INT8_MIN, INT8_MAX},    [ORLOP_INT16] = {INT16_MIN, INT16_MAX},
    [ORLOP_INT32] = {INT32_MIN, INT32_MAX}, [ORLOP_INT64] = {-MAX_EXACT, MAX_EXACT},
};

bool is_number_type(orlop_dtype dtype) {
  return (size_t)dtype < COUNT(ranges) && ranges[dtype].most > 0;
}

bool is_float_type(orlop_dtype dtype) {
  return dtype == ORLOP_FLOAT16 || dtype == ORLOP_FLOAT32 || dtype == ORLOP_FLOAT64;
}

orlop_dtype part_type(orlop_dtype dtype) {
  if (dtype == ORLOP_COMPLEX64) return ORLOP_FLOAT32;
  return dtype == ORLOP_COMPLEX128 ? ORLOP_FLOAT64 : dtype;
}

bool type_holds(orlop_dtype dtype, double value) {
  bool in_range = value >= ranges[dtype].least && value <= ranges[dtype].most;
  return is_float_type(dtype) ? in_range || !isfinite(value) : in_range && value == floor(value);
}

/* A float16 has a sign, five bits of exponent and ten of fraction. */
enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_ONE_BIT = 0x400 };

/* The least magnitude that rounds to an infinity. */
#define HALF_OVERFLOW 65520

static double from_half(uint16_t bits) {
  int exponent = (bits & HALF_INFINITY) / HALF_ONE_BIT;
  int fraction = bits % HALF_ONE_BIT;
  double magnitude = exponent ? ldexp(HALF_ONE_BIT + fraction, exponent - 25) : fraction * 0x1p-24;
  if (exponent == 31) magnitude = fraction ? NAN : INFINITY;
  return bits & HALF_SIGN ? -magnitude : magnitude;
}

static uint16_t to_half(double value) {
  if (isnan(value)) return HALF_NAN;
  int sign = signbit(value) ? HALF_SIGN : 0;
  if (fabs(value) >= HALF_OVERFLOW) return (uint16_t)(sign | HALF_INFINITY);
  int exponent = ilogb(fmax(fabs(value), 0x1p-14));
  /* The leading one, and any carry from rounding, add to the exponent's bits. */
  int significand = (int)nearbyint(ldexp(fabs(value), 10 - exponent));
  return (uint16_t)(sign | ((exponent + 14) * HALF_ONE_BIT + significand));
}

double read_element(orlop_dtype dtype, const void *data, size_t index) {
  switch (dtype) {
#define READ(name, type) \
  case name:             \
    return (double)((const type *)data)[index];
    PLAIN_TYPES(READ)
    case ORLOP_FLOAT16:
      return from_half(((const uint16_t *)data)[index]);
    default:
      fail("elements of type %s cannot be read as numbers", orlop_dtype_name(dtype));
  }
}

void write_element(orlop_dtype dtype, void *data, size_t index, double value) {
  switch (dtype) {
#define WRITE(name, type)                \
  case name:                             \
    ((type *)data)[index] = (type)value; \
    return;
    PLAIN_TYPES(WRITE)
    case ORLOP_FLOAT16:
      ((uint16_t *)data)[index] = to_half(value);
      return;
    default:
      fail("numbers cannot be converted to %s", orlop_dtype_name(dtype));
  }
}
