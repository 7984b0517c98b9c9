/* The trainer. Its programs take the weights as inputs, and write the gradients and the next
 * statistics as outputs; only when all of that has succeeded does the update follow. */
#ifndef OL_TRAIN_TRAINER_H
#define OL_TRAIN_TRAINER_H

#include "runtime/feeds.h"
#include "runtime/program.h"
#include "train/optimizer.h"
#include "train/selection.h"
#include "train/store.h"

/* Zeroed options are the defaults. */
struct orlop_trainer_options {
  ol_arena arena;
  const ol_op *loss;
  const char *output;
  ol_optimizer_settings optimizer;
  ol_patterns trainable;
  uint64_t seed;
};

ol_status ol_choose_loss(orlop_trainer_options *options, const char *name);

struct orlop_trainer {
  ol_engine engine;
  ol_cache programs;
  const ol_op *loss;
  uint64_t seed;
  ol_selection selection;
  ol_optimizer optimizer;
  ol_store weights, gradients;
  ol_store statistics, next_statistics;
  bool has_gradients;
};

typedef orlop_trainer ol_trainer;

ol_status ol_trainer_create(const ol_model *model, const orlop_trainer_options *options,
                            const orlop_session_options *session_options, ol_trainer **trainer);
void ol_trainer_destroy(ol_trainer *trainer);

ol_status ol_trainer_step(ol_trainer *trainer, ol_feeds feeds, ol_tensor *labels, float *loss);

ol_status ol_trainer_evaluate(ol_trainer *trainer, ol_feeds feeds, ol_tensor *labels, float *loss,
                              ol_tensor **predictions);

ol_status ol_trainer_export(const ol_trainer *trainer, ol_model **model);

#endif
