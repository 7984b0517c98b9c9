/* Which steps go to a device. */
#ifndef OL_RUNTIME_DEVICE_PLACEMENT_H
#define OL_RUNTIME_DEVICE_PLACEMENT_H

#include "runtime/plan.h"

/* `device` if the bound node is to run there, and otherwise NULL. `inputs` are its inputs' blocks.
 */
const ol_device *ol_place_step(const ol_device *device, const ol_bind *bind,
                               ol_block *const *inputs);

#endif
