#include "ops/nn/column_norm.h"

#include "kernels/norm.h"
#include "ops/common.h"
#include "ops/epilogue.h"
#include "ops/math/clamp.h"
#include "ops/offer.h"

/* Sums down the columns are taken over fixed chunks of rows, and then added in double precision.
 * The scratch holds two vectors for each chunk, and after them three more. */
typedef struct {
  size_t rows, columns;
  size_t chunk_rows, chunks;
  const ol_norm_kernels *kernels;
  ol_bound_epilogue epilogue; /* of ColumnNorm */
  ol_bounds gate;             /* of ColumnNormGrad */
} column_args;

#define FEWEST_CHUNK_ROWS ((size_t)32)

static void bind_columns(ol_bind *c) {
  column_args *a = c->args;
  const ol_type *x = c->in[0];
  a->rows = ol_type_span(x, 0, x->rank - 1);
  a->columns = (size_t)x->dims[x->rank - 1];
  a->chunk_rows = OL_MAX(ol_grain(a->columns * 2), FEWEST_CHUNK_ROWS);
  a->chunks = ol_ceil_div(a->rows, a->chunk_rows);
  a->kernels = c->kernels->norm;
  c->scratch_size = (2 * a->chunks + 3) * a->columns * sizeof(float);
}

static float *chunk_vector(const ol_run *r, size_t chunk, size_t which) {
  const column_args *a = r->args;
  return (float *)r->scratch + (2 * chunk + which) * a->columns;
}

static float *spare_vector(const ol_run *r, size_t which) {
  const column_args *a = r->args;
  return chunk_vector(r, a->chunks, which);
}

static const float *rows_of(const ol_run *r, size_t input, size_t row) {
  const column_args *a = r->args;
  return (const float *)r->in[input] + row * a->columns;
}

static void for_each_chunk(const ol_run *r, ol_range_fn *chunk) {
  const column_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, a->chunk_rows, chunk, r);
}

static ol_type column_vector(const ol_type *x) {
  return (ol_type){x->dtype, 1, {x->dims[x->rank - 1]}};
}

static ol_status moments_infer(ol_infer *c) {
  c->out[0] = c->out[1] = column_vector(c->in[0]);
  return NULL;
}

static ol_status moments_bind(ol_bind *c) {
  const column_args *a = c->args;
  bind_columns(c);
  OL_OFFER(c, OL_DO_COLUMN_MOMENTS, {OL_WRITES(0), OL_WRITES(1), OL_READS(0)},
           .rows = {a->rows, a->columns});
  return a->rows ? NULL : OL_BAD_INPUT("an empty batch has no statistics");
}

static void moments_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  size_t chunk = begin / a->chunk_rows;
  a->kernels->column_moments((ol_norm_block){end - begin, a->columns, a->columns},
                             rows_of(r, 0, begin), chunk_vector(r, chunk, 0),
                             chunk_vector(r, chunk, 1));
}

/* How many columns are totalled at once. */
#define BAND ((size_t)64)

/* Distances are taken from the first chunk's mean, which is near enough to the whole's. */
static void combine_moments(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  const float *origin = chunk_vector(r, 0, 0) + begin;
  double sums[BAND] = {0};
  double squares[BAND] = {0};
  for (size_t chunk = 0; chunk < a->chunks; chunk++) {
    double rows = (double)OL_MIN(a->chunk_rows, a->rows - chunk * a->chunk_rows);
    const float *chunk_means = chunk_vector(r, chunk, 0) + begin;
    const float *chunk_squares = chunk_vector(r, chunk, 1) + begin;
    for (size_t i = 0; i < end - begin; i++) {
      double distance = (double)chunk_means[i] - origin[i];
      sums[i] += rows * distance;
      squares[i] += chunk_squares[i] + rows * distance * distance;
    }
  }
  for (size_t i = 0; i < end - begin; i++) {
    double distance = sums[i] / (double)a->rows;
    ((float *)r->out[0])[begin + i] = (float)(origin[i] + distance);
    ((float *)r->out[1])[begin + i] = (float)(squares[i] / (double)a->rows - distance * distance);
  }
}

static ol_status moments_run(const ol_run *r) {
  const column_args *a = r->args;
  for_each_chunk(r, moments_chunk);
  ol_parallel_ranges(r->pool, a->columns, BAND, combine_moments, r);
  return NULL;
}

