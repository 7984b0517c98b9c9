/* Attributes that choose the element type of an output. */
#ifndef OL_OPS_DTYPE_ATTRIBUTE_H
#define OL_OPS_DTYPE_ATTRIBUTE_H

#include <inttypes.h>

#include "graph/attribute.h"

/* Fails if the attribute names a type that is not among `allowed`. */
static inline orlop_dtype ol_attr_output_dtype(ol_attr_reader *reader, const char *name,
                                               ol_dtypes allowed, orlop_dtype fallback) {
  const ol_attr *attr = ol_attr_get(reader, name, OL_ATTR_INT);
  if (!attr) return fallback;
  if (ol_dtype_valid(attr->i) && ol_dtype_in((orlop_dtype)attr->i, allowed))
    return (orlop_dtype)attr->i;
  ol_attr_reject(reader,
                 "attribute '%s' is %" PRId64 ", which is not a type that the output can have",
                 name, attr->i);
  return fallback;
}

#endif
