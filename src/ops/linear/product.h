/* Product is the batched matrix product of float32 that MatMul and Gemm expand into. Rewrites fold
 * transposes, a scale and an epilogue into it. */
#ifndef OL_OPS_LINEAR_PRODUCT_H
#define OL_OPS_LINEAR_PRODUCT_H

#include "graph/builder.h"
#include "ops/epilogue.h"
#include "ops/shape/transpose.h"

/* Product and the convolutions start with these inputs. Once the weights have been through
 * PackMatrix, the third input has the shape that they had before. */
enum { OL_DATA, OL_WEIGHTS, OL_UNPACKED };

static inline const ol_type *ol_weights_type(const ol_type *const *in) {
  return in[OL_UNPACKED] ? in[OL_UNPACKED] : in[OL_WEIGHTS];
}

typedef struct {
  ol_epilogue_params epilogue;
  float scale;

  /* Applied to the operands before, and to the result after; of unknown rank if absent. In each,
   * the axis that is last in memory is one of the matrices' two. */
  ol_perm perm_a, perm_b, perm_out;
} ol_product_params;

/* The product of batches of matrices, of any one of OL_NUMBER_TYPES. */
ol_value *ol_product(ol_builder *b, ol_value *left, ol_value *right);

/* Sets the shape of `result`, but not its element type. */
ol_status ol_product_shape(ol_type a, ol_type b, ol_type *result);

void ol_product_grad(ol_builder *b, ol_grad *g);

#endif
