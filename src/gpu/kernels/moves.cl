/* Kernels that only move elements. */

KERNEL(zero, flat_params) {
  FOR_EACH_ELEMENT(i, p.count) {
    if (p.unit == 4) {
      BUFFER(uint32_t, 0)[i] = 0;
    } else {
      BUFFER(uint8_t, 0)[i] = 0;
    }
  }
}

KERNEL(move, flat_params) {
  FOR_EACH_ELEMENT(i, p.count) {
    move_element(BUFFER(char, 0), (int64_t)i, BUFFER(char, 1), (int64_t)i, p.unit);
  }
}

KERNEL(copy, copy_params) {
  if (THREAD_ID >= p.count) return;
  places where = walk_to(p.walk, THREAD_ID);
  move_element(BUFFER(char, 0), where.at[0], BUFFER(char, 1), where.at[1], p.unit);
}
