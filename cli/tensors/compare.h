/* Comparing values of any kind. */
#ifndef CLI_COMPARE_H
#define CLI_COMPARE_H

#include <stdbool.h>

#include "orlop.h"

/* Floats may differ by atol + rtol * |expected|, and integers by atol. */
typedef struct {
  double rtol, atol;
  bool atol_is_relative; /* to the largest expected magnitude, and for floats alone */
} tolerance;

/* Says how the values differ, in a string that the caller frees; NULL if they agree. */
char *find_difference(const orlop_tensor *actual, const orlop_tensor *expected, tolerance allowed);

#endif
