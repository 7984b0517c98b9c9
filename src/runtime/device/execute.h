/* Following a plan that uses a device. A block is copied to the other side only when it is needed
 * there. */
#ifndef OL_RUNTIME_DEVICE_EXECUTE_H
#define OL_RUNTIME_DEVICE_EXECUTE_H

#include "runtime/plan.h"

/* As ol_execute. An internal output may stay on the device, as its tensor's mirror.
 *
 * A kernel can only say that it met a bad element, and not which. Then this sets *has_faulted and
 * leaves the outputs unfinished, and the CPU must follow the plan, to put the error into words. */
ol_status ol_execute_on_device(ol_plan *plan, const ol_segment *segment, ol_engine *engine,
                               ol_tensor **table, uint64_t seed, bool *has_faulted);

#endif
