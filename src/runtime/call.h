/* Running a segment that is one node with `evaluate`, and that node's subgraphs. */
#ifndef OL_RUNTIME_CALL_H
#define OL_RUNTIME_CALL_H

#include "runtime/engine.h"
#include "runtime/segment.h"

/* Leaves the segment's outputs in `table`. */
ol_status ol_call_segment(ol_segment *segment, ol_engine *engine, ol_tensor **table, uint64_t seed);

#endif
