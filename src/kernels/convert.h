/* Conversion between element types.
 *
 * Floats round to the nearest, ties to even. A float becomes an integer by truncation, saturates
 * at the integer's limits, and gives 0 if it is NaN. An integer that does not fit another wraps.
 * A float that does not fit an integer of 2 or 4 bits gives 0, as in ONNX's reference. Anything but
 * zero is true. */
#ifndef OL_KERNELS_CONVERT_H
#define OL_KERNELS_CONVERT_H

#include "kernels/loop.h"
#include "kernels/minifloat.h"

#define OL_CONVERTIBLE_TYPES (OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_NARROW_TYPES)

/* Vector loops to and from float32, by the other type. Most types have none. */
typedef struct ol_convert_kernels {
  ol_loop_fn *to_f32[OL_DTYPE_COUNT], *from_f32[OL_DTYPE_COUNT];
} ol_convert_kernels;

typedef struct {
  orlop_dtype from, to;
  const ol_convert_kernels *kernels; /* may be NULL */
  ol_rounding rounding;
} ol_conversion;

/* The one of float64, int64 and uint64 that holds every value of `dtype`. */
orlop_dtype ol_wide_dtype(orlop_dtype dtype);

/* Where element `index` starts. For a packed type, `index` must be a multiple of 4. */
static inline size_t ol_element_offset(orlop_dtype dtype, size_t index) {
  return index * ol_dtype_bits(dtype) / 8;
}

/* `y` may be `x` if the two types are equal in size. Bits after the last element become zero. */
void ol_convert_with(const ol_conversion *how, size_t n, const void *x, void *y);

/* The same without vector loops or saturation. */
void ol_convert(size_t n, orlop_dtype from, const void *x, orlop_dtype to, void *y);

#endif
