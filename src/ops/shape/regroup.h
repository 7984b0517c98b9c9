/* A reshape of some neighbouring axes, which leaves the other dimensions as they are: unknown, or
 * even zero. */
#ifndef OL_OPS_SHAPE_REGROUP_H
#define OL_OPS_SHAPE_REGROUP_H

#include "ops/dimensions.h"

/* Replaces the axes [begin, end) by `sizes`, which are positive but for one -1 that takes what is
 * left. */
ol_value *ol_regroup(ol_builder *b, ol_value *x, int begin, int end, ol_int_list sizes);

#endif
