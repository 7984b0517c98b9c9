/* Values of any kind: tensors, sequences, maps and absent optionals. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include <stdbool.h>

#include "orlop.h"

/* Whether it is a sequence or a map. */
bool has_items(const orlop_tensor *value);

/* A new reference to the tensor, or for bfloat16 and narrower types, a copy in float32. */
orlop_tensor *widened(const orlop_tensor *tensor);

/* Prints the value's type, range and first elements, on one or two lines. */
void print_result(const char *name, const orlop_tensor *value);

/* For --json: its name, type and shape, and unless there are very many, its elements. */
void put_result(const char *name, const orlop_tensor *value);

/* Likewise for a description, where a dynamic dimension is -1. */
void put_value(const orlop_value_info *value);

#endif
