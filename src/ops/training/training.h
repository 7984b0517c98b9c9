/* The standard's operators for training inside a graph. */
#ifndef OL_OPS_TRAINING_TRAINING_H
#define OL_OPS_TRAINING_TRAINING_H

#define OL_TRAINING_DOMAIN "ai.onnx.preview.training"

#endif
