/* The trainer on ONNX Runtime's artifacts. Its model is the training graph, and a pass takes the
 * gradients that this spells out in place of deriving them. Accumulation and the update are the
 * trainer's own. The eval graph has a second trainer on the same state, which only evaluates. */
#ifndef OL_TRAIN_ARTIFACTS_H
#define OL_TRAIN_ARTIFACTS_H

#include "train/artifacts/graphs.h"
#include "train/trainer.h"

typedef struct ol_artifacts {
  ol_ort_state *state; /* a reference */
  ol_trainer *next;    /* on that state */
  ol_artifact_graph graph;
  ol_trainer *evaluator;   /* owned; may be NULL */
  const ol_trainer *owner; /* of an evaluator; otherwise NULL */
  bool has_optimizer, has_scheduler;
  int64_t warmup_steps, total_steps;
} ol_artifacts;

/* `evaluation`, `optimizer` and `options` may be NULL. */
ol_status ol_trainer_from_artifacts(ol_ort_state *state, const ol_model *training,
                                    const ol_model *evaluation, const ol_model *optimizer,
                                    const orlop_session_options *options, ol_trainer **trainer);

ol_status ol_set_optimizer_graph(ol_trainer *t, const ol_model *optimizer);

/* These do nothing, or succeed, for a trainer of a plain model. */

void ol_artifacts_release(ol_trainer *t);

/* The trainer that evaluates and exports for `t`, which without artifacts is `t` itself. */
ol_status ol_find_evaluator(const ol_trainer *t, ol_trainer **evaluator);

ol_status ol_check_has_elements(const ol_trainer *t);
ol_status ol_check_has_optimizer(const ol_trainer *t);

/* Tells the state and its other trainers of a new step count or rate. */
void ol_share_progress(const ol_trainer *t);

/* In scheduler.c. */
ol_status ol_set_linear_scheduler(ol_trainer *t, int64_t warmup_steps, int64_t total_steps,
                                  float rate);
ol_status ol_step_scheduler(ol_trainer *t);

/* In parameters.c. The arrays have all of the training graph's parameters, one after another. */
ol_status ol_write_state_parameter(ol_ort_state *state, const char *name, const ol_tensor *tensor);
ol_status ol_read_state_flat(const ol_trainer *t, float *elements);
ol_status ol_write_state_flat(const ol_trainer *t, const float *elements);

#endif
