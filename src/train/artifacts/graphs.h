/* From a training or an eval graph of ONNX Runtime's to a model that the trainer can take.
 *
 * Parameters become initializers. The nodes that add gradients into buffers go, with those buffers
 * and the flag that resets them, since the trainer does that work. What is left as inputs and
 * outputs is what ONNX Runtime shows its users. */
#ifndef OL_TRAIN_ARTIFACTS_GRAPHS_H
#define OL_TRAIN_ARTIFACTS_GRAPHS_H

#include "train/artifacts/state.h"

/* The lists lie in the model's arena. */
typedef struct {
  ol_model *model;          /* a reference */
  ol_value_list parameters; /* all that it takes from the state, in the order of its inputs */
  ol_value_list weights, statistics; /* those of them that training changes */

  /* Of a training graph: for each weight its gradient, and for each statistic its next value. One
   * that is forward only has neither, and the trainer derives them as for a plain model. */
  bool is_forward_only;
  ol_value_list gradients, next_statistics;
} ol_artifact_graph;

/* Release the model even if these fail. The first gives a nominal state its shapes. The second
 * needs a state whose weights and statistics are in their stores. */
ol_status ol_adopt_training_graph(ol_ort_state *state, const ol_model *written,
                                  ol_artifact_graph *adopted);
ol_status ol_adopt_eval_graph(const ol_ort_state *state, const ol_model *written,
                              ol_artifact_graph *adopted);

#endif
