/* PlainProduct is the batched matrix product of float64 and int64, which no rewrite touches. */
#include <string.h>

#include "ops/common.h"
#include "ops/linear/matrices.h"
#include "ops/linear/product.h"

/* A task is a block of c. Its band of b is walked in slabs that stay in the cache. */
#define BLOCK_ROWS ((size_t)32)
#define BLOCK_COLUMNS ((size_t)256)
#define SLAB_DEPTH ((size_t)64)
#define ELEMENT_SIZE sizeof(double)

/* c[0..n) += a[0..k) * b, where the rows of b lie `stride` apart. */
typedef void row_fn(size_t n, size_t k, const void *a, const void *b, size_t stride, void *c);

/* Four terms are added for each load and store of c. */
#define DEFINE_ROW(name, T)                                                         \
  static void name(size_t n, size_t k, const void *a, const void *b, size_t stride, \
                   void *restrict c) {                                              \
    const T *x = a;                                                                 \
    const T *w = b;                                                                 \
    for (; k >= 4; k -= 4, x += 4, w += 4 * stride) {                               \
      for (size_t j = 0; j < n; j++) {                                              \
        ((T *)c)[j] += (x[0] * w[j] + x[1] * w[stride + j]) +                       \
                       (x[2] * w[2 * stride + j] + x[3] * w[3 * stride + j]);       \
      }                                                                             \
    }                                                                               \
    for (; k; k--, x++, w += stride) {                                              \
      for (size_t j = 0; j < n; j++) ((T *)c)[j] += x[0] * w[j];                    \
    }                                                                               \
  }

DEFINE_ROW(add_float_row, double)
DEFINE_ROW(add_integer_row, uint64_t) /* unsigned, so that overflow wraps */

typedef struct {
  ol_matrices a, b, c;
  size_t matrices, m, n, k;
  size_t row_blocks, column_blocks;
  row_fn *add_row;
} plain_args;

static ol_status plain_infer(ol_infer *c) {
  return ol_product_shape(*c->in[0], *c->in[1], &c->out[0]);
}

static ol_status plain_bind(ol_bind *c) {
  plain_args *p = c->args;
  p->a = ol_view_matrices(c->in[0], NULL);
  p->b = ol_view_matrices(c->in[1], NULL);
  p->c = ol_view_matrices(c->out, NULL);
  p->matrices = ol_type_span(c->out, 0, c->out->rank - 2);
  p->m = p->c.sizes[OL_ROWS];
  p->n = p->c.sizes[OL_COLUMNS];
  p->k = p->a.sizes[OL_COLUMNS];
  p->row_blocks = ol_ceil_div(p->m, BLOCK_ROWS);
  p->column_blocks = ol_ceil_div(p->n, BLOCK_COLUMNS);
  p->add_row = c->out->dtype == ORLOP_FLOAT64 ? add_float_row : add_integer_row;
  return NULL;
}

static void multiply_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const plain_args *p = r->args;
  for (size_t task = begin; task < end; task++) {
    size_t matrix = task / p->column_blocks / p->row_blocks;
    size_t first_row = task / p->column_blocks % p->row_blocks * BLOCK_ROWS;
    size_t column = task % p->column_blocks * BLOCK_COLUMNS;
    size_t rows = OL_MIN(BLOCK_ROWS, p->m - first_row);
    size_t columns = OL_MIN(BLOCK_COLUMNS, p->n - column);
    size_t a = ol_matrix_start(&p->a, &p->c, matrix) + first_row * p->k;
    size_t b = ol_matrix_start(&p->b, &p->c, matrix) + column;
    char *c = (char *)r->out[0] + ((matrix * p->m + first_row) * p->n + column) * ELEMENT_SIZE;
    for (size_t i = 0; i < rows; i++)
      memset(c + i * p->n * ELEMENT_SIZE, 0, columns * ELEMENT_SIZE);
    for (size_t depth = 0; depth < p->k; depth += SLAB_DEPTH) {
      const char *slab = (const char *)r->in[1] + (b + depth * p->n) * ELEMENT_SIZE;
      for (size_t i = 0; i < rows; i++) {
        const char *row = (const char *)r->in[0] + (a + i * p->k + depth) * ELEMENT_SIZE;
        p->add_row(columns, OL_MIN(SLAB_DEPTH, p->k - depth), row, slab, p->n,
                   c + i * p->n * ELEMENT_SIZE);
      }
    }
  }
}

static ol_status plain_run(const ol_run *r) {
  const plain_args *p = r->args;
  size_t blocks = p->matrices * p->row_blocks * p->column_blocks;
  size_t cost = OL_MIN(p->m, BLOCK_ROWS) * OL_MIN(p->n, BLOCK_COLUMNS) * p->k;
  ol_parallel_ranges(r->pool, blocks, ol_grain(cost), multiply_blocks, r);
  return NULL;
}

const ol_op ol_op_plain_product = {
    .name = "PlainProduct",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"A", OL_BIT(ORLOP_FLOAT64) | OL_BIT(ORLOP_INT64)}, {"B", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .infer = plain_infer,
    .args_size = sizeof(plain_args),
    .bind = plain_bind,
    .run = plain_run,
    .grad = ol_product_grad,
};
