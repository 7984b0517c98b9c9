/* Which operators the cases have reached. If the variable ORLOP_FUZZ_REACH is set, the process
 * prints that as it ends. Only nodes that write an output of the main graph count. */
#ifndef FUZZ_GRAPH_REACH_H
#define FUZZ_GRAPH_REACH_H

#include "case.h"

void note_run(const ol_model *model);

/* Counts the nodes that write one of `of`, and read a value whose gradient is not all zero. */
void note_gradients(const ol_model *model, const named_tensors *of, const named_tensors *gradients);

#endif
