/* A data file, and the conversion of its elements to what a model takes. */
#ifndef CLI_ARRAY_H
#define CLI_ARRAY_H

#include "tensors/shape.h"

typedef struct {
  const char *path;
  orlop_tensor *tensor;
  shape stored;
  shape fed;   /* the same elements, reshaped and converted */
  bool scaled; /* 8-bit pixels, divided by 255 */
} array;

/* `fed` starts as `stored`. */
array array_load(const char *path);
void array_release(array *a);

/* Sets the type that is fed, having checked that it holds every element. With `scale_pixels`, uint8
 * that becomes floating-point is scaled to [0, 1]. */
void array_convert_to(array *a, orlop_dtype dtype, bool scale_pixels);

/* Fails on an infinity or a NaN. */
void array_check_finite(const array *a);

/* Takes the first axis to count samples, and reshapes each to fit `wanted`. */
bool array_fit_samples(array *a, const shape *wanted);

/* Fails, saying that the array does not fit the model's `input`. */
_Noreturn void array_fail_to_fit(const array *a, const orlop_value_info *input);

/* New tensors: all of the array, or the samples at these places along the first axis. */
orlop_tensor *array_whole(const array *a);
orlop_tensor *array_gather(const array *a, const size_t *samples, size_t count);

/* Prints the file's name and shape, and what is done to it, with no newline. */
void array_print(const array *a);

#endif
