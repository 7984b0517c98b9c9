/* QuantizeLinear and DequantizeLinear. */
#include "ops/quant/linear.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "kernels/affine.h"
#include "kernels/convert.h"
#include "ops/contrib/contrib.h"
#include "ops/quant/straight_through.h"

#define REAL_TYPES (OL_F32_TYPE | OL_HALF_TYPES)
#define SCALE_TYPES (REAL_TYPES | OL_BIT(ORLOP_FLOAT8E8M0))
#define QUANTIZED_TYPES                                                                    \
  (OL_BIT(ORLOP_INT8) | OL_BIT(ORLOP_UINT8) | OL_BIT(ORLOP_INT16) | OL_BIT(ORLOP_UINT16) | \
   OL_BIT(ORLOP_INT32) | OL_PACKED_TYPES | (OL_FLOAT8_TYPES & ~SCALE_TYPES))

/* Types that the kernels lack are converted this many elements at a time. */
#define STAGE ((size_t)1024)

static orlop_dtype parse_dtype(ol_attr_reader *reader, const char *name, ol_dtypes allowed) {
  int64_t number = ol_attr_int(reader, name, ORLOP_UNDEFINED);
  if (ol_dtype_valid(number) && ol_dtype_in((orlop_dtype)number, allowed)) {
    return (orlop_dtype)number;
  }
  if (number) {
    ol_attr_reject(reader, "attribute '%s' is %" PRId64 ", which is not a type that it allows",
                   name, number);
  }
  return ORLOP_UNDEFINED;
}

static void parse(ol_attr_reader *reader, ol_quantization *p, ol_dtypes outputs) {
  p->axis = ol_attr_int(reader, "axis", 1);
  p->block_size = ol_attr_int(reader, "block_size", 0);
  if (p->block_size < 0) ol_attr_reject(reader, "attribute 'block_size' is negative");
  p->output = parse_dtype(reader, "output_dtype", outputs);
  p->precision = parse_dtype(reader, "precision", OL_FLOAT_TYPES | OL_HALF_TYPES);
  p->saturate = ol_attr_bool(reader, "saturate", true);
}

static bool may_be_single(const ol_type *type) {
  for (int i = 0; i < type->rank; i++) {
    if (ol_dims_differ(type->dims[i], 1)) return false;
  }
  return true;
}

static ol_status linear_infer(ol_infer *c) {
  const ol_quantization *p = c->params;
  const ol_type *x = c->in[0], *scale = c->in[1], *zero = c->in[2];
  OL_TRY(ol_infer_same_shape(c));
  if (may_be_single(scale) && (!zero || may_be_single(zero))) return NULL;
  if (zero && ol_shapes_differ(scale, zero)) {
    return OL_BAD_INPUT("the scale is %s, but the zero point is %s", ol_describe(scale).text,
                        ol_describe(zero).text);
  }
  int axis;
  OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
  if (!p->block_size) return ol_check_vector("scale", scale, x->dims[axis]);
  ol_type expected = *x;
  int64_t length = x->dims[axis];
  expected.dims[axis] =
      ol_known(length) ? length / p->block_size + (length % p->block_size != 0) : OL_UNKNOWN;
  expected.dtype = scale->dtype;
  if (!ol_shapes_differ(scale, &expected)) return NULL;
  return OL_BAD_INPUT("the scale is %s, but blocks of %" PRId64 " need %s", ol_describe(scale).text,
                      p->block_size, ol_describe(&expected).text);
}

/* The tensor is [outer, length, inner]. Its scales are [outer, ceil(length / block), inner] if they
 * come in blocks, and otherwise [length]. */
typedef struct {
  size_t count, length, inner, block, scale_count;
  ol_conversion scale, zero; /* to float32 */
  ol_conversion load, store; /* to what `kernel` reads, and from what it writes */
  ol_affine_fn *kernel;      /* NULL for quantize_slowly */
  ol_bounds range;
  orlop_dtype precision;
} linear_args;

typedef struct {
  const linear_args *args;
  const char *x;
  const float *scales, *zeros;
  char *y;
} linear_job;

