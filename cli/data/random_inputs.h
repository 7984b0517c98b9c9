/* Made-up data for benchmarks and checks. */
#ifndef CLI_RANDOM_INPUTS_H
#define CLI_RANDOM_INPUTS_H

#include "data/feed.h"
#include "tensors/shape.h"

/* Floating-point elements lie in [0, 1), and integers in [0, limit). Other types are zero. */
orlop_tensor *random_tensor(const shape *s, size_t limit, uint64_t *state);

/* Makes each tensor that `inputs` lacks, and prints its shape. That comes from --shape, or else
 * from the model. A dynamic dimension is as large as one of its name in another input; failing
 * that, it is --batch-size if it comes first, and otherwise 1, with a note. */
void add_random_inputs(feed *inputs, const orlop_model *model, const options *given,
                       uint64_t *state);

/* The argument of --shape for `input`. */
shape parse_shape(const options *given, const char *text, const orlop_value_info *input);

#endif
