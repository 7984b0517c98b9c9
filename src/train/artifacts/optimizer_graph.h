/* Reading an optimizer graph of ONNX Runtime's as settings of the trainer's own optimizer. */
#ifndef OL_TRAIN_ARTIFACTS_OPTIMIZER_GRAPH_H
#define OL_TRAIN_ARTIFACTS_OPTIMIZER_GRAPH_H

#include "graph/model.h"
#include "train/update/settings.h"

/* Refuses a graph that does anything but clip the gradients and take one optimizer's step. */
ol_status ol_read_optimizer_graph(const ol_model *model, ol_settings *settings);

#endif
