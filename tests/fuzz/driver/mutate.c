#include "driver/mutate.h"

#include <string.h>

#include "base/random.h"

#define MOST_CHANGES 4
#define LONGEST_RUN (FUZZ_GROWTH / MOST_CHANGES)

typedef struct {
  uint64_t stream;
  uint64_t drawn;
} dice;

static size_t below(dice *d, size_t bound) {
  return (size_t)(ol_random_bits(d->stream, d->drawn++) % bound);
}

/* Writes a number at the edge of some width, such as 0, -1 or INT32_MAX. */
static void write_edge(dice *d, uint8_t *at, size_t room) {
  size_t width = (size_t)1 << below(d, 4);
  uint64_t base = below(d, 2) ? OL_BIT(8 * width - 1) : 0;
  uint64_t value = base + below(d, 3) - 1;
  memcpy(at, &value, OL_MIN(width, room));
}

/* Most changes keep the size, since a shift spoils every offset of a binary format. */
static size_t change(dice *d, uint8_t *data, size_t size) {
  size_t offset = below(d, size);
  uint8_t *at = data + offset;
  size_t room = size - offset;
  size_t run = 1 + below(d, OL_MIN(room, LONGEST_RUN));
  switch (below(d, 12)) {
    case 0:
      return offset;
    case 1:
      memmove(at, at + run, room - run);
      return size - run;
    case 2:
      memmove(at + run, at, room);
      return size + run;
    case 3:
      memmove(at, data + below(d, size - run + 1), run);
      return size;
    case 4:
    case 5:
      write_edge(d, at, room);
      return size;
    case 6:
    case 7:
      *at = (uint8_t)below(d, 256);
      return size;
    case 8:
    case 9:
      *at = (uint8_t)(*at + below(d, 9) - 4);
      return size;
    default:
      *at ^= (uint8_t)OL_BIT(below(d, 8));
      return size;
  }
}

size_t fuzz_mutate(uint8_t *data, size_t size, uint64_t stream) {
  dice d = {stream};
  size_t changes = below(&d, 2) ? 1 : 1 + below(&d, MOST_CHANGES);
  for (size_t i = 0; i < changes && size; i++) size = change(&d, data, size);
  return size;
}

size_t fuzz_randomize(uint8_t *data, uint64_t stream) {
  dice d = {stream};
  size_t size = 1 + below(&d, FUZZ_GROWTH);
  for (size_t i = 0; i < size; i++) data[i] = (uint8_t)below(&d, 256);
  return size;
}
