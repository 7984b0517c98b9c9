/* OrtOpAttr: an attribute that shape inference reads, or that a kernel makes for CreateOp. */
#ifndef OL_COMPAT_ATTRIBUTES_H
#define OL_COMPAT_ATTRIBUTES_H

#include "compat/values/value.h"
#include "graph/attribute.h"

typedef struct {
  ol_attr attr;
  uint32_t reader_version; /* of the API that the operator was built for */
  ol_arena arena;          /* of one that CreateOpAttr made */
} OrtOpAttr;

#endif
