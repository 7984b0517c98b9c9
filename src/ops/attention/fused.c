/* FusedAttention is Product, RowSoftmax and Product in one. A task takes a block of queries through
 * all three, so the scores stay in the cache, and memory grows with the sequence, not its square.
 *
 * The input "weights" is the softmax that this replaces. It is never computed, but it has the
 * broadcast shape, and a misfit is reported by the node where the model has it. */
#include "kernels/gemm.h"
#include "ops/common.h"
#include "ops/linear/matrices.h"
#include "ops/linear/product.h"
#include "ops/nn/softmax.h"

enum { QUERIES, KEYS, VALUES, BIAS, WEIGHTS };

/* The keys are packed again for each block, which costs little next to this many queries. */
#define BLOCK_QUERIES ((size_t)144)

typedef struct {
  ol_perm perms[VALUES + 1], perm_out;
  float scale, out_scale;
  bool clears_nan;
} fused_params;

static void fused_parse(ol_attr_reader *reader, void *params) {
  fused_params *p = params;
  p->perms[QUERIES] = ol_attr_perm(reader, "perm_queries");
  p->perms[KEYS] = ol_attr_perm(reader, "perm_keys");
  p->perms[VALUES] = ol_attr_perm(reader, "perm_values");
  p->perm_out = ol_attr_perm(reader, "perm_out");
  p->scale = ol_attr_float(reader, "scale", 1);
  p->out_scale = ol_attr_float(reader, "out_scale", 1);
  p->clears_nan = ol_attr_bool(reader, "clears_nan", false);
}

static ol_status fused_infer(ol_infer *c) {
  const fused_params *p = c->params;
  ol_type result = *c->in[WEIGHTS];
  OL_TRY(ol_product_shape(result, ol_permute_type(c->in[VALUES], &p->perms[VALUES]), &result));
  c->out[0] = ol_permute_type(&result, &p->perm_out);
  return NULL;
}

typedef struct {
  ol_gemm score, weigh;
} block_products;

typedef struct {
  ol_matrices in[BIAS + 1], out;
  ol_softmax_rows softmax;
  size_t block_rows, blocks, tasks;
  block_products whole, last;

  /* A thread's scratch has the scores, the weights and then what the products need. The first two
   * are the same memory, unless the bias widens the scores. */
  size_t weights_offset, products_offset, thread_size;
} fused_args;

static ol_gemm_operand operand_of(const ol_matrices *view) {
  return (ol_gemm_operand){view->strides[OL_ROWS], view->strides[OL_COLUMNS]};
}

/* Returns the size of their scratch. */
static size_t plan_products(const ol_bind *c, size_t rows, block_products *products) {
  const fused_params *p = c->params;
  const fused_args *a = c->args;
  size_t threads = a->tasks == 1 ? c->threads : 1;
  products->weigh = (ol_gemm){.m = rows,
                              .n = a->out.sizes[OL_COLUMNS],
                              .k = a->softmax.length,
                              .a = {a->softmax.length, 1},
                              .b = operand_of(&a->in[VALUES]),
                              .c_stride = a->out.strides[OL_ROWS],
                              .scale = p->out_scale};
  ol_gemm_plan(&products->weigh, c->kernels, threads);
  if (a->softmax.length == 0) return products->weigh.scratch_size;

  products->score = (ol_gemm){.m = OL_MIN(rows, a->in[QUERIES].sizes[OL_ROWS]),
                              .n = a->in[KEYS].sizes[OL_COLUMNS],
                              .k = a->in[QUERIES].sizes[OL_COLUMNS],
                              .a = operand_of(&a->in[QUERIES]),
                              .b = operand_of(&a->in[KEYS]),
                              .c_stride = a->in[KEYS].sizes[OL_COLUMNS],
                              .scale = p->scale};
  ol_gemm_plan(&products->score, c->kernels, threads);
  return OL_MAX(products->score.scratch_size, products->weigh.scratch_size);
}