/* Only for what reads the statistics themselves: ColumnNorm's rule covers its own use of them. */
static void moments_grad(ol_builder *b, ol_grad *g) {
  ol_value *x = g->in[0];
  ol_value *sum = g->d_out[0];
  if (g->d_out[1]) {
    ol_value *term = ol_mul(b, ol_sub(b, x, g->out[0]), ol_times(b, g->d_out[1], 2));
    sum = sum ? ol_add(b, term, sum) : term;
  }
  ol_value *rows = ol_div(b, ol_unary(b, &ol_op_size, x), ol_unary(b, &ol_op_size, g->out[0]));
  g->d_in[0] = ol_expand_like(b, ol_div(b, sum, ol_cast(b, rows, ORLOP_FLOAT32)), x);
}

const ol_op ol_op_column_moments = {
    .name = "ColumnMoments",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .infer = moments_infer,
    .args_size = sizeof(column_args),
    .bind = moments_bind,
    .run = moments_run,
    .grad = moments_grad,
};

static void norm_parse(ol_attr_reader *reader, void *params) {
  *(ol_epilogue_params *)params = ol_attr_epilogue(reader);
}

static ol_status norm_infer(ol_infer *c) {
  int64_t columns = column_vector(c->in[OL_NORM_X]).dims[0];
  OL_TRY(ol_check_vector("scale", c->in[OL_NORM_GAMMA], columns));
  OL_TRY(ol_check_vector("B", c->in[OL_NORM_BETA], columns));
  return ol_infer_same_shape(c);
}

static ol_status norm_bind(ol_bind *c) {
  column_args *a = c->args;
  bind_columns(c);
  a->epilogue = ol_bind_epilogue(c);
  ol_command command = {
      OL_DO_COLUMN_NORM,
      {OL_WRITES(0), OL_READS(OL_NORM_X), OL_READS(OL_NORM_MEAN),
       [OL_FIRST_EPILOGUE_OPERAND + OL_EPILOGUE_INPUT_COUNT] = OL_READS(OL_NORM_INVERSE_DEVIATION),
       OL_READS(OL_NORM_GAMMA)},
      .rows = {a->rows, a->columns}};
  ol_offer_with_epilogue(c, &command);
  return NULL;
}

/* Puts gamma / deviation in the first spare vector. */
static void compute_scale(const ol_run *r, const float *gamma, const float *inverse) {
  const column_args *a = r->args;
  float *scale = spare_vector(r, 0);
  for (size_t i = 0; i < a->columns; i++) scale[i] = gamma[i] * inverse[i];
}

static void norm_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  ol_epilogue whole = ol_run_epilogue(&a->epilogue, r);
  ol_epilogue epilogue = ol_epilogue_at(&whole, begin * a->columns, 0);
  a->kernels->normalize_columns(
      (ol_norm_block){end - begin, a->columns, a->columns}, rows_of(r, OL_NORM_X, begin),
      r->in[OL_NORM_MEAN], spare_vector(r, 0), &epilogue, (float *)r->out[0] + begin * a->columns);
}

static ol_status norm_run(const ol_run *r) {
  compute_scale(r, r->in[OL_NORM_GAMMA], r->in[OL_NORM_INVERSE_DEVIATION]);
  for_each_chunk(r, norm_chunk);
  return NULL;
}

static void norm_grad(ol_builder *b, ol_grad *g) {
  ol_value *const *in = g->in;
  ol_value *gradients[3];
  ol_emit_outputs(b, &ol_op_column_norm_grad,
                  OL_IN(g->d_out[0], in[OL_NORM_X], in[OL_NORM_MEAN], in[OL_NORM_INVERSE_DEVIATION],
                        in[OL_NORM_GAMMA], in[OL_NORM_BETA]),
                  OL_NO_ATTRS, gradients, OL_COUNT(gradients));
  g->d_in[OL_NORM_X] = gradients[0];
  g->d_in[OL_NORM_GAMMA] = gradients[1];
  g->d_in[OL_NORM_BETA] = gradients[2];
}

const ol_op ol_op_column_norm = {
    .name = "ColumnNorm",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"mean", OL_LIKE(0), OL_NO_GRADIENT},
                        {"inverse_deviation", OL_LIKE(0), OL_NO_GRADIENT}, {"gamma", OL_LIKE(0)},
                        OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_epilogue_params),
    .parse = norm_parse,
    .infer = norm_infer,
    .args_size = sizeof(column_args),
    .bind = norm_bind,
    .run = norm_run,
    .grad = norm_grad,
};

/* The gradient's inputs are dy, and then the forward node's. */
enum { DY, FORWARD };

static void norm_grad_parse(ol_attr_reader *reader, void *params) {
  *(ol_bounds *)params = ol_attr_bounds(reader);
}