/* Points `map` at the scale of element `at`, and tells for how many elements it then holds. */
static size_t find_run(const linear_job *job, size_t at, ol_affine *map) {
  const linear_args *a = job->args;
  size_t column = at % a->inner, row = at / a->inner % a->length;
  size_t index = row;
  size_t run = a->inner > 1 ? a->inner - column : a->length - row;
  map->varies = a->inner == 1;
  if (a->block) {
    size_t outer = at / a->inner / a->length;
    index = (outer * ol_ceil_div(a->length, a->block) + row / a->block) * a->inner + column;
    if (a->inner == 1) run = OL_MIN(run, a->block - row % a->block);
    map->varies = a->inner > 1;
  }
  map->scale = job->scales + index;
  map->zero = job->zeros + index;
  return a->scale_count == 1 ? a->count - at : run;
}

static void round_to(orlop_dtype precision, size_t n, double *x) {
  if (precision == ORLOP_FLOAT64) return;
  float rounded[STAGE];
  ol_convert(n, ORLOP_FLOAT64, x, precision, rounded);
  ol_convert(n, precision, rounded, ORLOP_FLOAT64, x);
}

/* From float64 to float64, for any precision of the division and any type of result. */
static void quantize_slowly(const linear_args *a, size_t n, const double *x, const ol_affine *map,
                            double *y) {
  double scales[STAGE];
  size_t scale_count = map->varies ? n : 1;
  ol_convert(scale_count, ORLOP_FLOAT32, map->scale, ORLOP_FLOAT64, scales);
  round_to(a->precision, scale_count, scales);
  memcpy(y, x, n * sizeof *y);
  round_to(a->precision, n, y);
  for (size_t i = 0; i < n; i++) y[i] /= scales[map->varies ? i : 0];
  round_to(a->precision, n, y);
  bool to_float = ol_dtype_in(a->store.to, OL_MINIFLOAT_TYPES);
  for (size_t i = 0; i < n; i++) {
    double zero = map->zero[map->varies ? i : 0];
    if (!to_float) {
      y[i] = fmin(fmax(rint(y[i]) + zero, map->low), map->high);
    } else if (zero != 0) {
      y[i] += zero;
    }
  }
}

static void round_to_halves(const linear_args *a, size_t n, const float *x, float *y) {
  uint16_t halves[STAGE];
  ol_convert_with(&(ol_conversion){ORLOP_FLOAT32, a->precision, a->load.kernels}, n, x, halves);
  ol_convert_with(&(ol_conversion){a->precision, ORLOP_FLOAT32, a->load.kernels}, n, halves, y);
}

/* Divides as a 16-bit float would, and leaves the rest to the kernel. */
static void quantize_in_halves(const linear_args *a, size_t n, const float *x, ol_affine map,
                               void *y) {
  float scales[STAGE], steps[STAGE];
  size_t scale_count = map.varies ? n : 1;
  round_to_halves(a, scale_count, map.scale, scales);
  round_to_halves(a, n, x, steps);
  if (map.varies) {
    for (size_t i = 0; i < n; i++) steps[i] /= scales[i];
  } else {
    for (size_t i = 0; i < n; i++) steps[i] /= scales[0];
  }
  round_to_halves(a, n, steps, steps);
  for (size_t i = 0; i < scale_count; i++) scales[i] = 1;
  map.scale = scales;
  a->kernel(n, steps, &map, y);
}

static void map_elements(const linear_job *job, size_t first, size_t count, const char *x,
                         char *y) {
  const linear_args *a = job->args;
  size_t x_size = ol_dtype_size(a->load.to), y_size = ol_dtype_size(a->store.from);
  ol_affine map = {.low = a->range.min, .high = a->range.max};
  for (size_t done = 0; done < count;) {
    size_t run = find_run(job, first + done, &map);
    run = OL_MIN(run, count - done);
    const void *from = x + done * x_size;
    void *to = y + done * y_size;
    if (!a->kernel) {
      quantize_slowly(a, run, from, &map, to);
    } else if (ol_dtype_in(a->precision, OL_HALF_TYPES)) {
      quantize_in_halves(a, run, from, map, to);
    } else {
      a->kernel(run, from, &map, to);
    }
    done += run;
  }
}

