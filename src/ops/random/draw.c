/* RandomNormal, RandomUniform, their Like forms, and Bernoulli. */
#include <math.h>

#include "ops/dtype_attribute.h"
#include "ops/math/elementwise.h"
#include "ops/random/seed.h"

#define REAL_TYPES (OL_FLOAT_TYPES | OL_HALF_TYPES)

typedef struct {
  bool normal;
  float first, second; /* the mean and the scale, or the bounds */
  orlop_dtype dtype;   /* undefined for the input's */
  ol_int_list shape;
  uint64_t salt;
} draw_params;

static void normal_parse(ol_attr_reader *reader, void *params) {
  *(draw_params *)params =
      (draw_params){.normal = true,
                    .first = ol_attr_float(reader, "mean", 0),
                    .second = ol_attr_float(reader, "scale", 1),
                    .dtype = ol_attr_output_dtype(reader, "dtype", REAL_TYPES, ORLOP_UNDEFINED),
                    .shape = ol_attr_ints(reader, "shape")};
}

static void uniform_parse(ol_attr_reader *reader, void *params) {
  *(draw_params *)params =
      (draw_params){.first = ol_attr_float(reader, "low", 0),
                    .second = ol_attr_float(reader, "high", 1),
                    .dtype = ol_attr_output_dtype(reader, "dtype", REAL_TYPES, ORLOP_UNDEFINED),
                    .shape = ol_attr_ints(reader, "shape")};
}

/* Gives float64 if `dtype` is that, and otherwise float32. */
static ol_value *draw(ol_builder *b, const ol_node *node, ol_value *like, orlop_dtype dtype) {
  const draw_params *p = node->params;
  return ol_emit(b, &ol_op_draw, OL_IN(like),
                 OL_ATTRS(OL_INT("normal", p->normal), OL_FLOAT("first", p->first),
                          OL_FLOAT("second", p->second), OL_INT("wide", dtype == ORLOP_FLOAT64),
                          ol_salt_attr(b, node)));
}

/* As in draw_uniform, a number that rounds up to the excluded bound becomes the other one. */
static ol_value *below_high(ol_builder *b, const draw_params *p, ol_value *halves) {
  ol_value *high = ol_scalar(b, ORLOP_FLOAT32, p->second);
  ol_value *is_below = ol_binary(b, &ol_op_less, ol_cast(b, halves, ORLOP_FLOAT32), high);
  return ol_where(b, is_below, halves, ol_number_like(b, halves, p->first));
}

static ol_value *draw_like(ol_builder *b, const ol_node *node, ol_value *like) {
  const draw_params *p = node->params;
  orlop_dtype dtype = p->dtype ? p->dtype : like->type.dtype;
  if (!ol_dtype_in(dtype, REAL_TYPES)) {
    return ol_builder_fail(
        b, OL_BAD_INPUT("an input of %s needs the attribute 'dtype'", ol_dtype_name(dtype)));
  }
  ol_value *y = ol_cast(b, draw(b, node, like, dtype), dtype);
  bool has_high = !p->normal && p->first < p->second;
  return has_high && ol_dtype_in(dtype, OL_HALF_TYPES) ? below_high(b, p, y) : y;
}

static void like_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = draw_like(b, node, node->in[0]);
}

static void shaped_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const draw_params *p = node->params;
  if (!ol_attr_find(node->attrs, "shape")) {
    ol_builder_fail(b, ol_error(ORLOP_INVALID_MODEL, "attribute 'shape' is missing"));
  }
  ol_value *shape = ol_int_vector(b, p->shape.items, p->shape.count);
  out[0] = draw_like(b, node, ol_unary(b, &ol_op_constant_of_shape, shape));
}

const ol_op ol_op_random_normal = {
    .name = "RandomNormal",
    .since = 1,
    .params_size = sizeof(draw_params),
    .parse = normal_parse,
    .expand = shaped_expand,
};

const ol_op ol_op_random_normal_like = {
    .name = "RandomNormalLike",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_TENSOR_TYPES, OL_SHAPE_ONLY}),
    .params_size = sizeof(draw_params),
    .parse = normal_parse,
    .expand = like_expand,
    .no_gradient = "it reads only its input's shape",
};

const ol_op ol_op_random_uniform = {
    .name = "RandomUniform",
    .since = 1,
    .params_size = sizeof(draw_params),
    .parse = uniform_parse,
    .expand = shaped_expand,
};

const ol_op ol_op_random_uniform_like = {
    .name = "RandomUniformLike",
    .since = 1,
    .inputs = OL_INPUTS({"input", OL_TENSOR_TYPES, OL_SHAPE_ONLY}),
    .params_size = sizeof(draw_params),
    .parse = uniform_parse,
    .expand = like_expand,
    .no_gradient = "it reads only its input's shape",
};

static void bernoulli_parse(ol_attr_reader *reader, void *params) {
  draw_params *p = params;
  p->second = 1;
  p->dtype = ol_attr_output_dtype(reader, "dtype", REAL_TYPES | OL_INTEGER_TYPES | OL_BOOL_TYPE,
                                  ORLOP_UNDEFINED);
}