static ol_status norm_grad_infer(ol_infer *c) {
  c->out[0] = *c->in[FORWARD + OL_NORM_X];
  c->out[1] = c->out[2] = *c->in[FORWARD + OL_NORM_GAMMA];
  int64_t columns = column_vector(&c->out[0]).dims[0];
  OL_TRY(ol_check_vector("scale", c->in[FORWARD + OL_NORM_GAMMA], columns));
  OL_TRY(ol_check_vector("mean", c->in[FORWARD + OL_NORM_MEAN], columns));
  OL_TRY(ol_check_vector("inv_std", c->in[FORWARD + OL_NORM_INVERSE_DEVIATION], columns));
  return ol_check_same_shape(c->in[DY], &c->out[0]);
}

static ol_status norm_grad_bind(ol_bind *c) {
  column_args *a = c->args;
  bind_columns(c);
  a->gate = *(const ol_bounds *)c->params;
  OL_OFFER(c, OL_DO_COLUMN_NORM_GRAD,
           {OL_WRITES(0), OL_WRITES(1), OL_WRITES(2), OL_READS(DY), OL_READS(FORWARD + OL_NORM_X),
            OL_READS(FORWARD + OL_NORM_MEAN), OL_READS(FORWARD + OL_NORM_INVERSE_DEVIATION),
            OL_READS(FORWARD + OL_NORM_GAMMA), OL_READS(FORWARD + OL_NORM_BETA)},
           .epilogue.bounds = a->gate, .rows = {a->rows, a->columns});
  c->may_overwrite = OL_BIT(DY);
  return NULL;
}

static ol_column_norm forward_norm(const ol_run *r) {
  const column_args *a = r->args;
  return (ol_column_norm){r->in[FORWARD + OL_NORM_MEAN], spare_vector(r, 0),
                          r->in[FORWARD + OL_NORM_BETA], ol_bounded(a->gate), a->gate};
}

static void grad_sums_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  ol_column_norm norm = forward_norm(r);
  size_t chunk = begin / a->chunk_rows;
  a->kernels->column_grad_sums((ol_norm_block){end - begin, a->columns, a->columns}, &norm,
                               rows_of(r, FORWARD + OL_NORM_X, begin), rows_of(r, DY, begin),
                               chunk_vector(r, chunk, 0), chunk_vector(r, chunk, 1));
}

/* Gives dgamma and dbeta, and in the spare vectors the offset and slope that dx needs. */
static void combine_grad_sums(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  double sums[BAND] = {0};
  double products[BAND] = {0};
  for (size_t chunk = 0; chunk < a->chunks; chunk++) {
    const float *chunk_sums = chunk_vector(r, chunk, 0) + begin;
    const float *chunk_products = chunk_vector(r, chunk, 1) + begin;
    for (size_t i = 0; i < end - begin; i++) {
      sums[i] += chunk_sums[i];
      products[i] += chunk_products[i];
    }
  }
  for (size_t column = begin; column < end; column++) {
    double inverse = ((const float *)r->in[FORWARD + OL_NORM_INVERSE_DEVIATION])[column];
    double d_gamma = products[column - begin] * inverse;
    double d_beta = sums[column - begin];
    ((float *)r->out[1])[column] = (float)d_gamma;
    ((float *)r->out[2])[column] = (float)d_beta;
    spare_vector(r, 1)[column] = (float)(d_beta / (double)a->rows);
    spare_vector(r, 2)[column] = (float)(d_gamma * inverse / (double)a->rows);
  }
}

static void grad_chunk(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const column_args *a = r->args;
  ol_column_norm norm = forward_norm(r);
  a->kernels->column_grad((ol_norm_block){end - begin, a->columns, a->columns}, &norm,
                          spare_vector(r, 1), spare_vector(r, 2),
                          rows_of(r, FORWARD + OL_NORM_X, begin), rows_of(r, DY, begin),
                          (float *)r->out[0] + begin * a->columns);
}

static ol_status norm_grad_run(const ol_run *r) {
  const column_args *a = r->args;
  compute_scale(r, r->in[FORWARD + OL_NORM_GAMMA], r->in[FORWARD + OL_NORM_INVERSE_DEVIATION]);
  for_each_chunk(r, grad_sums_chunk);
  ol_parallel_ranges(r->pool, a->columns, BAND, combine_grad_sums, r);
  for_each_chunk(r, grad_chunk);
  return NULL;
}

const ol_op ol_op_column_norm_grad = {
    .name = "ColumnNormGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"dy", OL_F32_TYPE}, {"x", OL_LIKE(0)}, {"mean", OL_LIKE(0)},
                        {"inverse_deviation", OL_LIKE(0)}, {"gamma", OL_LIKE(0)},
                        {"beta", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = 2,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_bounds),
    .parse = norm_grad_parse,
    .infer = norm_grad_infer,
    .args_size = sizeof(column_args),
    .bind = norm_grad_bind,
    .run = norm_grad_run,
};
