#include "ops/index/order.h"

#include <math.h>
#include <string.h>

#define SIGN_BIT OL_BIT(63)

/* `bits` are a float's, with its sign in the highest place. Negating leaves low zeros as they are,
 * so that the sort can skip them. */
static uint64_t float_key(uint64_t bits) {
  return bits & SIGN_BIT ? 0 - bits : bits | SIGN_BIT;
}

uint64_t ol_order_key(orlop_dtype dtype, const void *data, size_t index) {
  if (dtype == ORLOP_FLOAT32) {
    float x = ((const float *)data)[index];
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? UINT64_MAX : float_key((uint64_t)bits << 32);
  }
  if (dtype == ORLOP_FLOAT64) {
    double x = ((const double *)data)[index];
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return isnan(x) ? UINT64_MAX : float_key(bits);
  }
  if (dtype == ORLOP_UINT64) return ((const uint64_t *)data)[index];
  return (uint64_t)ol_read_int(dtype, data, index) ^ SIGN_BIT;
}

static void sort_by_insertion(ol_ranked *entries, size_t count) {
  for (size_t i = 1; i < count; i++) {
    ol_ranked entry = entries[i];
    size_t place = i;
    for (; place > 0 && entries[place - 1].key > entry.key; place--)
      entries[place] = entries[place - 1];
    entries[place] = entry;
  }
}

static void sort_by_byte(const ol_ranked *from, size_t count, int shift, ol_ranked *to) {
  size_t places[256] = {0};
  for (size_t i = 0; i < count; i++) places[from[i].key >> shift & 0xff]++;
  for (size_t byte = 0, total = 0; byte < OL_COUNT(places); byte++) {
    size_t size = places[byte];
    places[byte] = total;
    total += size;
  }
  for (size_t i = 0; i < count; i++) to[places[from[i].key >> shift & 0xff]++] = from[i];
}

/* A radix sort over the bytes in which the keys differ. */
void ol_sort_ranked(ol_ranked *entries, size_t count, ol_ranked *spare) {
  if (count <= 48) {
    sort_by_insertion(entries, count);
    return;
  }
  uint64_t differing = 0;
  for (size_t i = 1; i < count; i++) differing |= entries[i].key ^ entries[0].key;
  ol_ranked *from = entries, *to = spare;
  for (int shift = 0; shift < 64; shift += 8) {
    if (!(differing >> shift & 0xff)) continue;
    sort_by_byte(from, count, shift, to);
    ol_ranked *sorted = to;
    to = from;
    from = sorted;
  }
  if (from != entries) memcpy(entries, from, count * sizeof *entries);
}
