/* How much memory a program needs, found by planning it without running it. */
#ifndef OL_RUNTIME_MEASURE_H
#define OL_RUNTIME_MEASURE_H

#include "runtime/program.h"

/* The most bytes that a run with these arguments would allocate at once. It stops where a size
 * depends on what has to be computed, and then sets *is_partial.
 *
 * The late inputs are NULL. They are taken to have the shapes of the outputs from `first_answered`
 * on, which must be there when the run pauses. */
ol_status ol_program_measure(ol_program *program, const ol_engine *engine, ol_tensor *const *inputs,
                             ol_tensor *const *outputs, size_t first_answered, size_t *bytes,
                             bool *is_partial);

#endif
