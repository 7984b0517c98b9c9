/* GroupedMatMul multiplies each token by the matrices of the experts that it chose. The tokens of
 * one expert are gathered into blocks, so that its matrix is read once for many of them. */
#include <inttypes.h>
#include <string.h>

#include "kernels/gemm.h"
#include "kernels/rows.h"
#include "ops/dimensions.h"

enum { INPUT, WEIGHTS, INDICES, BIAS };

/* A block has 1, 2, 4... rows, since products are planned before the choices are known. */
#define BLOCK_SIZES 8
#define NO_CHOICE SIZE_MAX

static void grouped_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "transB", false);
}

static ol_status grouped_infer(ol_infer *c) {
  bool transposed = *(const bool *)c->params;
  const int64_t *x = c->in[INPUT]->dims;
  const int64_t *w = c->in[WEIGHTS]->dims;
  OL_TRY(ol_check_dims("input", c->in[INPUT], OL_DIMS(OL_UNKNOWN, OL_UNKNOWN)));
  OL_TRY(ol_check_dims(
      "weights", c->in[WEIGHTS],
      OL_DIMS(OL_UNKNOWN, transposed ? OL_UNKNOWN : x[1], transposed ? x[1] : OL_UNKNOWN)));
  OL_TRY(ol_check_dims("group_indices", c->in[INDICES], OL_DIMS(x[0], OL_UNKNOWN)));
  int64_t n = w[transposed ? 1 : 2];
  c->out[0] = (ol_type){c->in[INPUT]->dtype, 3, {x[0], c->in[INDICES]->dims[1], n}};
  return ol_check_dims("bias", c->in[BIAS], OL_DIMS(w[0], n));
}

typedef struct {
  orlop_dtype dtype, index_dtype;
  bool transposed;
  size_t groups, choices, token_choices, k, n;
  ol_gemm_operand matrix;
  size_t block_sizes, most_rows;
  ol_gemm products[BLOCK_SIZES];
  size_t tokens_at, results_at, product_at; /* in the scratch, after the lists of choices */
} grouped_args;

/* The product for a block of `rows` choices. */
typedef ol_gemm block_product(const grouped_args *a, size_t rows);

static void plan_blocks(ol_bind *c, block_product *product) {
  grouped_args *a = c->args;
  a->dtype = c->out[0].dtype;
  a->index_dtype = c->in[INDICES]->dtype;
  a->transposed = *(const bool *)c->params;
  a->groups = (size_t)c->in[WEIGHTS]->dims[0];
  a->choices = ol_type_count(c->in[INDICES]);
  a->token_choices = (size_t)c->in[INDICES]->dims[1];
  a->k = (size_t)c->in[INPUT]->dims[1];
  a->n = (size_t)c->in[WEIGHTS]->dims[a->transposed ? 1 : 2];
  a->matrix = a->transposed ? (ol_gemm_operand){1, a->k} : (ol_gemm_operand){a->n, 1};

  size_t product_size = 0;
  while (a->block_sizes < BLOCK_SIZES && a->most_rows < a->choices) {
    a->most_rows = (size_t)1 << a->block_sizes;
    ol_gemm *gemm = &a->products[a->block_sizes++];
    *gemm = product(a, a->most_rows);
    ol_gemm_plan(gemm, c->kernels, c->threads);
    product_size = OL_MAX(product_size, gemm->scratch_size);
  }
  a->tokens_at = ol_round_up((a->groups + a->choices) * sizeof(size_t), OL_ALIGNMENT);
  a->results_at = a->tokens_at + ol_round_up(a->most_rows * a->k * sizeof(float), OL_ALIGNMENT);
  a->product_at = a->results_at + ol_round_up(a->most_rows * a->n * sizeof(float), OL_ALIGNMENT);
  c->scratch_size = a->product_at + product_size;
}

static ol_gemm forward_product(const grouped_args *a, size_t rows) {
  return (ol_gemm){rows, a->n, a->k, {a->k, 1}, a->matrix, .c_stride = a->n, .scale = 1};
}

static ol_status grouped_bind(ol_bind *c) {
  plan_blocks(c, forward_product);
  return NULL;
}

/* The scratch starts with each group's first choice, and then each choice's successor. */
static ol_status list_choices(const ol_run *r) {
  const grouped_args *a = r->args;
  size_t *first = r->scratch;
  size_t *next = first + a->groups;
  for (size_t group = 0; group < a->groups; group++) first[group] = NO_CHOICE;
  for (size_t choice = a->choices; choice-- > 0;) {
    int64_t group = ol_read_int(a->index_dtype, r->in[INDICES], choice);
    if (group < 0 || (uint64_t)group >= a->groups) {
      return OL_BAD_INPUT("index %" PRId64 " is out of range for %zu groups", group, a->groups);
    }
    next[choice] = first[group];
    first[group] = choice;
  }
  return NULL;
}