static void map_range(const void *context, size_t begin, size_t end, size_t thread) {
  const linear_job *job = context;
  const linear_args *a = job->args;
  bool loads = a->load.from != a->load.to, stores = a->store.from != a->store.to;
  bool staged = loads || stores || ol_dtype_in(a->precision, OL_HALF_TYPES);
  size_t step = staged ? STAGE : end - begin;
  double loaded[STAGE], mapped[STAGE];
  for (size_t at = begin; at < end; at += step) {
    size_t count = OL_MIN(step, end - at);
    const char *x = job->x + ol_element_offset(a->load.from, at);
    char *y = job->y + ol_element_offset(a->store.to, at);
    if (loads) ol_convert_with(&a->load, count, x, loaded);
    map_elements(job, at, count, loads ? (const char *)loaded : x, stores ? (char *)mapped : y);
    if (stores) ol_convert_with(&a->store, count, mapped, y);
  }
}

static ol_status linear_run(const ol_run *r) {
  const linear_args *a = r->args;
  float *scales = r->scratch, *zeros = scales + a->scale_count;
  ol_convert_with(&a->scale, a->scale_count, r->in[1], scales);
  if (r->in[2]) {
    ol_convert_with(&a->zero, a->scale_count, r->in[2], zeros);
  } else {
    memset(zeros, 0, a->scale_count * sizeof *zeros);
  }
  linear_job job = {a, r->in[0], scales, zeros, r->out[0]};
  ol_parallel_ranges(r->pool, a->count, OL_TASK_ELEMENTS, map_range, &job);
  return NULL;
}

/* `reads` and `writes` are the kernel's types. */
static ol_status bind_linear(ol_bind *c, orlop_dtype reads, orlop_dtype writes) {
  const ol_quantization *p = c->params;
  const ol_convert_kernels *convert = c->kernels->convert;
  const ol_type *x = c->in[0];
  linear_args *a = c->args;
  a->count = ol_type_count(x);
  a->scale_count = ol_type_count(c->in[1]);
  a->length = 1;
  a->inner = OL_MAX(a->count, 2);
  if (a->scale_count > 1) {
    int axis;
    OL_TRY(ol_resolve_axis(p->axis, x->rank, &axis));
    a->length = (size_t)x->dims[axis];
    a->inner = ol_type_span(x, axis + 1, x->rank);
    a->block = OL_MIN((size_t)p->block_size, a->length);
  }
  a->scale = (ol_conversion){c->in[1]->dtype, ORLOP_FLOAT32, convert};
  if (c->in[2]) a->zero = (ol_conversion){c->in[2]->dtype, ORLOP_FLOAT32, convert};
  a->load = (ol_conversion){x->dtype, reads, convert};
  a->store = (ol_conversion){writes, c->out->dtype, convert, {.saturate = p->saturate}};
  c->scratch_size = 2 * a->scale_count * sizeof(float);
  return NULL;
}

static bool is_packed_integer(orlop_dtype dtype) {
  return ol_dtype_in(dtype, OL_PACKED_TYPES & ~OL_MINIFLOAT_TYPES);
}

static void quantize_parse(ol_attr_reader *reader, void *params) {
  parse(reader, params, QUANTIZED_TYPES);
}

static ol_status quantize_types(ol_infer *c) {
  const ol_quantization *p = c->params;
  orlop_dtype named = p->output ? p->output : ORLOP_UINT8;
  c->out[0].dtype = c->in[2] ? c->in[2]->dtype : named;
  if (!p->output || p->output == c->out[0].dtype) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "attribute 'output_dtype' is %s, but the zero point is %s",
                  ol_dtype_name(p->output), ol_dtype_name(c->out[0].dtype));
}

ol_bounds ol_integer_code_range(orlop_dtype dtype) {
  size_t bits = ol_dtype_bits(dtype);
  bool is_signed = ol_dtype_in(dtype, OL_SIGNED_TYPES | OL_BIT(ORLOP_INT4) | OL_BIT(ORLOP_INT2));
  double low = is_signed ? -(double)OL_BIT(bits - 1) : 0;
  return (ol_bounds){(float)low, (float)(low + (double)OL_BIT(bits) - 1)};
}

