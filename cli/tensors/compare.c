#include "tensors/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "tensors/elements.h"
#include "tensors/shape.h"
#include "tensors/values.h"

/* Two units in the last place. The standard's runner allows bfloat16 as much. */
#define BFLOAT16_RTOL 0x1p-6

/* A relative atol is meant for float32, and grows by this for narrower types. */
#define NARROW_FACTOR 100

static bool is_packed_integer(orlop_dtype dtype) {
  return dtype == ORLOP_INT4 || dtype == ORLOP_UINT4 || dtype == ORLOP_INT2 || dtype == ORLOP_UINT2;
}

static bool is_integer(orlop_dtype dtype) {
  return is_number_type(dtype) ? !is_float_type(dtype) : is_packed_integer(dtype);
}

/* The real numbers of a tensor, where a complex element has two. */
typedef struct {
  orlop_dtype dtype;
  const char *data;
  size_t count, per_element;
} numbers;

static numbers numbers_of(const orlop_tensor *tensor) {
  orlop_dtype dtype = part_type(orlop_tensor_dtype(tensor));
  size_t parts = dtype == orlop_tensor_dtype(tensor) ? 1 : 2;
  return (numbers){dtype, orlop_tensor_data(tensor), orlop_tensor_count(tensor) * parts, parts};
}

static double largest_finite(numbers all) {
  double largest = 0;
  for (size_t i = 0; i < all.count; i++) {
    double value = read_element(all.dtype, all.data, i);
    if (isfinite(value)) largest = fmax(largest, fabs(value));
  }
  return largest;
}

static tolerance tolerance_for(orlop_dtype dtype, numbers expected, tolerance allowed) {
  if (is_integer(dtype)) return (tolerance){0, allowed.atol_is_relative ? 0 : allowed.atol};
  if (dtype == ORLOP_BFLOAT16 && allowed.rtol > 0) allowed.rtol = fmax(allowed.rtol, BFLOAT16_RTOL);
  if (allowed.atol_is_relative) {
    allowed.atol *= largest_finite(expected) * (orlop_dtype_bits(dtype) < 32 ? NARROW_FACTOR : 1);
  }
  return allowed;
}

static bool agree_at(numbers actual, numbers expected, size_t index, tolerance allowed) {
  if (is_integer(actual.dtype) && allowed.atol < 1) { /* doubles cannot tell all of them apart */
    size_t width = orlop_dtype_bits(actual.dtype) / 8;
    return memcmp(actual.data + index * width, expected.data + index * width, width) == 0;
  }
  double a = read_element(actual.dtype, actual.data, index);
  double e = read_element(expected.dtype, expected.data, index);
  if (!isfinite(e)) return isnan(e) ? isnan(a) : a == e;
  return fabs(a - e) <= allowed.atol + allowed.rtol * fabs(e);
}

static char *compare_numbers(numbers actual, numbers expected, tolerance allowed) {
  size_t differing = 0;
  size_t first = 0;
  for (size_t i = 0; i < actual.count; i++) {
    if (agree_at(actual, expected, i, allowed)) continue;
    if (differing++ == 0) first = i;
  }
  if (differing == 0) return NULL;
  int digits = orlop_dtype_bits(actual.dtype) > 32 ? 17 : 10;
  return format_text("element %zu is %.*g, not %.*g (%zu of %zu differ)",
                     first / actual.per_element, digits,
                     read_element(actual.dtype, actual.data, first), digits,
                     read_element(expected.dtype, expected.data, first), differing, actual.count);
}

static char *compare_strings(const orlop_tensor *actual, const orlop_tensor *expected) {
  for (size_t i = 0; i < orlop_tensor_count(actual); i++) {
    size_t size, expected_size;
    const char *a = orlop_tensor_string(actual, i, &size);
    const char *e = orlop_tensor_string(expected, i, &expected_size);
    if (size == expected_size && memcmp(a, e, size) == 0) continue;
    return format_text("element %zu is \"%s\", not \"%s\"", i, a, e);
  }
  return NULL;
}

static char *compare_items(const orlop_tensor *actual, const orlop_tensor *expected,
                           tolerance allowed) {
  bool is_map = orlop_tensor_dtype(actual) == ORLOP_MAP;
  for (size_t i = 0; i < orlop_tensor_count(actual); i++) {
    bool are_keys = is_map && i == 0;
    char *inner = find_difference(orlop_tensor_item(actual, i), orlop_tensor_item(expected, i),
                                  are_keys ? (tolerance){0} : allowed);
    if (!inner) continue;
    char *difference = is_map ? format_text("%s: %s", are_keys ? "keys" : "values", inner)
                              : format_text("item %zu: %s", i, inner);
    free(inner);
    return difference;
  }
  return NULL;
}

char *find_difference(const orlop_tensor *actual, const orlop_tensor *expected, tolerance allowed) {
  shape found = shape_of_tensor(actual);
  shape wanted = shape_of_tensor(expected);
  if (found.dtype != wanted.dtype || !shape_matches(&found, &wanted)) {
    return format_text("it is %s, not %s", describe_tensor(actual).text,
                       describe_tensor(expected).text);
  }
  if (found.dtype == ORLOP_NONE || orlop_tensor_count(actual) == 0) return NULL;
  if (found.dtype == ORLOP_STRING) return compare_strings(actual, expected);
  if (has_items(actual)) return compare_items(actual, expected, allowed);
  size_t size = orlop_tensor_size(actual);
  if (memcmp(orlop_tensor_data(actual), orlop_tensor_data(expected), size) == 0) return NULL;

  orlop_tensor *wide_actual = widened(actual);
  orlop_tensor *wide_expected = widened(expected);
  numbers reference = numbers_of(wide_expected);
  char *difference = compare_numbers(numbers_of(wide_actual), reference,
                                     tolerance_for(found.dtype, reference, allowed));
  orlop_tensor_release(wide_actual);
  orlop_tensor_release(wide_expected);
  return difference;
}
