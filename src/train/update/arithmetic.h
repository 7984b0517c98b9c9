/* Arithmetic on whole stores, on the engine's device if it has one. Only a device can make it fail.
 */
#ifndef OL_TRAIN_UPDATE_ARITHMETIC_H
#define OL_TRAIN_UPDATE_ARITHMETIC_H

#include "runtime/engine.h"
#include "train/update/store.h"

/* Moves a store to where the engine works, so that nothing later runs out of memory for it. */
ol_status ol_store_place(const ol_store *store, const ol_engine *engine);

/* For stores of one layout. */
ol_status ol_store_copy(ol_store *to, const ol_store *from, const ol_engine *engine);
ol_status ol_store_add(ol_store *sums, const ol_store *terms, const ol_engine *engine);

ol_status ol_store_scale(ol_store *store, float factor, const ol_engine *engine);

/* The Euclidean norm of all elements. It is finite if and only if they all are, and if it is not,
 * the host's copy is current. This one can also run out of memory. */
ol_status ol_store_norm(const ol_store *store, const ol_engine *engine, double *norm);

/* Runs an OL_DO_ADAM or OL_DO_SGD on tensors [first, end). `stores` has one for each of the
 * command's operands, or NULL where that is left out. */
enum {
  OL_WEIGHTS_STORE,
  OL_GRADIENTS_STORE,
  OL_FIRST_STATE_STORE,
  OL_UPDATE_STORES = OL_FIRST_STATE_STORE + 2
};
ol_status ol_store_update(const ol_command *update, const ol_store *const stores[OL_UPDATE_STORES],
                          size_t first, size_t end, const ol_engine *engine);

#endif
