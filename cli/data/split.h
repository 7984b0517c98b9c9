/* A seeded share of the samples, held out. The samples are cut into as many stretches as are held
 * out, and each gives a random one. So data that is sorted by class is split evenly, and no table
 * grows with it. */
#ifndef CLI_DATA_SPLIT_H
#define CLI_DATA_SPLIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed, it takes all samples as they are. */
typedef struct {
  size_t total, held;
  uint64_t seed;
  bool takes_held; /* or else the rest */
} split;

/* The place among all samples of the one that this part has at `index`. */
size_t split_sample(const split *s, size_t index);

#endif