static void bernoulli_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const draw_params *p = node->params;
  ol_value *chance = node->in[0];
  ol_value *uniform = draw(b, node, chance, chance->type.dtype);
  ol_value *hit = ol_binary(b, &ol_op_less, uniform, ol_cast(b, chance, uniform->type.dtype));
  out[0] = ol_cast(b, hit, p->dtype ? p->dtype : chance->type.dtype);
}

const ol_op ol_op_bernoulli = {
    .name = "Bernoulli",
    .since = 15,
    .inputs = OL_INPUTS({"input", REAL_TYPES, OL_NOT_WEIGHT}),
    .params_size = sizeof(draw_params),
    .parse = bernoulli_parse,
    .expand = bernoulli_expand,
    .no_gradient = "it draws zeros and ones",
};

static void draw_parse(ol_attr_reader *reader, void *params) {
  *(draw_params *)params =
      (draw_params){.normal = ol_attr_bool(reader, "normal", false),
                    .first = ol_attr_float(reader, "first", 0),
                    .second = ol_attr_float(reader, "second", 1),
                    .dtype = ol_attr_bool(reader, "wide", false) ? ORLOP_FLOAT64 : ORLOP_FLOAT32,
                    .salt = (uint64_t)ol_attr_int(reader, "salt", 0)};
}

static ol_status draw_types(ol_infer *c) {
  c->out[0].dtype = ((const draw_params *)c->params)->dtype;
  return NULL;
}

typedef struct {
  draw_params params;
  size_t count;
  const ol_unary_kernels *kernels;
} draw_args;

static ol_status draw_bind(ol_bind *c) {
  *(draw_args *)c->args =
      (draw_args){*(const draw_params *)c->params, ol_type_count(c->out), c->kernels->unary};
  return NULL;
}

/* A number that rounds up to the excluded bound becomes the other one. */
static void draw_uniform(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const draw_params p = ((const draw_args *)r->args)->params;
  const uint64_t stream = r->seed ^ p.salt;
  for (size_t i = begin; i < end; i++) {
    double y = p.first + ((double)p.second - p.first) * ol_random_double(stream, i);
    if (p.dtype == ORLOP_FLOAT64) {
      ((double *)r->out[0])[i] = y == p.second ? p.first : y;
    } else {
      ((float *)r->out[0])[i] = (float)y == p.second ? p.first : (float)y;
    }
  }
}

/* This and the next are the Box-Muller transform. */
static void draw_normal_f64(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const draw_params p = ((const draw_args *)r->args)->params;
  const uint64_t stream = r->seed ^ p.salt;
  double *y = r->out[0];
  for (size_t i = begin; i < end; i += 2) {
    double radius = p.second * sqrt(-2 * log(1 - ol_random_double(stream, i)));
    double angle = 2 * M_PI * ol_random_double(stream, i + 1);
    y[i] = p.first + radius * cos(angle);
    if (i + 1 < end) y[i + 1] = p.first + radius * sin(angle);
  }
}

enum { BATCH = 256 };

static void draw_normal_f32(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const draw_args a = *(const draw_args *)r->args;
  const uint64_t stream = r->seed ^ a.params.salt;
  float radius[BATCH], angle[BATCH];
  for (; begin < end; begin += BATCH) {
    size_t count = OL_MIN(BATCH, end - begin);
    for (size_t i = 0; i < count; i++) {
      uint64_t bits = ol_random_bits(stream, begin + i);
      radius[i] = (float)(int64_t)((bits >> 24) + 1) * 0x1p-40f;
      angle[i] = (float)(int32_t)(bits & 0xffffff) * (float)(2 * M_PI * 0x1p-24);
    }
    a.kernels->log(count, radius, radius);
    for (size_t i = 0; i < count; i++) radius[i] *= -2;
    a.kernels->sqrt(count, radius, radius);
    a.kernels->cos(count, angle, angle);
    float *y = (float *)r->out[0] + begin;
    for (size_t i = 0; i < count; i++)
      y[i] = a.params.first + a.params.second * radius[i] * angle[i];
  }
}

static ol_status draw_run(const ol_run *r) {
  const draw_args *a = r->args;
  ol_range_fn *normal = a->params.dtype == ORLOP_FLOAT64 ? draw_normal_f64 : draw_normal_f32;
  ol_parallel_ranges(r->pool, a->count, 2 * ol_grain(OL_COST_SCALAR),
                     a->params.normal ? normal : draw_uniform, r);
  return NULL;
}

const ol_op ol_op_draw = {
    .name = "Draw",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"like", OL_ANY_TYPE, OL_SHAPE_ONLY}),
    .flags = OL_PARTIAL_SHAPES | OL_RANDOM,
    .params_size = sizeof(draw_params),
    .parse = draw_parse,
    .types = draw_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(draw_args),
    .bind = draw_bind,
    .run = draw_run,
};
