/* A profile as Chrome's trace JSON, with the fields that readers of ONNX Runtime's expect. */
#ifndef OL_RUNTIME_TRACE_H
#define OL_RUNTIME_TRACE_H

#include "base/sink.h"
#include "runtime/profile.h"

/* Runs may go on recording meanwhile, and their events are left out. */
void ol_write_trace(const ol_profile *profile, ol_sink *sink);

#endif
