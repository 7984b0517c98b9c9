/* What the records of element-wise operators share. */
#ifndef OL_OPS_MATH_ELEMENTWISE_H
#define OL_OPS_MATH_ELEMENTWISE_H

#include <math.h>

#include "kernels/binary.h"
#include "kernels/unary.h"
#include "ops/common.h"
#include "ops/math/broadcast.h"
#include "ops/offer.h"

/* The fields of a record whose `bind` ends in ol_bind_loop or ol_bind_loops. */
#define OL_ELEMENTWISE_RECORD                                               \
  .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE, .infer = ol_infer_broadcast, \
  .args_size = sizeof(ol_broadcast), .run = ol_run_elementwise

ol_status ol_infer_broadcast(ol_infer *c);
ol_status ol_run_elementwise(const ol_run *r);

/* A `types` for operators that give bools. */
ol_status ol_types_bool(ol_infer *c);

/* If the operator has no parameters, this also offers it to a device by its name. */
ol_status ol_bind_loop(ol_bind *c, const ol_loop *loop);

/* An operator's loops, by the type that they work in. A type without a loop is widened: float32 to
 * float64, and bool and the integers to int64. The loops of an operator that gives bools write
 * those. */
typedef struct {
  ol_unary_fn *const *unary_f32; /* an entry of the kernels' table, in place of `f32` */
  ol_loop_fn *f32, *f64, *i64, *u64;
  size_t cost;
} ol_loops;

/* The loops get the node's parameters. */
ol_status ol_bind_loops(ol_bind *c, const ol_loops *loops);

/* The `cost` of a vector function such as exp, and of a scalar call or division. */
#define OL_COST_FUNCTION ((size_t)4)
#define OL_COST_SCALAR ((size_t)16)

#endif
