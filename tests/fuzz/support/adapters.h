/* What the targets for adapters share. */
#ifndef FUZZ_SUPPORT_ADAPTERS_H
#define FUZZ_SUPPORT_ADAPTERS_H

#include <stdbool.h>

#include "orlop.h"

/* Matches it with a small model, merges it and runs with it. Returns whether all of that worked. */
bool fuzz_apply_adapter(const orlop_adapter *adapter);

#endif
