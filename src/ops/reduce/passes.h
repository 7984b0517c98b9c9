/* Computes a reduction over any axes as a series of passes.
 *
 * A pass sees its input as [outer, length, inner], and reduces fixed chunks of `length`. What is
 * left of that axis goes to the next pass. So a long sum is a shallow tree, which is accurate, runs
 * in parallel, and has the same bits at every thread count. */
#ifndef OL_OPS_REDUCE_PASSES_H
#define OL_OPS_REDUCE_PASSES_H

#include "graph/op.h"
#include "kernels/reduce.h"

typedef struct {
  size_t outer, length, inner;
  size_t chunk, chunks, bands;
  size_t result_offset; /* in the scratch memory */
} ol_reduce_pass;

/* Each run of reduced axes takes a pass, and one more for each factor of 256 in its length. */
#define OL_MAX_REDUCE_PASSES (OL_MAX_RANK / 2 + 48 / 8)

typedef struct {
  ol_reduce_kind reducer;
  ol_reduce_fn *kernel;
  orlop_dtype dtype, work_dtype;
  size_t in_count, out_count, pass_count;
  ol_reduce_pass passes[OL_MAX_REDUCE_PASSES];
} ol_reduce_args;

/* Reduces the first input over `axes`, which has a bit for each. */
ol_status ol_bind_reduction(ol_bind *c, ol_reduce_kind reducer, uint32_t axes);

ol_status ol_run_reduction(const ol_run *r);

#endif
