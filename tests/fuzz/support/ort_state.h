/* What the targets for ONNX Runtime's checkpoints share. */
#ifndef FUZZ_SUPPORT_ORT_STATE_H
#define FUZZ_SUPPORT_ORT_STATE_H

#include <stdbool.h>

#include "orlop.h"

/* Takes a step with the graphs in tests/data/artifacts. Returns false if they refuse the state. */
bool fuzz_train_ort_state(orlop_ort_state *state);

/* Reads all of it, checks that it comes back the same from a new file, trains and releases it. */
void fuzz_try_ort_state(orlop_ort_state *state);

#endif
