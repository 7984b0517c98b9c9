/* What the other normalizations share with LayerNormalization. */
#ifndef OL_OPS_NN_LAYER_NORM_H
#define OL_OPS_NN_LAYER_NORM_H

#include "graph/builder.h"

/* Gives float32 or float64 `rows` a mean of 0 and a variance of 1 along their last axis. */
ol_value *ol_normalize_rows(ol_builder *b, ol_value *rows, float epsilon);

#endif
