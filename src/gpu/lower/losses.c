/* The losses, with their gradients. */
#include "gpu/lower/commands.h"

enum { LOSS, GRADIENT, PREDICTIONS, LABELS, CLASS_WEIGHTS, FAULT, DIVISOR };

/* The kernels see labels as floats, which count this far exactly. */
#define LARGEST_LABEL (INT64_C(1) << 24)

bool ol_can_score(const ol_command *c) {
  const ol_loss_command *loss = &c->loss;
  return ol_can_convert(c->operands[LABELS].dtype) && loss->classes < (size_t)LARGEST_LABEL &&
         loss->ignore_index < LARGEST_LABEL && loss->ignore_index > -LARGEST_LABEL;
}

/* `count` is that of the terms of the mean. */
static loss_params loss_params_of(const ol_command *c, size_t count) {
  const ol_loss_command *loss = &c->loss;
  return (loss_params){.kind = loss->kind,
                       .count = (uint32_t)count,
                       .classes = (uint32_t)loss->classes,
                       .class_stride = (uint32_t)loss->class_stride,
                       .soft = loss->soft,
                       .ignored = (float)loss->ignore_index,
                       .smoothing = loss->smoothing,
                       .delta = loss->delta};
}

void ol_lower_cross_entropy(ol_lowering *l, const ol_command *c) {
  size_t rows = c->operands[PREDICTIONS].count / c->loss.classes;
  loss_params params = loss_params_of(c, rows);
  ol_refs refs = ol_refs_of(c);
  refs.at[LABELS] = ol_as_floats(l, &c->operands[LABELS]);
  if (!params.soft) {
    refs.at[LOSS] = refs.at[DIVISOR] = ol_scratch(l, sizeof(float));
    params.teams = ol_teams(l, 1, rows, /*across=*/false);
    OL_LAUNCH(l, "losses.cl", "weigh_labels", ol_threads_of(params.teams), params, refs);
  }
  refs.at[LOSS] = ol_scratch(l, rows * sizeof(float));
  params.teams = ol_teams(l, rows, params.classes, /*across=*/params.class_stride > 1);
  OL_LAUNCH(l, "losses.cl", "cross_entropy", ol_threads_of(params.teams), params, refs);
  ol_reduce_one_axis(l, (ol_axis_reduction){OL_REDUCE_SUM, 1, rows, 1, 1}, ol_ref_to(c, LOSS),
                     refs.at[LOSS]);
}

void ol_lower_pointwise_loss(ol_lowering *l, const ol_command *c) {
  size_t count = c->operands[PREDICTIONS].count;
  loss_params params = loss_params_of(c, count);
  ol_refs refs = ol_refs_of(c);
  refs.at[LABELS] = ol_as_floats(l, &c->operands[LABELS]);
  refs.at[LOSS] = ol_scratch(l, count * sizeof(float));
  OL_LAUNCH(l, "losses.cl", "pointwise_loss", count, params, refs);
  ol_reduce_one_axis(l, (ol_axis_reduction){OL_REDUCE_SUM, 1, count, 1, (float)count},
                     ol_ref_to(c, LOSS), refs.at[LOSS]);
}
