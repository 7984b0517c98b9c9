/* The iterator under every element-wise operator.
 *
 * It cuts the output into contiguous blocks, and calls a loop on each. An operand that is broadcast
 * within a block, or is not of the loop's type, is first staged in a buffer, where it stays for as
 * long as the following blocks need the same elements. So a loop only ever sees plain arrays, and a
 * scalar or a short row is spread out once per task. */
#ifndef OL_OPS_MATH_BROADCAST_H
#define OL_OPS_MATH_BROADCAST_H

#include "graph/op.h"
#include "kernels/loop.h"

#define OL_MAX_OPERANDS OL_MAP_INPUTS

typedef struct {
  ol_loop_fn *run;
  const void *params;
  orlop_dtype operands, result; /* the types that it works in; if undefined, the tensors' own */
  size_t cost;                  /* of an element, in simple operations; 0 counts as 1 */
} ol_loop;

typedef struct {
  size_t size;
  size_t strides[OL_MAX_OPERANDS]; /* in elements; 0 where an operand is broadcast */
  size_t out_stride;
} ol_broadcast_axis;

typedef struct {
  orlop_dtype dtype;
  size_t element_size;
  bool spread, converted; /* why it is staged */
} ol_broadcast_operand;

/* A block is up to `piece` steps along the axis `split`, with all of the axes after it. */
typedef struct {
  ol_loop loop;
  size_t operand_count;
  ol_broadcast_operand in[OL_MAX_OPERANDS], out;
  int rank, split;
  ol_broadcast_axis axes[OL_MAX_RANK];
  size_t piece, blocks, grain;
} ol_broadcast;

/* Also tells `c` which inputs may be overwritten. */
void ol_broadcast_plan(ol_broadcast *plan, ol_bind *c, const ol_loop *loop);

void ol_broadcast_run(const ol_broadcast *plan, const ol_run *r);

#endif
