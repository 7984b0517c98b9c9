/* The source code of an element-wise kernel, which is written for each chain of functions. Shapes
 * are parameters, so a new one compiles nothing. */
#ifndef OL_GPU_LOWER_FORMULAS_H
#define OL_GPU_LOWER_FORMULAS_H

#include "base/text.h"
#include "kernels/commands.h"

/* In terms of the operands a, b and c, and the constants k0, k1 and k2. Either may be NULL. */
typedef struct {
  const char *name;
  const char *floats, *integers; /* bools are among the integers */
} ol_formula;

/* Ends with one that has no name. */
extern const ol_formula ol_formulas[];

bool ol_has_formulas(const ol_command *map);

#define OL_MAP_FILES "elements.cl functions.cl"

/* For such a command: the kernel "map", which follows those files. */
void ol_write_map_kernel(const ol_command *map, ol_text *source);

#endif
