/* The most memory that the library takes, for all its users in the process together. A system that
 * overcommits grants more than it has, and then kills the process that touches it. So tensors and
 * arenas, whose sizes files decide, are counted here before they are written. */
#ifndef OL_BASE_CEILING_H
#define OL_BASE_CEILING_H

#include "base/common.h"

#define OL_CEILING_VARIABLE "ORLOP_MEMORY_CEILING"

/* What a block is taken to cost besides its bytes: the heap's header, and a tensor that owns it. */
#define OL_BLOCK_OVERHEAD ((size_t)384)

/* What that variable says, or else seven eighths of ol_memory_size. It is read once. */
size_t ol_memory_ceiling(void);

/* The largest block that could be claimed now. */
size_t ol_memory_room(void);

/* Counts a block, or returns false if there is no room for it. */
bool ol_claim_block(size_t size);
void ol_unclaim_block(size_t size);

#endif
