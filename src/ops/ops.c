#include "ops/ops.h"

#include <string.h>

static const ol_op *const records[] = {
#define OL_OP(name) &ol_op_##name,
#include "ops/list.inc"
#undef OL_OP
};

const ol_op *ol_op_at(size_t index) {
  return index < OL_COUNT(records) ? records[index] : NULL;
}

const ol_op *ol_find_op(const char *domain, const char *name, int64_t opset) {
  if (strcmp(domain, OL_INTERNAL) == 0) return NULL;
  for (size_t i = 0; i < OL_COUNT(records); i++) {
    const ol_op *op = records[i];
    if (op->name[0] != name[0] || strcmp(op->name, name) != 0) continue;
    if (strcmp(op->domain ? op->domain : "", domain) != 0) continue;
    if (opset >= op->since && (op->until == 0 || opset <= op->until)) return op;
  }
  return NULL;
}
