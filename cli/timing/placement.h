/* Which of a model's operators a device leaves to the CPU, and the copies that this causes. */
#ifndef CLI_TIMING_PLACEMENT_H
#define CLI_TIMING_PLACEMENT_H

#include "arguments/options.h"

/* From the profile of one warmed-up run, or with --train one step, as `bench` would make it. */
void print_placement(const options *given);

#endif
