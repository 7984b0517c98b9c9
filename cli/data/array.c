#include "data/array.h"

#include <math.h>
#include <stdlib.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/random.h"
#include "tensors/elements.h"
#include "tensors/lines.h"

#define CHUNK_ELEMENTS ((size_t)1 << 16)

array array_named(const char *path, const char *file) {
  return (array){format_text("%s", path), format_text("%s", file)};
}

void array_release(array *a) {
  orlop_tensor_release(a->tensor);
  string_list_free(&a->pictures.paths);
  free(a->path);
  free(a->file);
}

size_t array_sample_size(const array *a) {
  shape sample = shape_of_sample(a->fed);
  return shape_count(&sample);
}

static void read_stored(const array *a, size_t first, size_t count, void *target) {
  size_t width = orlop_dtype_bits(a->stored.dtype) / 8;
  orlop_status *status = orlop_tensor_copy_out(a->tensor, first * width, count * width, target);
  if (status) fail("'%s': %s", a->path, orlop_status_message(status));
}

bool array_next_chunk(const array *a, chunk *c) {
  c->first += orlop_tensor_count(c->tensor);
  orlop_tensor_release(c->tensor);
  c->tensor = NULL;
  size_t left = orlop_tensor_count(a->tensor) - c->first, sample = array_sample_size(a);
  if (left == 0) return false;
  size_t count = MIN(left, MAX(CHUNK_ELEMENTS / sample, 1) * sample);
  c->tensor = tensor_of_shape(&(shape){a->stored.dtype, 1, {(int64_t)count}});
  read_stored(a, c->first, count, orlop_tensor_mutable_data(c->tensor));
  return true;
}

void array_convert_to(array *a, orlop_dtype dtype, bool scale_pixels) {
  orlop_dtype stored = a->stored.dtype;
  if (dtype == stored || dtype == ORLOP_UNDEFINED) return;
  if (!is_number_type(stored) || !is_number_type(dtype) ||
      (!a->tensor && !type_holds(dtype, 255))) {
    fail("'%s' holds %s, which cannot be converted to %s", a->path, orlop_dtype_name(stored),
         orlop_dtype_name(dtype));
  }
  a->fed.dtype = dtype;
  if (stored == ORLOP_UINT8 && is_float_type(dtype)) {
    a->scaled = scale_pixels;
    return;
  }
  for (chunk c = {0}; array_next_chunk(a, &c);) {
    line elements = whole_line(c.tensor);
    for (size_t i = 0; i < elements.count; i++) {
      double value = line_at(elements, i);
      if (type_holds(dtype, value)) continue;
      fail("'%s' must be converted to %s, but its element %zu is %g", a->path,
           orlop_dtype_name(dtype), c.first + i, value);
    }
  }
}

void array_prepare(array *a, orlop_dtype dtype, const preparation *p) {
  array_convert_to(a, dtype, !p->keeps_numbers);
  const picture_format *f = &p->pictures;
  size_t pixels = f->height * f->width;
  bool is_picture = a->stored.dtype == ORLOP_UINT8 && array_sample_size(a) == pixels * f->channels;
  bool is_row = p->columns.count && array_sample_size(a) == p->columns.count;
  if (!is_float_type(a->fed.dtype) || !(is_picture || is_row)) return;
  if (is_row) a->scaled = false;
  a->normalized = p->input_scales;
  a->scale_run = is_picture && !f->channels_last ? pixels : 1;
}