static ol_status quantize_bind(ol_bind *c) {
  const ol_quantization *p = c->params;
  linear_args *a = c->args;
  orlop_dtype to = c->out->dtype, scale = c->in[1]->dtype;
  size_t bits = ol_dtype_bits(to);
  a->range = ol_integer_code_range(to);
  a->precision = ol_dtype_in(scale, REAL_TYPES) ? scale : ORLOP_FLOAT32;
  if (p->precision) a->precision = p->precision;
  if (a->precision == ORLOP_FLOAT64 || bits > 16 || ol_dtype_in(to, OL_MINIFLOAT_TYPES)) {
    return bind_linear(c, ORLOP_FLOAT64, ORLOP_FLOAT64);
  }
  a->kernel = bits == 16 ? c->kernels->affine->quantize_16 : c->kernels->affine->quantize_8;
  return bind_linear(c, ORLOP_FLOAT32, is_packed_integer(to) ? ORLOP_INT8 : to);
}

#define QUANTIZE_INPUTS                                                    \
  OL_INPUTS({"x", REAL_TYPES | OL_BIT(ORLOP_INT32)},                       \
            {"y_scale", SCALE_TYPES | OL_BIT(ORLOP_INT32), OL_NOT_WEIGHT}, \
            {"y_zero_point", QUANTIZED_TYPES, OL_OPTIONAL | OL_NOT_WEIGHT | OL_NO_GRADIENT})

const ol_op ol_op_quantize_linear = {
    .name = "QuantizeLinear",
    .since = 10,
    .inputs = QUANTIZE_INPUTS,
    .flags = OL_PARTIAL_SHAPES | OL_QUANTIZES,
    .params_size = sizeof(ol_quantization),
    .parse = quantize_parse,
    .types = quantize_types,
    .infer = linear_infer,
    .args_size = sizeof(linear_args),
    .bind = quantize_bind,
    .run = linear_run,
    .grad = ol_quantize_grad,
};

static void dequantize_parse(ol_attr_reader *reader, void *params) {
  parse(reader, params, REAL_TYPES);
}

static ol_status dequantize_types(ol_infer *c) {
  const ol_quantization *p = c->params;
  c->out[0].dtype = p->output ? p->output : c->in[1]->dtype;
  if (ol_dtype_in(c->out[0].dtype, REAL_TYPES)) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "a scale of %s needs the attribute 'output_dtype'",
                  ol_dtype_name(c->out[0].dtype));
}

static ol_status dequantize_bind(ol_bind *c) {
  const ol_affine_kernels *kernels = c->kernels->affine;
  linear_args *a = c->args;
  orlop_dtype from = c->in[0]->dtype;
  if (from == ORLOP_UINT8) {
    a->kernel = kernels->dequantize_u8;
    return bind_linear(c, ORLOP_UINT8, ORLOP_FLOAT32);
  }
  bool bytes = from == ORLOP_INT8 || is_packed_integer(from);
  a->kernel = bytes ? kernels->dequantize_i8 : kernels->dequantize_f32;
  return bind_linear(c, bytes ? ORLOP_INT8 : ORLOP_FLOAT32, ORLOP_FLOAT32);
}

#define DEQUANTIZE_INPUTS                                     \
  OL_INPUTS({"x", QUANTIZED_TYPES, OL_NOT_WEIGHT | OL_CODES}, \
            {"x_scale", SCALE_TYPES, OL_NOT_WEIGHT},          \
            {"x_zero_point", OL_LIKE(0), OL_OPTIONAL | OL_NOT_WEIGHT | OL_NO_GRADIENT})

const ol_op ol_op_dequantize_linear = {
    .name = "DequantizeLinear",
    .since = 10,
    .inputs = DEQUANTIZE_INPUTS,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_quantization),
    .parse = dequantize_parse,
    .types = dequantize_types,
    .infer = linear_infer,
    .args_size = sizeof(linear_args),
    .bind = dequantize_bind,
    .run = linear_run,
    .grad = ol_dequantize_grad,
};

static void contrib_quantize_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_quantize_linear, OL_NEWEST_OPSET, node,
               (ol_values){node->in, node->input_count}, OL_NO_ATTRS, out);
}

const ol_op ol_op_contrib_quantize_linear = {
    .name = "QuantizeLinear",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = QUANTIZE_INPUTS,
    .expand = contrib_quantize_expand,
};

static void contrib_dequantize_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_dequantize_linear, OL_NEWEST_OPSET, node,
               (ol_values){node->in, node->input_count}, OL_NO_ATTRS, out);
}

const ol_op ol_op_contrib_dequantize_linear = {
    .name = "DequantizeLinear",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs = DEQUANTIZE_INPUTS,
    .expand = contrib_dequantize_expand,
};
