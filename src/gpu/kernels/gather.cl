/* Gathers and their gradient. Each entry of the indices first becomes a key: its slot in the upper
 * half, and its own number in the lower. */

FUNCTION uint32_t slot_of(uint64_t key) {
  return (uint32_t)(key >> 32);
}

/* keys, indices, fault. A bad index counts as 0, so that nothing later leaves its buffer. */
KERNEL(find_slots, gather_params) {
  uint32_t entry = THREAD_ID;
  if (entry >= p.entries) return;
  uint32_t slot = (uint32_t)walk_to(p.places, entry).at[0];
#pragma unroll
  for (uint32_t i = 0; i < WALK_AXES; i++) {
    if (i >= p.index_count) continue;
    uint32_t at = entry * p.index_count + i;
    int64_t index = p.has_wide_indices ? BUFFER(int64_t, 1)[at] : BUFFER(int32_t, 1)[at];
    int64_t size = p.sizes[i];
    if (index < -size || index >= size) {
      *BUFFER(uint32_t, 2) = 1;
      index = 0;
    }
    slot += (uint32_t)(index < 0 ? index + size : index) * p.strides[i];
  }
  BUFFER(uint64_t, 0)[entry] = (uint64_t)slot << 32 | entry;
}

/* selection, data, keys */
KERNEL(gather, gather_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t row = i / p.slot_elements;
  uint32_t slot = row / p.entries * p.block_slots + slot_of(BUFFER(uint64_t, 2)[row % p.entries]);
  move_element(BUFFER(char, 0), i, BUFFER(char, 1), slot * p.slot_elements + i % p.slot_elements,
               p.unit);
}

/* sorted, keys. Sorts each run, by counting the smaller keys in it. No two are equal. */
KERNEL(sort_runs, sort_params) {
  if (THREAD_ID >= p.count) return;
  const GLOBAL uint64_t *keys = BUFFER(uint64_t, 1);
  uint64_t key = keys[THREAD_ID];
  uint32_t first = THREAD_ID / p.run * p.run;
  uint32_t place = first;
  for (uint32_t i = first; i < lesser(first + p.run, p.count); i++) place += keys[i] < key;
  BUFFER(uint64_t, 0)[place] = key;
}

/* merged, keys. Merges each pair of sorted runs. */
KERNEL(merge_runs, sort_params) {
  if (THREAD_ID >= p.count) return;
  const GLOBAL uint64_t *keys = BUFFER(uint64_t, 1);
  uint64_t key = keys[THREAD_ID];
  uint32_t own = THREAD_ID / p.run;
  uint32_t other = lesser((own ^ 1u) * p.run, p.count);
  uint32_t low = other;
  uint32_t high = lesser(other + p.run, p.count);
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (keys[middle] < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  BUFFER(uint64_t, 0)[(own & ~1u) * p.run + THREAD_ID % p.run + low - other] = key;
}

/* zeroed d_data, dy, sorted keys. The first entry of each slot sums all of that slot's. */
KERNEL(add_to_slots, gather_params) {
  if (THREAD_ID >= p.count) return;
  const GLOBAL uint64_t *keys = BUFFER(uint64_t, 2);
  uint32_t element = THREAD_ID % p.slot_elements;
  uint32_t row = THREAD_ID / p.slot_elements;
  uint32_t block = row / p.entries;
  uint32_t first = row % p.entries;
  uint32_t slot = slot_of(keys[first]);
  if (first > 0 && slot_of(keys[first - 1]) == slot) return;
  float sum = 0.0f;
  for (uint32_t i = first; i < p.entries && slot_of(keys[i]) == slot; i++)
    sum += BUFFER(float, 1)[(block * p.entries + (uint32_t)keys[i]) * p.slot_elements + element];
  BUFFER(float, 0)[(block * p.block_slots + slot) * p.slot_elements + element] = sum;
}
