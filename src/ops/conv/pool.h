/* Pool is channels-last pooling, and PoolGrad(dy, x, y) its gradient. */
#ifndef OL_OPS_CONV_POOL_H
#define OL_OPS_CONV_POOL_H

#include "ops/conv/geometry.h"

typedef enum { OL_POOL_MAX, OL_POOL_AVERAGE, OL_POOL_AVERAGE_WITH_PADDING } ol_pool_kind;

typedef struct {
  ol_window_params window;
  ol_pool_kind kind;
} ol_pooling_params;

#endif
