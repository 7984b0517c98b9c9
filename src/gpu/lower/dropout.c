/* Dropout's mask. */
#include "gpu/lower/commands.h"

void ol_lower_dropout_mask(ol_lowering *l, const ol_command *c) {
  dropout_params params = {c->dropout.salt, (uint32_t)c->operands[0].count, c->dropout.threshold};
  OL_LAUNCH(l, "dropout.cl", "dropout_mask", params.count, params, ol_refs_of(c));
}
