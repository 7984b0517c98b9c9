/* What a fuzz target defines, for libFuzzer and for replay.c alike. */
#ifndef FUZZ_DRIVER_TARGET_H
#define FUZZ_DRIVER_TARGET_H

#include <stddef.h>
#include <stdint.h>

/* Tries one input and returns 0. A finding ends the process. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

typedef void fuzz_seed_fn(const void *data, size_t size);

/* Hands each seed to `add`, which copies it. A target that leaves this out starts from random
 * bytes. */
__attribute__((weak)) void fuzz_make_seeds(fuzz_seed_fn *add);

#endif
