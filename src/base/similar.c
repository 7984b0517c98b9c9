#include "base/similar.h"

#include <string.h>

#define MOST_EDITS ((size_t)8)
#define SHORTEST_PART 3

static bool same_letter(char a, char b) {
  int lower = a | 0x20;
  return a == b || (lower == (b | 0x20) && lower >= 'a' && lower <= 'z');
}

/* The fewest insertions, deletions and replacements from `a` to `b`, or SIZE_MAX beyond `most`.
 *
 * This is Ukkonen's method: for each number of edits, how far into `a` each diagonal of the usual
 * table can get. Equal stretches, which most of a graph's names share, cost one comparison a byte.
 */
static size_t edit_distance(const char *a, ptrdiff_t a_length, const char *b, ptrdiff_t b_length,
                            size_t most) {
  ptrdiff_t goal = b_length - a_length;
  if ((size_t)OL_MAX(goal, -goal) > most) return SIZE_MAX;
  const ptrdiff_t unreached = PTRDIFF_MIN / 2;
  ptrdiff_t diagonals[2 * MOST_EDITS + 3];
  for (size_t i = 0; i < OL_COUNT(diagonals); i++) diagonals[i] = unreached;
  ptrdiff_t *reach = diagonals + MOST_EDITS + 1;
  reach[0] = -1;

  for (ptrdiff_t edits = 0; edits <= (ptrdiff_t)most; edits++) {
    ptrdiff_t first = OL_MAX(-edits, -a_length);
    ptrdiff_t left = reach[first - 1];
    for (ptrdiff_t d = first; d <= OL_MIN(edits, b_length); d++) {
      ptrdiff_t end = OL_MIN(a_length, b_length - d);
      ptrdiff_t advanced = OL_MAX(reach[d], reach[d + 1]) + 1;
      ptrdiff_t at = OL_MAX(left, advanced);
      at = OL_MIN(at, end);
      while (at < end && same_letter(a[at], b[at + d])) at++;
      left = reach[d];
      reach[d] = at;
      if (d == goal && at == a_length) return (size_t)edits;
    }
  }
  return SIZE_MAX;
}

void ol_similar_offer(ol_similar *similar, const char *name) {
  size_t typed_length = strlen(similar->typed);
  size_t length = strlen(name);
  size_t most = OL_MIN((typed_length + 1) / 3, MOST_EDITS);
  size_t to_beat = SIZE_MAX;
  if (similar->count == OL_MOST_SIMILAR) to_beat = similar->closest[OL_MOST_SIMILAR - 1].distance;

  size_t distance = edit_distance(similar->typed, (ptrdiff_t)typed_length, name, (ptrdiff_t)length,
                                  OL_MIN(most, to_beat));
  if (distance == SIZE_MAX && typed_length >= SHORTEST_PART && strstr(name, similar->typed)) {
    distance = length - typed_length;
  }
  if (distance >= to_beat) return;

  if (similar->count < OL_MOST_SIMILAR) similar->count++;
  size_t place = similar->count - 1;
  for (; place && similar->closest[place - 1].distance > distance; place--) {
    similar->closest[place] = similar->closest[place - 1];
  }
  similar->closest[place].name = name;
  similar->closest[place].distance = distance;
}