void array_check_finite(const array *a) {
  if (!is_float_type(a->stored.dtype)) return;
  for (chunk c = {0}; array_next_chunk(a, &c);) {
    const void *data = orlop_tensor_data(c.tensor);
    for (size_t i = 0, count = orlop_tensor_count(c.tensor); i < count; i++) {
      double value = read_element(a->stored.dtype, data, i);
      if (isfinite(value)) continue;
      fail("sample %zu of '%s' holds %s", (c.first + i) / array_sample_size(a), a->path,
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

/* Writes (source / divisor - mean) / deviation. Pixels have loops of their own, for speed. */
static void convert_run(const array *a, orlop_dtype from, const void *source, size_t first,
                        size_t end, double mean, double deviation, void *target) {
  const float divisor = a->scaled ? 255 : 1, shift = (float)mean, spread = (float)deviation;
  float *floats = a->fed.dtype == ORLOP_FLOAT32 ? target : NULL;
  if (floats && from == ORLOP_UINT8) {
    const uint8_t *bytes = source;
    for (size_t i = first; i < end; i++) floats[i] = ((float)bytes[i] / divisor - shift) / spread;
  } else if (floats && !a->tensor) {
    const float *pixels = source;
    for (size_t i = first; i < end; i++) floats[i] = (pixels[i] / divisor - shift) / spread;
  } else {
    for (size_t i = first; i < end; i++) {
      double value = (read_element(from, source, i) / divisor - mean) / deviation;
      write_element(a->fed.dtype, target, i, is_float_type(a->fed.dtype) ? value : round(value));
    }
  }
}

/* `count` elements that start with a sample's first. */
static void convert(const array *a, orlop_dtype from, const void *source, size_t count,
                    void *target) {
  const scales *s = &a->normalized;
  if (!s->count) convert_run(a, from, source, 0, count, 0, 1, target);
  for (size_t first = 0; s->count && first < count; first += a->scale_run) {
    size_t entry = first / a->scale_run % s->count;
    convert_run(a, from, source, first, first + a->scale_run, s->means[entry], s->deviations[entry],
                target);
  }
}

static bool keeps_elements(const array *a) {
  return a->fed.dtype == a->stored.dtype && !a->normalized.count;
}

static bool is_fed_as_stored(const array *a) {
  return keeps_elements(a) && shape_matches(&a->fed, &a->stored);
}

/* With `samples` NULL, takes all the strings in order. */
static orlop_tensor *gather_strings(const array *a, const shape *result, const size_t *samples) {
  size_t count = shape_count(result);
  size_t elements = array_sample_size(a);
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
  void *elements = orlop_tensor_mutable_data(whole);
  if (keeps_elements(a)) {
    check(orlop_tensor_copy_out(a->tensor, 0, orlop_tensor_size(whole), elements));
  } else {
    convert(a, a->stored.dtype, orlop_tensor_data(a->tensor), orlop_tensor_count(whole), elements);
  }
  return whole;
}

/* `room` is for the sample as it is stored. */
static char *read_sample(const array *a, size_t sample, variation v, void *room, void *target) {
  size_t size = array_sample_size(a);
  if (a->tensor) {
    read_stored(a, sample * size, size, keeps_elements(a) ? target : room);
    if (!keeps_elements(a)) convert(a, a->stored.dtype, room, size, target);
    return NULL;
  }
  v.seed = random_state_for(v.seed, sample);
  char *problem = picture_load(a->pictures.paths.items[sample], &a->format, v, room);
  if (!problem) convert(a, ORLOP_FLOAT32, room, size, target);
  return problem;
}

char *array_gather(const array *a, const size_t *samples, size_t count, variation v,
                   orlop_tensor **gathered) {
  shape batch_shape = shape_of_batch(shape_of_sample(a->fed), count);
  if (a->fed.dtype == ORLOP_STRING) {
    *gathered = gather_strings(a, &batch_shape, samples);
    return NULL;
  }
  if (orlop_dtype_bits(a->stored.dtype) < 8) {
    fail("'%s' holds %s, whose samples cannot be taken apart", a->path,
         orlop_dtype_name(a->stored.dtype));
  }
  *gathered = tensor_of_shape(&batch_shape);
  char *rows = orlop_tensor_mutable_data(*gathered);
  size_t row_size = array_sample_size(a) * orlop_dtype_bits(a->fed.dtype) / 8;
  void *room = allocate(array_sample_size(a), sizeof(double));
  char *problem = NULL;
  for (size_t i = 0; !problem && i < count; i++) {
    problem = read_sample(a, samples[i], v, room, rows + i * row_size);
  }
  free(room);
  return problem;
}

static void print_numbers(const char *title, const double *numbers, size_t count) {
  for (size_t i = 0; i < count; i++) say("%s%g", i ? "/" : title, numbers[i]);
}

void array_print(const array *a) {
  size_t pictures = a->pictures.paths.count, skipped = a->pictures.skipped;
  if (a->tensor) {
    say("%s: %s", a->path, describe(a->stored).text);
  } else {
    say("%s: %zu picture%s", a->path, pictures, plural(pictures));
    if (skipped) say(" (%zu other file%s skipped)", skipped, plural(skipped));
    say(", %s", a->format.crops ? "cropped" : "resized");
  }
  if (!a->tensor || !is_fed_as_stored(a)) say(" as %s", describe(a->fed).text);
  if (a->scaled) say(", %spixels scaled to [0, 1]", a->tensor ? "8-bit " : "");
  if (a->normalized.count && a->stored.dtype == ORLOP_UINT8) {
    print_numbers(", less ", a->normalized.means, MIN(a->normalized.count, 3));
    print_numbers(" over ", a->normalized.deviations, MIN(a->normalized.count, 3));
  } else if (a->normalized.count) {
    say(", each column standardized");
  }
}
