/* The trainer. Its programs take the weights as inputs, and write the gradients and the next
 * statistics as outputs; only when all of those are there and finite does anything change. */
#ifndef OL_TRAIN_TRAINER_H
#define OL_TRAIN_TRAINER_H

#include "formats/tensor_set.h"
#include "train/batch.h"
#include "train/lora/lora.h"
#include "train/selection/selection.h"
#include "train/update/gradients.h"
#include "train/update/optimizer.h"

/* Where the loop is in the data. */
typedef struct {
  uint64_t epoch, offset;
  uint64_t loss_samples; /* of this epoch */
  double loss_sum;       /* over those */
  bool is_at_end;        /* the epoch's data has run out, so a stream must not be asked again */
  bool is_evaluated;     /* since the last batch or update */
} ol_position;

struct orlop_trainer {
  ol_engine engine;
  ol_cache programs;
  ol_notes notes;
  ol_objective objective;
  ol_selection selection;
  ol_lora lora;
  struct ol_artifacts *artifacts; /* NULL for a plain model */
  bool recomputes, allows_not_finite;
  unsigned mode; /* a sum of orlop_mode */

  /* What training changes. */
  ol_store weights, statistics;
  ol_gradients gradients;
  ol_optimizer optimizer;
  uint64_t seed, batches; /* together they decide a batch's random numbers */
  ol_position position;
  ol_tensor_set overrides; /* frozen weights to which a checkpoint gave other values */
  ol_tensor_set properties;

  ol_store next_statistics;
  struct ol_pass *waiting; /* for orlop_trainer_backward, or NULL */
  bool is_fitting;
  struct ol_reducer *reducer; /* NULL for a process that trains alone */
};

typedef orlop_trainer ol_trainer;

/* Unless `loads_weights`, the trainer can only be asked what it chose. */
ol_status ol_trainer_create(const ol_model *model, const orlop_trainer_options *options,
                            const orlop_session_options *session_options, bool loads_weights,
                            ol_trainer **trainer);
void ol_trainer_destroy(ol_trainer *t);

/* Drops the forward pass that waits for its gradients. Whatever changes the trainer calls this. */
void ol_trainer_cancel_forward(ol_trainer *t);

/* Before the host reads the weights and statistics, and `with_progress`, the optimizer's state and
 * any gradients that are held. They may be on a device. */
ol_status ol_trainer_fetch(const ol_trainer *t, bool with_progress);

/* Before it changes the weights, the statistics or the optimizer's state. */
ol_status ol_trainer_reclaim(ol_trainer *t);

/* `predictions` is NULL, or has a place for each term of the loss. */
ol_status ol_trainer_step(ol_trainer *t, const ol_batch *batch, float *loss,
                          ol_tensor **predictions);
ol_status ol_trainer_accumulate(ol_trainer *t, const ol_batch *batch, float *loss,
                                ol_tensor **predictions);
ol_status ol_trainer_forward(ol_trainer *t, const ol_batch *batch, float *loss,
                             ol_tensor **predictions);
ol_status ol_trainer_evaluate(ol_trainer *t, const ol_batch *batch, float *loss,
                              ol_tensor **predictions);

ol_status ol_trainer_backward(ol_trainer *t, ol_tensor *const *gradients, size_t count);

/* Between a forward and a backward call too, as PyTorch's users are used to. */
void ol_trainer_reset_gradients(ol_trainer *t);

/* An update by the gradients' sum, or by their mean, which also spends them. */
ol_status ol_trainer_update(ol_trainer *t, bool by_mean);

double ol_trainer_rate(const ol_trainer *t);
ol_status ol_trainer_set_rate(ol_trainer *t, double rate);

/* In fit.c. */
ol_status ol_trainer_fit(ol_trainer *t, const orlop_fit *fit);
void ol_shuffled_samples(const ol_trainer *t, uint64_t total, uint64_t epoch, uint64_t offset,
                         uint64_t *samples, size_t count);

/* In reinitialize.c. */
ol_status ol_trainer_reinitialize(ol_trainer *t, const char *pattern, uint64_t seed);

/* In lora/adapter.c, for a trainer that has an adapter. */
ol_status ol_trainer_adapter(const ol_trainer *t, ol_adapter **adapter);

/* In export.c. With `shares`, the model views the trainer's weights, and must go before they next
 * change. */
ol_status ol_trainer_export(const ol_trainer *t, const char *const *outputs, size_t output_count,
                            bool shares, ol_model **model);

#endif