static ol_status fused_bind(ol_bind *c) {
  const fused_params *p = c->params;
  fused_args *a = c->args;
  for (int i = QUERIES; i <= VALUES; i++) a->in[i] = ol_view_matrices(c->in[i], &p->perms[i]);
  if (c->in[BIAS]) a->in[BIAS] = ol_view_matrices(c->in[BIAS], NULL);
  ol_perm undo_out = ol_perm_inverse(&p->perm_out);
  a->out = ol_view_matrices(&c->out[0], &undo_out);

  size_t rows = a->out.sizes[OL_ROWS], keys = a->in[VALUES].sizes[OL_ROWS];
  size_t all_rows = ol_type_count(&c->out[0]) / a->out.sizes[OL_COLUMNS];
  a->softmax = (ol_softmax_rows){c->kernels->softmax, keys, a->in[KEYS].sizes[OL_COLUMNS] < keys,
                                 a->in[BIAS].sizes[OL_COLUMNS] < keys, p->clears_nan};
  a->block_rows = ol_even_part(rows, BLOCK_QUERIES, 1);
  a->blocks = ol_ceil_div(rows, a->block_rows);
  a->tasks = all_rows / rows * a->blocks;

  size_t whole_size = plan_products(c, a->block_rows, &a->whole);
  size_t last_size = plan_products(c, rows - (a->blocks - 1) * a->block_rows, &a->last);
  size_t block_size = ol_round_up(a->block_rows * keys * sizeof(float), OL_ALIGNMENT);
  bool is_widened = a->softmax.x_repeats || a->in[QUERIES].sizes[OL_ROWS] < rows;
  a->weights_offset = is_widened ? block_size : 0;
  a->products_offset = a->weights_offset + block_size;
  a->thread_size = a->products_offset + ol_round_up(OL_MAX(whole_size, last_size), OL_ALIGNMENT);
  if (!OL_CHECKED_MUL(a->thread_size, a->tasks == 1 ? 1 : c->threads, &c->scratch_size)) {
    return ol_out_of_memory();
  }
  c->multiplications = (double)all_rows * (double)keys *
                       (double)(a->in[QUERIES].sizes[OL_COLUMNS] + a->out.sizes[OL_COLUMNS]);
  return NULL;
}

static const float *input_at(const ol_run *r, int input, size_t matrix, size_t row) {
  const fused_args *a = r->args;
  const ol_matrices *view = &a->in[input];
  if (!r->in[input]) return NULL;
  return (const float *)r->in[input] + ol_matrix_start(view, &a->out, matrix) +
         row * ol_broadcast_stride(view, OL_ROWS);
}

static void attend(const void *context, size_t task, size_t thread) {
  const ol_run *r = context;
  const fused_args *a = r->args;
  size_t matrix = task / a->blocks, first_row = task % a->blocks * a->block_rows;
  const block_products *products = task % a->blocks + 1 < a->blocks ? &a->whole : &a->last;
  ol_pool *pool = a->tasks == 1 ? r->pool : NULL;
  char *scratch = (char *)r->scratch + thread * a->thread_size;
  float *scores = (float *)scratch, *weights = (float *)(scratch + a->weights_offset);
  scratch += a->products_offset;

  if (a->softmax.length > 0) {
    ol_gemm_run(&products->score, input_at(r, QUERIES, matrix, first_row),
                input_at(r, KEYS, matrix, 0), scores, &(ol_epilogue){0}, scratch, pool);
    const float *bias = input_at(r, BIAS, matrix, first_row);
    size_t score_stride = products->score.m > 1 ? products->score.n : 0;
    for (size_t row = 0; row < products->weigh.m; row++) {
      ol_softmax_row(&a->softmax, scores + row * score_stride,
                     bias ? bias + row * ol_broadcast_stride(&a->in[BIAS], OL_ROWS) : NULL,
                     weights + row * a->softmax.length);
    }
  }
  size_t start = ol_matrix_start(&a->out, &a->out, matrix) + first_row * a->out.strides[OL_ROWS];
  ol_gemm_run(&products->weigh, weights, input_at(r, VALUES, matrix, 0), (float *)r->out[0] + start,
              &(ol_epilogue){0}, scratch, pool);
}

static ol_status fused_run(const ol_run *r) {
  const fused_args *a = r->args;
  ol_parallel_tasks(r->pool, a->tasks, attend, r);
  return NULL;
}

const ol_op ol_op_fused_attention = {
    .name = "FusedAttention",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"queries", OL_F32_TYPE}, {"keys", OL_LIKE(0)}, {"values", OL_LIKE(0)},
                        {"bias", OL_LIKE(0), OL_OPTIONAL}, {"weights", OL_LIKE(0), OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(fused_params),
    .parse = fused_parse,
    .infer = fused_infer,
    .args_size = sizeof(fused_args),
    .bind = fused_bind,
    .run = fused_run,
};
