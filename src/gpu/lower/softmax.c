/* Softmax, LogSoftmax and Softmax's gradient, along rows. */
#include "gpu/lower/commands.h"

void ol_lower_softmax(ol_lowering *l, const ol_command *c) {
  const ol_rows_command *r = &c->rows;
  softmax_params params = {ol_teams(l, r->rows, r->columns, /*across=*/false),
                           (uint32_t)r->columns};
  const char *name = c->kind == OL_DO_LOG_SOFTMAX ? "log_softmax" : "softmax_grad";
  if (c->kind == OL_DO_SOFTMAX) {
    int last = r->walk.rank - 1;
    name = "softmax";
    params.x_step = (uint32_t)r->walk.axes[last].strides[1];
    params.bias_step = (uint32_t)r->walk.axes[last].strides[2];
    params.clears_nan = r->clears_nan;
    params.rows = ol_walk_params(&r->walk, last);
  }
  OL_LAUNCH(l, "softmax.cl", name, ol_threads_of(params.teams), params, ol_refs_of(c));
}
