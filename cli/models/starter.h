/* Small models to start from. */
#ifndef CLI_MODELS_STARTER_H
#define CLI_MODELS_STARTER_H

#include "tensors/shape.h"

typedef struct {
  shape sample;
  shape widths; /* of the hidden layers; of rank 0 for the default */
  int64_t outputs;
  uint64_t seed;
} starter;

orlop_model *starter_mlp(starter s);

/* The sample is channels, height and width. */
orlop_model *starter_cnn(starter s);

#endif
