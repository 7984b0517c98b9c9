/* Seeded changes to an input, for builds without libFuzzer. */
#ifndef FUZZ_DRIVER_MUTATE_H
#define FUZZ_DRIVER_MUTATE_H

#include "base/common.h"

/* The most bytes that fuzz_mutate adds, and that fuzz_randomize makes. */
#define FUZZ_GROWTH 1024

/* Both return the new size. The same `stream` gives the same result. */
size_t fuzz_mutate(uint8_t *data, size_t size, uint64_t stream);
size_t fuzz_randomize(uint8_t *data, uint64_t stream);

#endif
