/* Running a segment that is one node with `evaluate`, and that node's subgraphs. */
#ifndef OL_RUNTIME_CALL_H
#define OL_RUNTIME_CALL_H

#include "runtime/engine.h"
#include "runtime/segment.h"

/* Leaves the segment's outputs in `table`. */
ol_status ol_call_segment(ol_segment *segment, ol_engine *engine, ol_tensor **table, uint64_t seed);

/* What the plug-in's `start` made for the engine that is calling. NULL if its model lacks it. */
void *ol_call_plugin_state(const ol_call *c, const orlop_plugin *plugin);

#endif
