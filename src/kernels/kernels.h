/* The vector kernels of one instruction set. Each file in vector/ is compiled once for each set,
 * and fills one of these tables. Kernels never allocate, fail or start threads. */
#ifndef OL_KERNELS_KERNELS_H
#define OL_KERNELS_KERNELS_H

#include "base/status.h"

/* One entry for each file in vector/. The header of the same name declares its table. */
#define OL_KERNEL_FAMILIES(X) \
  X(binary)                   \
  X(affine)                   \
  X(convert)                  \
  X(reduce)                   \
  X(unary)                    \
  X(codes)                    \
  X(integer)                  \
  X(depthwise)                \
  X(matrix)                   \
  X(norm)                     \
  X(patches)                  \
  X(pooling)                  \
  X(optimizer)                \
  X(softmax)                  \
  X(transpose)                \
  X(winograd)

typedef struct {
  const char *name;
  unsigned needs; /* OL_CPU_ features */
#define OL_FAMILY_MEMBER(family) const struct ol_##family##_kernels *family;
  OL_KERNEL_FAMILIES(OL_FAMILY_MEMBER)
#undef OL_FAMILY_MEMBER
} ol_kernels;

/* The sets that this CPU can run, best first; NULL past the last. */
const ol_kernels *ol_available_kernels(size_t index);

/* The best set, or the one that ORLOP_ISA names. */
ol_status ol_choose_kernels(const ol_kernels **kernels);

#endif
