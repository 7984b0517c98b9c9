/* Multinomial: classes drawn from rows of unnormalized log-probabilities. */
#include <math.h>

#include "ops/dimensions.h"
#include "ops/dtype_attribute.h"
#include "ops/random/seed.h"

typedef struct {
  int64_t samples;
  orlop_dtype dtype;
  uint64_t salt;
} multinomial_params;

static void multinomial_parse(ol_attr_reader *reader, void *params) {
  multinomial_params *p = params;
  p->samples = ol_attr_int(reader, "sample_size", 1);
  if (p->samples < 0) ol_attr_reject(reader, "attribute 'sample_size' must not be negative");
  p->dtype = ol_attr_output_dtype(reader, "dtype", OL_INDEX_TYPES, ORLOP_INT32);
  p->salt = (uint64_t)ol_attr_int(reader, "salt", 0);
}

static void multinomial_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const multinomial_params *p = node->params;
  ol_value *x = node->in[0];
  if (!ol_need_rank_in(b, "input", x, 2, 2)) return;
  ol_value *scaled = ol_sub(b, x, ol_reduce_axis(b, &ol_op_reduce_max, x, 1));
  ol_value *weights = ol_cast(b, ol_unary(b, &ol_op_exp, scaled), ORLOP_FLOAT64);
  ol_value *bounds = ol_binary(b, &ol_op_cumsum, weights, ol_scalar(b, ORLOP_INT64, 1));
  ol_value *classes = ol_emit(b, &ol_op_draw_classes, OL_IN(bounds),
                              OL_ATTRS(OL_INT("sample_size", p->samples), ol_salt_attr(b, node)));
  out[0] = ol_cast(b, classes, p->dtype);
}

const ol_op ol_op_multinomial = {
    .name = "Multinomial",
    .since = 7,
    .inputs = OL_INPUTS({"input", OL_FLOAT_TYPES, OL_NOT_WEIGHT | OL_NO_GRADIENT}),
    .params_size = sizeof(multinomial_params),
    .parse = multinomial_parse,
    .expand = multinomial_expand,
};

static ol_status classes_infer(ol_infer *c) {
  const multinomial_params *p = c->params;
  c->out[0] = (ol_type){ORLOP_INT64, 2, {c->in[0]->dims[0], p->samples}};
  return NULL;
}

typedef struct {
  size_t rows, classes, samples;
  uint64_t salt;
} classes_args;

static ol_status classes_bind(ol_bind *c) {
  const multinomial_params *p = c->params;
  const ol_type *bounds = c->in[0];
  if (bounds->dims[1] == 0) return OL_BAD_INPUT("there are no classes to draw from");
  *(classes_args *)c->args =
      (classes_args){(size_t)bounds->dims[0], (size_t)bounds->dims[1], (size_t)p->samples, p->salt};
  return NULL;
}

static size_t first_above(const double *bounds, size_t count, double number) {
  size_t low = 0, high = count - 1;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (bounds[middle] > number) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static ol_status classes_run(const ol_run *r) {
  const classes_args *a = r->args;
  int64_t *y = r->out[0];
  for (size_t row = 0; row < a->rows; row++) {
    const double *bounds = (const double *)r->in[0] + row * a->classes;
    double total = bounds[a->classes - 1];
    if (isnan(total)) return OL_BAD_INPUT("row %zu has no finite largest log-probability", row);
    for (size_t i = row * a->samples; i < (row + 1) * a->samples; i++) {
      y[i] =
          (int64_t)first_above(bounds, a->classes, total * ol_random_double(r->seed ^ a->salt, i));
    }
  }
  return NULL;
}

/* Its input is a matrix of the running sums of the classes' weights. */
const ol_op ol_op_draw_classes = {
    .name = "DrawClasses",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"bounds", OL_BIT(ORLOP_FLOAT64)}),
    .flags = OL_PARTIAL_SHAPES | OL_RANDOM,
    .params_size = sizeof(multinomial_params),
    .parse = multinomial_parse,
    .infer = classes_infer,
    .args_size = sizeof(classes_args),
    .bind = classes_bind,
    .run = classes_run,
};
