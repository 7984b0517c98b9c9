/* One batch's way through the model: forward, and for training backward. A pass changes nothing of
 * its trainer but the stores that it is to write.
 *
 * Its program takes the batch's inputs, the weights, the statistics, the labels and, late, the
 * gradients of the external terms. It gives the loss, those terms' values, the predictions if they
 * are wanted, the next statistics if they change, and the gradients. */
#ifndef OL_TRAIN_PASS_H
#define OL_TRAIN_PASS_H

#include "runtime/program.h"
#include "train/trainer.h"

typedef struct ol_pass {
  ol_trainer *trainer;
  ol_store *gradients; /* NULL for evaluation */
  bool gives_predictions, updates_statistics;
  uint64_t seed;

  ol_arena arena;
  ol_tensor **inputs; /* references */
  size_t input_count;
  ol_tensor **labels, **cotangents; /* among those */
  ol_tensor **outputs;              /* the stores' tensors, and NULL for the others */
  size_t first_statistic, first_gradient;
  ol_paused_run run;

  const float *summed_loss; /* over all processes, or NULL for one that trains alone */
  bool is_checked;          /* for infinities and NaNs, when it finished */
  double gradient_norm;     /* which that check works out */
} ol_pass;

/* Runs as far as it can without the external gradients. Destroy *pass even if this fails. */
ol_status ol_pass_start(ol_trainer *t, const ol_batch *batch, ol_store *gradients,
                        bool gives_predictions, ol_pass **pass);
void ol_pass_destroy(ol_pass *pass);

/* `predictions` is NULL unless the pass gives them. Each gets a reference. */
ol_status ol_pass_results(const ol_pass *pass, float *loss, ol_tensor **predictions);

ol_status ol_pass_check_cotangents(const ol_pass *pass, ol_tensor *const *cotangents);

float ol_pass_loss(const ol_pass *pass);

/* Runs the rest of a training pass. */
ol_status ol_pass_finish(ol_pass *pass, ol_tensor *const *cotangents);

/* Checks that all that came out is finite, unless the trainer allows otherwise. */
ol_status ol_pass_check(ol_pass *pass);

/* Plans a training pass instead. */
ol_status ol_plan_memory(ol_trainer *t, const ol_batch *batch, orlop_memory_plan *plan);

/* Computes any values in evaluation mode. `outputs` start as NULL. */
ol_status ol_run_trained(ol_trainer *t, const ol_batch *batch, const char *const *names,
                         ol_tensor **outputs, size_t count);

/* In program.c: the `extend` of a pass's recipe, whose context is the pass. */
void ol_extend_pass(ol_builder *b, const void *context, ol_value *const *mapped);

#endif
