/* Reductions, as trees of fixed shape. */
#include "gpu/lower/commands.h"

void ol_reduce_one_axis(ol_lowering *l, ol_axis_reduction r, ol_ref y, ol_ref x) {
  bool across = r.inner > 1;
  size_t chunk = ol_team_chunk(l, across);
  size_t chunks;
  do {
    chunks = ol_ceil_div(r.length, chunk);
    size_t items = r.outer * chunks * r.inner;
    reduce_params params = {.teams = ol_teams(l, items, OL_MIN(r.length, chunk), across),
                            .kind = r.kind,
                            .length = (uint32_t)r.length,
                            .inner = (uint32_t)r.inner,
                            .chunk = (uint32_t)chunk,
                            .chunks = (uint32_t)chunks,
                            .divisor = chunks == 1 ? r.divisor : 1};
    ol_ref result = chunks == 1 ? y : ol_scratch(l, items * sizeof(float));
    OL_LAUNCH(l, "reduce.cl", "reduce", ol_threads_of(params.teams), params, OL_REFS(result, x));
    x = result;
    r.length = chunks;
  } while (chunks > 1);
}

/* From the last axis to the first, a run of reduced axes at a time. */
void ol_lower_reduce(ol_lowering *l, const ol_command *c) {
  const ol_reduce_command *r = &c->reduce;
  size_t result_count = c->operands[0].count;
  size_t count = c->operands[1].count;
  size_t terms = count / result_count;
  ol_ref x = ol_ref_to(c, 1);
  size_t inner = 1;
  for (int axis = r->rank - 1; count > result_count;) {
    for (; !(r->axes >> axis & 1) || r->dims[axis] == 1; axis--) inner *= r->dims[axis];
    size_t length = 1;
    for (; axis >= 0 && (r->axes >> axis & 1 || r->dims[axis] == 1); axis--)
      length *= r->dims[axis];
    count /= length;

    bool is_last = count == result_count;
    float divisor = is_last && r->reducer == OL_REDUCE_MEAN ? (float)terms : 1;
    ol_ref y = is_last ? ol_ref_to(c, 0) : ol_scratch(l, count * sizeof(float));
    ol_reduce_one_axis(l, (ol_axis_reduction){r->reducer, count / inner, length, inner, divisor}, y,
                       x);
    x = y;
  }
}
