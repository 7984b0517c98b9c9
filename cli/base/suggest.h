/* Guessing what a mistyped word was meant to be. */
#ifndef CLI_SUGGEST_H
#define CLI_SUGGEST_H

#include <stddef.h>

/* Set `typed`, offer each candidate, and read `best`, which stays NULL if none is close. */
typedef struct {
  const char *typed;
  const char *best;
  size_t distance;
} suggestion;

void suggestion_offer(suggestion *guess, const char *candidate);

#endif
