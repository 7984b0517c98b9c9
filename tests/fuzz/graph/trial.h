/* Putting a case through all that a user would, and checking what must hold whatever it is. */
#ifndef FUZZ_GRAPH_TRIAL_H
#define FUZZ_GRAPH_TRIAL_H

#include "base/common.h"

/* Checks, describes, saves, runs, differentiates and trains it. A finding aborts. */
void try_case(ol_bytes bytes);

/* Only runs it, once. */
bool case_runs(ol_bytes bytes);

#endif
