/* The process's tensors that are computed from constants, such as packed weights, found by the
 * fingerprint of how they were computed. Each lives exactly as long as someone holds it.
 * Thread-safe, and usable after a fork. */
#ifndef OL_GRAPH_CONSTANT_CACHE_H
#define OL_GRAPH_CONSTANT_CACHE_H

#include "base/hash.h"
#include "tensor/tensor.h"

/* A session or trainer. It starts zeroed, and must outlive its holds. */
typedef struct {
  atomic_size_t bytes; /* of what it holds, counting each tensor once */
} ol_holder;

/* A counted claim of one holder on one tensor. */
typedef struct ol_hold ol_hold;

/* *hold is NULL if there is no such tensor, or if it would add more than `room` to the holder's
 * bytes. */
ol_status ol_constant_find(ol_holder *holder, ol_hash key, size_t room, ol_hold **hold);

/* Offers `tensor`, which takes up `bytes`. If another thread got there first, the hold is on that
 * one's tensor. */
ol_status ol_constant_share(ol_holder *holder, ol_hash key, ol_tensor *tensor, size_t bytes,
                            ol_hold **hold);

/* Borrowed. */
ol_tensor *ol_hold_tensor(const ol_hold *hold);

void ol_hold_release(ol_hold *hold);

/* How many of the holder's bytes another holds too. */
size_t ol_holder_shared_bytes(const ol_holder *holder);

#endif
