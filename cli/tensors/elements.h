/* A tensor's elements as doubles, whatever their type. */
#ifndef CLI_ELEMENTS_H
#define CLI_ELEMENTS_H

#include <stdbool.h>

#include "orlop.h"

/* Whether the type is one of the real numbers or bool that the functions below take. */
bool is_number_type(orlop_dtype dtype);
bool is_float_type(orlop_dtype dtype);

/* The type of each half of a complex number; any other type is its own. */
orlop_dtype part_type(orlop_dtype dtype);

double read_element(orlop_dtype dtype, const void *data, size_t index);

/* Whether a floating-point type has the range for `value`, or another type holds it exactly. */
bool type_holds(orlop_dtype dtype, double value);

/* An integer type must hold the value. A floating-point one overflows to an infinity. */
void write_element(orlop_dtype dtype, void *data, size_t index, double value);

#endif
