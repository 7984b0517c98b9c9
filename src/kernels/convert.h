/* Conversion between element types.
 *
 * Floats round to the nearest, ties to even. A float becomes an integer by truncation, saturates
 * at the integer's limits, and gives 0 if it is NaN. An integer that does not fit another wraps.
 * Anything but zero is true. */
#ifndef OL_KERNELS_CONVERT_H
#define OL_KERNELS_CONVERT_H

#include "tensor/dtype.h"

#define OL_CONVERTIBLE_TYPES (OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_HALF_TYPES)

/* The one of float64, int64 and uint64 that holds every value of `dtype`. */
orlop_dtype ol_wide_dtype(orlop_dtype dtype);

/* `y` may be `x` if the two types are equal in size. */
void ol_convert(size_t n, orlop_dtype from, const void *x, orlop_dtype to, void *y);

#endif
