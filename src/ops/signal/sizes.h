/* Scalar inputs that give the signal operators a length. */
#ifndef OL_OPS_SIGNAL_SIZES_H
#define OL_OPS_SIGNAL_SIZES_H

#include <inttypes.h>

#include "ops/shape/operands.h"

/* Leaves *size alone if the input is absent, and makes it OL_UNKNOWN while its value is. */
static inline ol_status ol_read_size(ol_operands operands, size_t index, const char *name,
                                     int64_t least, int64_t *size) {
  const ol_type *type = operands.types[index];
  if (!type) return NULL;
  OL_TRY(ol_check_single(name, type));
  *size = OL_UNKNOWN;
  if (!operands.values[index]) return NULL;
  *size = ol_read_int(type->dtype, operands.values[index], 0);
  if (*size >= least && *size <= OL_MAX_ELEMENTS) return NULL;
  return OL_BAD_INPUT("'%s' is %" PRId64 ", but must be from %" PRId64 " to 2^48", name, *size,
                      least);
}

#endif
