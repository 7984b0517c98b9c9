/* The operator records, and finding the one for a model's node. */
#ifndef OL_OPS_OPS_H
#define OL_OPS_OPS_H

#include "graph/builder.h"

#define OL_OP(name) extern const ol_op ol_op_##name;
#include "ops/list.inc"
#undef OL_OP

/* NULL if there is none. Internal operators are never found. */
const ol_op *ol_find_op(const char *domain, const char *name, int64_t opset);

/* Each record in turn, internal ones too; NULL past the last. */
const ol_op *ol_op_at(size_t index);

#endif
