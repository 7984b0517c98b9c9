/* An element type with dimensions, and the rule by which one shape may stand for another. */
#ifndef CLI_SHAPE_H
#define CLI_SHAPE_H

#include <stdbool.h>

#include "orlop.h"

enum { MAX_RANK = 16, DYNAMIC = -1 };

typedef struct {
  orlop_dtype dtype;
  int rank;               /* DYNAMIC if a model does not say */
  int64_t dims[MAX_RANK]; /* likewise */
} shape;

shape shape_of_tensor(const orlop_tensor *tensor);
shape shape_of_value(const orlop_value_info *value);

shape shape_without_axis(shape whole, int axis);

/* The shape of one sample of a batch, and back. */
shape shape_of_sample(shape batch);
shape shape_of_batch(shape sample, size_t count);

/* The product of the dimensions, none of which may be dynamic. */
size_t shape_count(const shape *s);

/* Whether `actual` has the dimensions of `wanted`, which may have dynamic ones. */
bool shape_matches(const shape *actual, const shape *wanted);

/* Reshapes `*actual` to match `wanted`, if that cannot scramble it: by adding or dropping
 * dimensions of 1, by flattening, or by unflattening. Otherwise returns false. */
bool shape_fit(shape *actual, const shape *wanted);

typedef struct {
  char text[512];
} shape_text;

/* Such as "float32[?,3]", for printing: describe(s).text. */
shape_text describe(shape s);

/* The same for a value of any kind: "sequence of 3". */
shape_text describe_tensor(const orlop_tensor *tensor);

/* With the names of dynamic dimensions, "float32[batch,3]", or else as in "seq(tensor(float))". */
shape_text describe_value(const orlop_value_info *value);

/* Filled with zeros. */
orlop_tensor *tensor_of_shape(const shape *s);

#endif
