#include "train/update/gradients.h"

void ol_gradients_release(ol_gradients *g) {
  ol_store_release(&g->sums);
  ol_store_release(&g->addends);
}

ol_status ol_gradients_open(ol_gradients *g, const ol_value_list *parameters, ol_store **target) {
  if (g->state != OL_GRADIENTS_HELD) {
    ol_gradients_reset(g);
    *target = &g->sums;
    return NULL;
  }
  *target = &g->addends;
  return g->addends.buffer ? NULL : ol_store_init(&g->addends, parameters);
}

void ol_gradients_take(ol_gradients *g, const double *norm) {
  if (g->state == OL_GRADIENTS_HELD) ol_store_swap(&g->sums, &g->addends);
  g->state = OL_GRADIENTS_HELD;
  g->batches++;
  g->knows_norm = norm != NULL;
  if (norm) g->norm = *norm;
}

void ol_gradients_spend(ol_gradients *g) {
  if (g->state == OL_GRADIENTS_HELD) g->state = OL_GRADIENTS_SPENT;
  g->batches = 0;
}

ol_status ol_gradients_scale(ol_gradients *g, const ol_engine *engine, float factor) {
  g->knows_norm = false;
  return ol_store_scale(&g->sums, factor, engine);
}

void ol_gradients_reset(ol_gradients *g) {
  g->state = OL_GRADIENTS_ZERO;
  g->batches = 0;
}

void ol_gradients_edit(ol_gradients *g) {
  if (g->state == OL_GRADIENTS_ZERO) ol_store_zero(&g->sums);
  g->state = OL_GRADIENTS_HELD;
  g->knows_norm = false;
}
