/* GroupedMatMul multiplies each token by the matrices of the experts that it chose. The tokens of
 * one expert are gathered into blocks, so that its matrix is read once for many of them. */
#include <inttypes.h>
#include <string.h>

#include "kernels/gemm.h"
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
  size_t groups, choices, token_choices, k, n;
  ol_gemm_operand matrix;
  size_t block_sizes;
  ol_gemm products[BLOCK_SIZES];
  size_t tokens_at, results_at, product_at; /* in the scratch, after the lists of choices */
} grouped_args;

static ol_status grouped_bind(ol_bind *c) {
  grouped_args *a = c->args;
  a->dtype = c->out[0].dtype;
  a->index_dtype = c->in[INDICES]->dtype;
  a->groups = (size_t)c->in[WEIGHTS]->dims[0];
  a->choices = ol_type_count(c->in[INDICES]);
  a->token_choices = (size_t)c->in[INDICES]->dims[1];
  a->k = (size_t)c->in[INPUT]->dims[1];
  a->n = (size_t)c->out[0].dims[2];
  a->matrix = *(const bool *)c->params ? (ol_gemm_operand){1, a->k} : (ol_gemm_operand){a->n, 1};

  size_t most_rows = 0;
  size_t product_size = 0;
  while (a->block_sizes < BLOCK_SIZES && most_rows < a->choices) {
    most_rows = (size_t)1 << a->block_sizes;
    ol_gemm *gemm = &a->products[a->block_sizes++];
    *gemm = (ol_gemm){most_rows, a->n, a->k, {a->k, 1}, a->matrix, .c_stride = a->n, .scale = 1};
    ol_gemm_plan(gemm, c->kernels, c->threads);
    product_size = OL_MAX(product_size, gemm->scratch_size);
  }
  a->tokens_at = ol_round_up((a->groups + a->choices) * sizeof(size_t), OL_ALIGNMENT);
  a->results_at = a->tokens_at + ol_round_up(most_rows * a->k * sizeof(float), OL_ALIGNMENT);
  a->product_at = a->results_at + ol_round_up(most_rows * a->n * sizeof(float), OL_ALIGNMENT);
  c->scratch_size = a->product_at + product_size;
  return NULL;
}

/* Takes a block from the list of choices that starts at `first`, and returns the rest. */
static size_t multiply_block(const ol_run *r, size_t group, size_t first, const size_t *next) {
  const grouped_args *a = r->args;
  float *tokens = (float *)((char *)r->scratch + a->tokens_at);
  float *results = (float *)((char *)r->scratch + a->results_at);
  size_t rows = 0;
  for (size_t choice = first; choice != NO_CHOICE && rows < a->products[a->block_sizes - 1].m;
       choice = next[choice]) {
    const float *token = (const float *)r->in[INPUT] + choice / a->token_choices * a->k;
    if (a->k) memcpy(tokens + rows * a->k, token, a->k * sizeof(float));
    rows++;
  }
  const ol_gemm *gemm = a->products;
  while (gemm->m < rows) gemm++;
  memset(tokens + rows * a->k, 0, (gemm->m - rows) * a->k * sizeof(float));
  ol_epilogue epilogue = {.bias = r->in[BIAS] ? (const float *)r->in[BIAS] + group * a->n : NULL};
  ol_gemm_run(gemm, tokens, (const float *)r->in[WEIGHTS] + group * a->k * a->n, results, &epilogue,
              (char *)r->scratch + a->product_at, r->pool);
  for (size_t row = 0; row < rows; row++, first = next[first]) {
    memcpy((float *)r->out[0] + first * a->n, results + row * a->n, a->n * sizeof(float));
  }
  return first;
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
  if (a->dtype == ORLOP_FLOAT64) {
    ol_parallel_ranges(r->pool, a->choices, ol_grain(a->k * a->n), multiply_doubles, r);
    return NULL;
  }
  for (size_t group = 0; group < a->groups; group++) {
    while (first[group] != NO_CHOICE) first[group] = multiply_block(r, group, first[group], next);
  }
  return NULL;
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
};
