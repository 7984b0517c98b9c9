/* The samples of one input or target, and their conversion to what a model takes. They are read
 * from their files as they are needed, from any thread. */
#ifndef CLI_DATA_ARRAY_H
#define CLI_DATA_ARRAY_H

#include "data/pictures/folder.h"
#include "data/pictures/resize.h"
#include "tensors/shape.h"

typedef struct {
  char *path; /* for messages; FILE:NAME for one of several */
  char *file;
  orlop_tensor *tensor; /* NULL for pictures */
  picture_list pictures;
  picture_format format;

  shape stored;
  shape fed;         /* the same elements, reshaped and converted */
  bool scaled;       /* 8-bit pixels, divided by 255 */
  scales normalized; /* after that; borrowed */
  size_t scale_run;  /* how many neighbouring elements share one of those */
} array;

/* With no contents yet. */
array array_named(const char *path, const char *file);
void array_release(array *a);

/* Sets the type that is fed, having checked that it holds every element. With `scale_pixels`, uint8
 * that becomes floating-point is scaled to [0, 1]. */
void array_convert_to(array *a, orlop_dtype dtype, bool scale_pixels);

/* The same for a model's input, which is also normalized if it is what `p` has scales for: 8-bit
 * pictures of that size, or rows of that length. */
void array_prepare(array *a, orlop_dtype dtype, const preparation *p);

/* Fails on an infinity or a NaN. */
void array_check_finite(const array *a);

/* Takes the first axis to count samples, and reshapes each to fit `wanted`. */
bool array_fit_samples(array *a, const shape *wanted);

/* Fails, saying that the array does not fit the model's `input`. */
_Noreturn void array_fail_to_fit(const array *a, const orlop_value_info *input);

size_t array_sample_size(const array *a);

/* Part of the stored elements, as a vector of whole samples. Start with a zeroed one. */
typedef struct {
  size_t first; /* element */
  orlop_tensor *tensor;
} chunk;

/* Returns false after the last. To stop before that, release the tensor. */
bool array_next_chunk(const array *a, chunk *c);

/* A new tensor with all of it. Not for pictures. */
orlop_tensor *array_whole(const array *a);

/* Makes a tensor of the samples at these places along the first axis. Returns NULL, or what is
 * wrong with a picture, which the caller frees. */
char *array_gather(const array *a, const size_t *samples, size_t count, variation v,
                   orlop_tensor **gathered);

/* Prints the file's name and shape, and what is done to it, with no newline. */
void array_print(const array *a);

#endif
