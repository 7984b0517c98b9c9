/* RecurrenceGrad takes gradients back through the steps of a Recurrence, whose attributes it has.
 * What need not wait for the step before is left to the rule, which does it for all steps at once.
 */
#ifndef OL_OPS_RECURRENT_RECURRENCE_GRAD_H
#define OL_OPS_RECURRENT_RECURRENCE_GRAD_H

#include "ops/recurrent/steps.h"

/* Its inputs. The first three are what Recurrence saved; only a GRU needs the hidden states. */
enum {
  OL_BACK_GATES,
  OL_BACK_HIDDEN,
  OL_BACK_INNER,
  OL_BACK_SHAPE,
  OL_BACK_MATRIX,    /* R, laid out without transposing */
  OL_BACK_CANDIDATE, /* its last third apart, if a GRU's reset gate applies before that product */
  OL_BACK_LENGTHS,
  OL_BACK_PEEPHOLES,
  OL_BACK_D_STATES,
  OL_BACK_D_LAST_HIDDEN,
  OL_BACK_D_LAST_CELL,
  OL_BACK_INPUTS
};

/* Its outputs. */
enum {
  OL_D_PROJECTED,
  OL_D_HIDDEN,
  OL_D_CELL,
  OL_D_PEEPHOLES, /* [batch, 3 * hidden]: each sample's share */
  OL_D_PRODUCT,   /* only if a GRU's reset gate applies after it; otherwise it is OL_D_PROJECTED */
  OL_BACK_OUTPUTS
};

#endif
