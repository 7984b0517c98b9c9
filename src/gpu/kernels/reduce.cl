/* One pass of a reduction. */

FUNCTION float neutral_for(uint32_t kind) {
  if (kind == REDUCE_MAX) return -INFINITY;
  if (kind == REDUCE_MIN) return INFINITY;
  return kind == REDUCE_PRODUCT ? 1.0f : 0.0f;
}

/* y, x */
KERNEL(reduce, reduce_params) {
  SHARED float room[GROUP_SIZE];
  team t = join_team(p.teams);
  uint32_t part = t.item / p.inner;
  uint32_t first = part % p.chunks * p.chunk;
  uint32_t start = part / p.chunks * p.length * p.inner + t.item % p.inner;
  float total = neutral_for(p.kind);
  FOR_OWN(i, t, first, lesser(first + p.chunk, p.length)) {
    total = combined(p.kind, total, BUFFER(float, 1)[start + i * p.inner]);
  }
  total = team_total(room, t, p.kind, total);
  if (t.works && t.lane == 0) BUFFER(float, 0)[t.item] = total / p.divisor;
}
