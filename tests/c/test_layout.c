/* The arena's layout, on seeded random lifetimes. */
#include "base/random.h"
#include "runtime/layout.h"
#include "support.h"

enum { BLOCKS = 200, DURATION = 120 };

static void check_layout(uint64_t seed) {
  ol_lifetime blocks[BLOCKS];
  ol_lifetime *in_order[BLOCKS];
  size_t alive[DURATION] = {0};
  size_t peak = 0;
  for (size_t i = 0; i < BLOCKS; i++) {
    size_t first = i / 2;
    blocks[i] = (ol_lifetime){ol_random_bits(seed, 2 * i) % 5000, first,
                              first + ol_random_bits(seed, 2 * i + 1) % (DURATION - BLOCKS / 2)};
    in_order[i] = &blocks[i];
    for (size_t time = first; time <= blocks[i].last; time++) {
      alive[time] += blocks[i].size;
      peak = OL_MAX(peak, alive[time]);
    }
  }
  ol_arena scratch = {0};
  size_t size;
  assert_ok(ol_lay_out(in_order, BLOCKS, DURATION, &scratch, &size));
  ol_arena_release(&scratch);
  assert_in_range(size, peak, peak * 3 / 2);

  for (const ol_lifetime *a = blocks; a < blocks + BLOCKS; a++) {
    assert_int_equal(a->offset % OL_ALIGNMENT, 0);
    assert_true(a->offset + a->size <= size);
    for (const ol_lifetime *b = a + 1; b < blocks + BLOCKS && b->first <= a->last; b++) {
      assert_true(a->offset + a->size <= b->offset || b->offset + b->size <= a->offset);
    }
  }
}

static void test_live_blocks_never_overlap(void **state) {
  for (uint64_t seed = 0; seed < 100; seed++) check_layout(seed);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_live_blocks_never_overlap)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
