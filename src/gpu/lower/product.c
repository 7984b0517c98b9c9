/* Matrix products, by the driver's BLAS. */
#include "gpu/lower/commands.h"

enum { BIAS = OL_FIRST_EPILOGUE_OPERAND, ADDEND, GATE };

void ol_multiply(ol_lowering *l, ol_blas_product product, ol_ref y, ol_ref a, ol_ref b) {
  ol_add_launch(l, (ol_launch){OL_LAUNCH_PRODUCT, .product = product}, OL_REFS(y, a, b));
}

bool ol_overwrites_addend(const ol_command *c) {
  const ol_command_operand *result = &c->operands[0];
  return c->operands[ADDEND].region == result->region &&
         c->operands[ADDEND].offset == result->offset;
}

void ol_finish(ol_lowering *l, const ol_command *c) {
  ol_refs refs = ol_refs_of(c);
  if (ol_overwrites_addend(c)) refs.at[ADDEND] = OL_NO_REF;
  bool has_work = ol_bounded(c->epilogue.bounds) || c->epilogue.activation != OL_NO_ACTIVATION;
  for (size_t i = BIAS; i <= GATE; i++) has_work = has_work || refs.at[i].region != OL_NO_REGION;
  finish_params params = ol_finish_params(c);
  if (has_work) OL_LAUNCH(l, "finish.cl", "finish", params.count, params, refs);
}

/* The stride along an axis of one element may be anything, but BLAS checks it. */
static ol_blas_matrix matrix_of(size_t rows, size_t columns, size_t row_stride,
                                size_t column_stride) {
  if (columns > 1 && column_stride != 1) return (ol_blas_matrix){true, column_stride};
  return (ol_blas_matrix){false, rows == 1 ? columns : row_stride};
}

static int longest_axis(const ol_walk *walk) {
  int longest = 0;
  for (int i = 1; i < walk->rank; i++) {
    if (walk->axes[i].size > walk->axes[longest].size) longest = i;
  }
  return longest;
}

/* BLAS takes one axis of a batch, so there is a call for each place along the others. */
void ol_lower_product(ol_lowering *l, const ol_command *c) {
  const ol_product_command *p = &c->product;
  ol_blas_product product = {.m = p->m,
                             .n = p->n,
                             .k = p->k,
                             .batch = 1,
                             .y = matrix_of(p->m, p->n, p->y_row_stride, 1),
                             .a = matrix_of(p->m, p->k, p->a_row_stride, p->a_column_stride),
                             .b = matrix_of(p->k, p->n, p->b_row_stride, p->b_column_stride),
                             .scale = p->scale,
                             .accumulates = ol_overwrites_addend(c)};
  ol_walk others = p->batch;
  if (others.rank > 0) {
    int taken = longest_axis(&others);
    product.batch = others.axes[taken].size;
    product.y.batch_stride = (size_t)others.axes[taken].strides[0];
    product.a.batch_stride = (size_t)others.axes[taken].strides[1];
    product.b.batch_stride = (size_t)others.axes[taken].strides[2];
    others.axes[taken].size = 1;
  }

  size_t calls = c->operands[0].count / (p->m * p->n * product.batch);
  for (size_t call = 0; call < calls && !l->status; call++) {
    ol_refs refs = ol_refs_of(c);
    size_t rest = call;
    for (int axis = 0; axis < others.rank; rest /= others.axes[axis++].size) {
      size_t place = rest % others.axes[axis].size;
      for (size_t i = 0; i < OL_FIRST_EPILOGUE_OPERAND; i++)
        refs.at[i] = ol_ref_after(refs.at[i], place * (size_t)others.axes[axis].strides[i]);
    }
    ol_multiply(l, product, refs.at[0], refs.at[1], refs.at[2]);
  }
  ol_finish(l, c);
}