typedef struct {
  size_t choices[1 << (BLOCK_SIZES - 1)];
  size_t rows, padded_rows;
  const ol_gemm *product;
  float *tokens, *results;
} block;

/* Takes choices off the group's list, and gathers their tokens. False if none are left. */
static bool take_block(const ol_run *r, size_t group, block *b) {
  const grouped_args *a = r->args;
  size_t *first = r->scratch;
  const size_t *next = first + a->groups;
  if (first[group] == NO_CHOICE) return false;
  b->tokens = (float *)((char *)r->scratch + a->tokens_at);
  b->results = (float *)((char *)r->scratch + a->results_at);
  for (b->rows = 0; first[group] != NO_CHOICE && b->rows < a->most_rows; b->rows++) {
    size_t choice = b->choices[b->rows] = first[group];
    const float *token = (const float *)r->in[INPUT] + choice / a->token_choices * a->k;
    ol_row_set(a->k, token, b->tokens + b->rows * a->k);
    first[group] = next[choice];
  }
  b->product = a->products;
  for (b->padded_rows = 1; b->padded_rows < b->rows; b->padded_rows *= 2) b->product++;
  ol_row_clear((b->padded_rows - b->rows) * a->k, b->tokens + b->rows * a->k);
  return true;
}

static void multiply_group(const ol_run *r, size_t group) {
  const grouped_args *a = r->args;
  const float *matrix = (const float *)r->in[WEIGHTS] + group * a->k * a->n;
  ol_epilogue epilogue = {.bias = r->in[BIAS] ? (const float *)r->in[BIAS] + group * a->n : NULL};
  for (block b; take_block(r, group, &b);) {
    ol_gemm_run(b.product, b.tokens, matrix, b.results, &epilogue,
                (char *)r->scratch + a->product_at, r->pool);
    for (size_t row = 0; row < b.rows; row++) {
      ol_row_set(a->n, b.results + row * a->n, (float *)r->out[0] + b.choices[row] * a->n);
    }
  }
}

static void multiply_doubles(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const grouped_args *a = r->args;
  const double *bias = r->in[BIAS];
  for (size_t choice = begin; choice < end; choice++) {
    size_t group = (size_t)ol_read_int(a->index_dtype, r->in[INDICES], choice);
    const double *token = (const double *)r->in[INPUT] + choice / a->token_choices * a->k;
    const double *matrix = (const double *)r->in[WEIGHTS] + group * a->k * a->n;
    for (size_t column = 0; column < a->n; column++) {
      double sum = bias ? bias[group * a->n + column] : 0;
      for (size_t i = 0; i < a->k; i++) {
        sum += token[i] * matrix[i * a->matrix.row_stride + column * a->matrix.column_stride];
      }
      ((double *)r->out[0])[choice * a->n + column] = sum;
    }
  }
}

static ol_status grouped_run(const ol_run *r) {
  const grouped_args *a = r->args;
  OL_TRY(list_choices(r));
  if (a->dtype == ORLOP_FLOAT64) {
    ol_parallel_ranges(r->pool, a->choices, ol_grain(a->k * a->n), multiply_doubles, r);
    return NULL;
  }
  for (size_t group = 0; group < a->groups; group++) multiply_group(r, group);
  return NULL;
}

/* Each choice goes back through its matrix as a token of its own, and a token sums its choices. */
static ol_value *input_grad(ol_builder *b, const ol_grad *g) {
  ol_value *indices = g->in[INDICES];
  ol_value *rows =
      ol_emit(b, &ol_op_grouped_matmul,
              OL_IN(ol_flatten(b, g->d_out[0], 2), g->in[WEIGHTS], ol_flatten(b, indices, 2)),
              OL_ATTRS(OL_INT("transB", !*(const bool *)g->params)));
  ol_value *shape =
      ol_concat(b, OL_IN(ol_unary(b, &ol_op_shape, indices), ol_axis_size(b, g->in[INPUT], 1)), 0);
  ol_value *by_choice =
      ol_emit(b, &ol_op_reshape, OL_IN(rows, shape), OL_ATTRS(OL_INT("allowzero", 1)));
  return ol_reshape_like(b, ol_reduce_axis(b, &ol_op_reduce_sum, by_choice, 1), g->in[INPUT]);
}

