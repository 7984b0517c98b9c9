/* Passes over a trainer's whole stores. */
#include "gpu/lower/commands.h"

void ol_lower_adam(ol_lowering *l, const ol_command *c) {
  const ol_adam_step *s = &c->adam;
  adam_params params = {.count = c->operands[0].count,
                        .gradient_scale = s->gradient_scale,
                        .decay = s->decay,
                        .keep = s->keep,
                        .mean_step = s->mean_step,
                        .square_step = s->square_step,
                        .square_keep = s->square_keep,
                        .step_size = s->step_size,
                        .square_correction = s->square_correction,
                        .eps = s->eps};
  OL_LAUNCH(l, "updates.cl", "adam", ol_threads_for_elements(params.count), params, ol_refs_of(c));
}

void ol_lower_sgd(ol_lowering *l, const ol_command *c) {
  const ol_sgd_step *s = &c->sgd;
  sgd_params params = {.count = c->operands[0].count,
                       .gradient_scale = s->gradient_scale,
                       .rate = s->rate,
                       .decay = s->decay,
                       .momentum = s->momentum,
                       .nesterov = s->nesterov};
  OL_LAUNCH(l, "updates.cl", "sgd", ol_threads_for_elements(params.count), params, ol_refs_of(c));
}

void ol_lower_blend(ol_lowering *l, const ol_command *c) {
  flat_params params = {c->operands[0].count, .keep = c->keep};
  OL_LAUNCH(l, "updates.cl", "blend", ol_threads_for_elements(params.count), params, ol_refs_of(c));
}

void ol_lower_sum_of_squares(ol_lowering *l, const ol_command *c) {
  flat_params params = {c->operands[1].count};
  size_t threads = ol_threads_for_elements(params.count);
  size_t groups = ol_ceil_div(threads, l->context->dialect.group_size);
  ol_ref sums = ol_scratch(l, groups * sizeof(float));
  OL_LAUNCH(l, "updates.cl", "sum_squares", threads, params, OL_REFS(sums, ol_ref_to(c, 1)));
  ol_reduce_one_axis(l, (ol_axis_reduction){OL_REDUCE_SUM, 1, groups, 1, 1}, ol_ref_to(c, 0), sums);
}
