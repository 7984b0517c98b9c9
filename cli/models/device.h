/* The GPU, or other device, that --device names. */
#ifndef CLI_MODELS_DEVICE_H
#define CLI_MODELS_DEVICE_H

#include "arguments/options.h"

/* NULL for the CPU. Fails if it is absent. The ranks of one machine take a bare kind's in turn. */
orlop_device *open_device(const options *given);

/* Prints nothing for the CPU, but puts it in the results. */
void print_device(const options *given);

/* The device of each of several ranks, which must all call this together. */
void print_devices_of_ranks(const options *given);

/* Prints the number of threads and the instruction set. */
void print_threads(int threads);

#endif
