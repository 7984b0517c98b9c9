#include "data/array.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "tensors/elements.h"

array array_load(const char *path) {
  array a = {.path = path};
  check(orlop_tensor_load(path, &a.tensor));
  a.stored = a.fed = shape_of_tensor(a.tensor);
  return a;
}

void array_release(array *a) {
  orlop_tensor_release(a->tensor);
}

void array_convert_to(array *a, orlop_dtype dtype, bool scale_pixels) {
  orlop_dtype stored = a->stored.dtype;
  if (dtype == stored || dtype == ORLOP_UNDEFINED) return;
  if (!is_number_type(stored) || !is_number_type(dtype)) {
    fail("'%s' holds %s, which cannot be converted to %s", a->path, orlop_dtype_name(stored),
         orlop_dtype_name(dtype));
  }
  a->fed.dtype = dtype;
  if (stored == ORLOP_UINT8 && is_float_type(dtype)) {
    a->scaled = scale_pixels;
    return;
  }
  const void *data = orlop_tensor_data(a->tensor);
  for (size_t i = 0, count = orlop_tensor_count(a->tensor); i < count; i++) {
    double value = read_element(stored, data, i);
    if (!type_holds(dtype, value)) {
      fail("'%s' must be converted to %s, but its element %zu is %g", a->path,
           orlop_dtype_name(dtype), i, value);
    }
  }
}

static size_t sample_elements(const array *a) {
  shape sample = shape_of_sample(a->fed);
  return shape_count(&sample);
}

void array_check_finite(const array *a) {
  if (!is_float_type(a->stored.dtype)) return;
  const void *data = orlop_tensor_data(a->tensor);
  for (size_t i = 0, count = orlop_tensor_count(a->tensor); i < count; i++) {
    double value = read_element(a->stored.dtype, data, i);
    if (!isfinite(value)) {
      fail("sample %zu of '%s' holds %s", i / sample_elements(a), a->path,
           isnan(value) ? "a NaN" : "an infinity");
    }
  }
}

bool array_fit_samples(array *a, const shape *wanted) {
  shape sample = shape_of_sample(a->fed);
  if (a->fed.rank == 0 || !shape_fit(&sample, wanted)) return false;
  a->fed = shape_of_batch(sample, (size_t)a->fed.dims[0]);
  return true;
}

/* Whether images would fit if their channels came first instead of last, or the reverse. */
static bool has_channels_elsewhere(const shape *stored, shape wanted) {
  if (stored->rank != 4) return false;
  const int64_t *d = stored->dims;
  shape first = {.rank = 3, .dims = {d[3], d[1], d[2]}};
  shape last = {.rank = 3, .dims = {d[2], d[3], d[1]}};
  wanted = shape_of_sample(wanted);
  return shape_matches(&first, &wanted) || shape_matches(&last, &wanted);
}

void array_fail_to_fit(const array *a, const orlop_value_info *input) {
  bool transposed = has_channels_elsewhere(&a->stored, shape_of_value(input));
  fail("'%s' holds %s, which does not fit the model's input '%s', %s%s", a->path,
       describe(a->stored).text, orlop_value_name(input), describe_value(input).text,
       transposed ? "; transpose the data, so that its channels are where the model has them" : "");
}

static void convert(const array *a, size_t first, size_t count, void *target) {
  orlop_dtype from = a->stored.dtype;
  orlop_dtype to = a->fed.dtype;
  size_t width = orlop_dtype_bits(from) / 8;
  const uint8_t *source = (const uint8_t *)orlop_tensor_data(a->tensor) + first * width;
  float divisor = a->scaled ? 255 : 1;
  if (from == to) {
    memcpy(target, source, count * width);
  } else if (from == ORLOP_UINT8 && to == ORLOP_FLOAT32) {
    for (size_t i = 0; i < count; i++) ((float *)target)[i] = (float)source[i] / divisor;
  } else {
    for (size_t i = 0; i < count; i++) {
      write_element(to, target, i, read_element(from, source, i) / divisor);
    }
  }
}

static bool is_fed_as_stored(const array *a) {
  return a->fed.dtype == a->stored.dtype && shape_matches(&a->fed, &a->stored);
}

/* With `samples` NULL, takes all the strings in order. */
static orlop_tensor *gather_strings(const array *a, const shape *result, const size_t *samples) {
  size_t count = shape_count(result);
  size_t elements = sample_elements(a);
  const char **strings = (const char **)allocate(count, sizeof(char *));
  size_t *sizes = allocate(count, sizeof *sizes);
  for (size_t i = 0; i < count; i++) {
    size_t source = samples ? samples[i / elements] * elements + i % elements : i;
    strings[i] = orlop_tensor_string(a->tensor, source, &sizes[i]);
  }
  orlop_tensor *tensor;
  check(orlop_tensor_create_strings(result->dims, (size_t)result->rank, strings, sizes, &tensor));
  free((void *)strings);
  free(sizes);
  return tensor;
}

orlop_tensor *array_whole(const array *a) {
  if (is_fed_as_stored(a)) return orlop_tensor_retain(a->tensor);
  if (a->fed.dtype == ORLOP_STRING) return gather_strings(a, &a->fed, NULL);
  orlop_tensor *whole = tensor_of_shape(&a->fed);
  convert(a, 0, orlop_tensor_count(whole), orlop_tensor_mutable_data(whole));
  return whole;
}

orlop_tensor *array_gather(const array *a, const size_t *samples, size_t count) {
  shape batch_shape = shape_of_batch(shape_of_sample(a->fed), count);
  if (a->fed.dtype == ORLOP_STRING) return gather_strings(a, &batch_shape, samples);
  orlop_tensor *gathered = tensor_of_shape(&batch_shape);
  char *rows = orlop_tensor_mutable_data(gathered);
  size_t elements = sample_elements(a);
  size_t row_size = elements * orlop_dtype_bits(a->fed.dtype) / 8;
  for (size_t i = 0; i < count; i++) {
    convert(a, samples[i] * elements, elements, rows + i * row_size);
  }
  return gathered;
}

void array_print(const array *a) {
  say("%s: %s", a->path, describe(a->stored).text);
  if (!is_fed_as_stored(a)) say(" as %s", describe(a->fed).text);
  if (a->scaled) say(", 8-bit pixels scaled to [0, 1]");
}
