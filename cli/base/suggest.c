#include "base/suggest.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/common.h"
#include "base/memory.h"

/* The fewest insertions, deletions and replacements that turn one word into the other. */
static size_t edit_distance(const char *from, const char *to) {
  size_t length = strlen(to);
  size_t *row = allocate(length + 1, sizeof *row);
  for (size_t j = 0; j <= length; j++) row[j] = j;
  for (; *from; from++) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= length; j++) {
      size_t replaced = diagonal + (*from != to[j - 1]);
      diagonal = row[j];
      size_t inserted_or_deleted = MIN(row[j], row[j - 1]) + 1;
      row[j] = MIN(replaced, inserted_or_deleted);
    }
  }
  size_t distance = row[length];
  free(row);
  return distance;
}

void suggestion_offer(suggestion *guess, const char *candidate) {
  size_t length = strlen(guess->typed);
  size_t distance = edit_distance(guess->typed, candidate);
  bool abbreviates = length > 3 && strncmp(guess->typed, candidate, length) == 0;
  if (distance > 2 && !abbreviates) return;
  if (!guess->best || distance < guess->distance) {
    guess->best = candidate;
    guess->distance = distance;
  }
}