static void grouped_grad(ol_builder *b, ol_grad *g) {
  ol_value *const *in = g->in;
  g->d_in[INPUT] = input_grad(b, g);
  g->d_in[WEIGHTS] =
      ol_emit(b, &ol_op_grouped_weight_grad,
              OL_IN(in[INPUT], in[WEIGHTS], in[INDICES], g->d_out[0]), g->node->attrs);
  if (!in[BIAS]) return;
  g->d_in[BIAS] =
      ol_emit(b, &ol_op_gather_grad, OL_IN(in[BIAS], in[INDICES], g->d_out[0]), OL_NO_ATTRS);
}

const ol_op ol_op_grouped_matmul = {
    .name = "GroupedMatMul",
    .since = 29,
    .inputs =
        OL_INPUTS({"input", OL_FLOAT_TYPES}, {"weights", OL_LIKE(0), OL_WEIGHT},
                  {"group_indices", OL_INDEX_TYPES}, {"bias", OL_LIKE(0), OL_OPTIONAL | OL_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = grouped_parse,
    .infer = grouped_infer,
    .args_size = sizeof(grouped_args),
    .bind = grouped_bind,
    .run = grouped_run,
    .grad = grouped_grad,
};

/* GroupedWeightGrad sums, for each group, the outer products of its tokens and their gradients. */
enum { D_OUTPUT = INDICES + 1 };

static ol_status weight_grad_infer(ol_infer *c) {
  c->out[0] = *c->in[WEIGHTS];
  return NULL;
}

static ol_gemm weight_product(const grouped_args *a, size_t rows) {
  size_t m = a->transposed ? a->n : a->k;
  size_t n = a->transposed ? a->k : a->n;
  return (ol_gemm){m, n, rows, {1, m}, {n, 1}, .c_stride = n, .scale = 1};
}

static ol_status weight_grad_bind(ol_bind *c) {
  plan_blocks(c, weight_product);
  return NULL;
}

static void sum_group(const ol_run *r, size_t group) {
  const grouped_args *a = r->args;
  const float *dy = r->in[D_OUTPUT];
  float *sum = (float *)r->out[0] + group * a->k * a->n;
  ol_epilogue epilogue = {0};
  for (block b; take_block(r, group, &b); epilogue.addend = sum) {
    for (size_t row = 0; row < b.padded_rows; row++) {
      ol_row_set(a->n, row < b.rows ? dy + b.choices[row] * a->n : NULL, b.results + row * a->n);
    }
    ol_gemm_run(b.product, a->transposed ? b.results : b.tokens,
                a->transposed ? b.tokens : b.results, sum, &epilogue,
                (char *)r->scratch + a->product_at, r->pool);
  }
  if (!epilogue.addend) ol_row_clear(a->k * a->n, sum);
}

static void sum_groups_of_doubles(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const grouped_args *a = r->args;
  const size_t *first = r->scratch;
  const size_t *next = first + a->groups;
  for (size_t group = begin; group < end; group++) {
    double *sum = (double *)r->out[0] + group * a->k * a->n;
    memset(sum, 0, a->k * a->n * sizeof(double));
    for (size_t choice = first[group]; choice != NO_CHOICE; choice = next[choice]) {
      const double *token = (const double *)r->in[INPUT] + choice / a->token_choices * a->k;
      const double *dy = (const double *)r->in[D_OUTPUT] + choice * a->n;
      for (size_t i = 0; i < a->k; i++) {
        for (size_t column = 0; column < a->n; column++) {
          sum[i * a->matrix.row_stride + column * a->matrix.column_stride] += token[i] * dy[column];
        }
      }
    }
  }
}

static ol_status weight_grad_run(const ol_run *r) {
  const grouped_args *a = r->args;
  OL_TRY(list_choices(r));
  if (a->dtype == ORLOP_FLOAT64) {
    ol_parallel_ranges(r->pool, a->groups, ol_grain(a->k * a->n), sum_groups_of_doubles, r);
    return NULL;
  }
  for (size_t group = 0; group < a->groups; group++) sum_group(r, group);
  return NULL;
}

const ol_op ol_op_grouped_weight_grad = {
    .name = "GroupedWeightGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES}, {"weights", OL_LIKE(0), OL_SHAPE_ONLY},
                        {"group_indices", OL_INDEX_TYPES}, {"dy", OL_LIKE(0)}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = grouped_parse,
    .infer = weight_grad_infer,
    .args_size = sizeof(grouped_args),
    .bind = weight_grad_bind,
    .run = weight_grad_run,
};
