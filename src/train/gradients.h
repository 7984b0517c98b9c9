/* The gradients that a trainer has gathered for its next update. */
#ifndef OL_TRAIN_GRADIENTS_H
#define OL_TRAIN_GRADIENTS_H

#include "runtime/engine.h"
#include "train/store.h"

typedef enum {
  OL_GRADIENTS_ZERO, /* whatever `sums` holds */
  OL_GRADIENTS_HELD, /* the next batch's are added to them */
  OL_GRADIENTS_SPENT /* they can be read, but the next batch's replace them */
} ol_gradients_state;

/* Zeroed, it has to be given `sums`. */
typedef struct {
  ol_gradients_state state;
  ol_store sums;
  ol_store addends; /* made for the first batch that is added to others */
  uint64_t batches; /* in the sums, while they are held */
  bool knows_norm;
  double norm;
} ol_gradients;

void ol_gradients_release(ol_gradients *g);

/* Where the next batch's gradients go. Whatever happens to that store, held gradients stay. */
ol_status ol_gradients_open(ol_gradients *g, const ol_value_list *parameters, ol_store **target);

/* Adds the held gradients, if any, to what was written there. Returns whether there were any. */
bool ol_gradients_add_held(ol_gradients *g, const ol_engine *engine);

/* Makes that sum the gradients. `norm` is its norm, or NULL if that was not worked out. */
void ol_gradients_take(ol_gradients *g, const double *norm);

/* Leaves them to be read, until the next batch's replace them. */
void ol_gradients_spend(ol_gradients *g);

void ol_gradients_scale(ol_gradients *g, const ol_engine *engine, float factor);

void ol_gradients_reset(ol_gradients *g);

/* Lets the caller change `sums`. */
void ol_gradients_edit(ol_gradients *g);

/* The Euclidean norm of all elements. It is finite if and only if they all are. */
ol_status ol_store_norm(const ol_store *store, const ol_engine *engine, double *norm);

#endif
