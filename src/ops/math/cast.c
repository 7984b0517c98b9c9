/* Cast, CastLike and BitCast. kernels/convert.h says what becomes of values that do not fit. */
#include <inttypes.h>

#include "kernels/convert.h"
#include "ops/common.h"
#include "ops/offer.h"

#define CAST_TYPES (OL_CONVERTIBLE_TYPES | OL_STRING_TYPE)
#define BIT_CAST_TYPES (OL_CONVERTIBLE_TYPES | OL_COMPLEX_TYPES)

typedef struct {
  orlop_dtype to;
  ol_rounding rounding;
} cast_params;

static void cast_parse(ol_attr_reader *reader, void *params) {
  static const char *const modes[] = {"up", "down", "nearest", NULL};
  cast_params *p = params;
  ol_attr_require(reader, "to");
  int64_t to = ol_attr_int(reader, "to", ORLOP_UNDEFINED);
  if (ol_dtype_valid(to)) {
    p->to = (orlop_dtype)to;
  } else {
    ol_attr_reject(reader, "attribute 'to' is %" PRId64 ", which is not an element type", to);
  }
  p->rounding.saturate = ol_attr_bool(reader, "saturate", true);
  p->rounding.mode = (ol_round_mode)ol_attr_choice(reader, "round_mode", modes);
}

/* The type in which numbers of `dtype` are printed or parsed. */
static orlop_dtype text_dtype(orlop_dtype dtype) {
  return dtype == ORLOP_FLOAT32 ? dtype : ol_wide_dtype(dtype);
}

static void cast_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const cast_params *p = node->params;
  ol_value *x = node->in[0];
  if (x->type.dtype == p->to) {
    out[0] = x;
  } else if (p->to == ORLOP_STRING) {
    bool narrow_float = ol_dtype_in(x->type.dtype, OL_HALF_TYPES | OL_MINIFLOAT_TYPES);
    x = ol_cast(b, x, narrow_float ? ORLOP_FLOAT32 : text_dtype(x->type.dtype));
    out[0] = ol_unary(b, &ol_op_to_string, x);
  } else if (x->type.dtype == ORLOP_STRING) {
    orlop_dtype parsed = p->to == ORLOP_BOOL ? ORLOP_FLOAT64 : text_dtype(p->to);
    x = ol_emit(b, &ol_op_from_string, OL_IN(x), OL_ATTRS(OL_INT("to", parsed)));
    ol_emit_like(b, &ol_op_cast, node->opset, node, OL_IN(x), OL_NO_ATTRS, out);
  }
}

static ol_status cast_types(ol_infer *c) {
  const cast_params *p = c->params;
  c->out[0].dtype = p->to;
  if (ol_dtype_in(p->to, OL_CONVERTIBLE_TYPES)) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "a cast to %s is not supported", ol_dtype_name(p->to));
}

typedef struct {
  ol_conversion how;
  size_t count;
} cast_args;

static ol_status cast_bind(ol_bind *c) {
  const cast_params *p = c->params;
  orlop_dtype from = c->in[0]->dtype;
  *(cast_args *)c->args =
      (cast_args){{from, p->to, c->kernels->convert, p->rounding}, ol_type_count(c->out)};
  c->may_overwrite = ol_dtype_bits(from) == ol_dtype_bits(p->to);
  ol_offer_function(c, "Cast", NULL);
  return NULL;
}

static void cast_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const ol_conversion *how = &((const cast_args *)r->args)->how;
  ol_convert_with(how, end - begin, (const char *)r->in[0] + ol_element_offset(how->from, begin),
                  (char *)r->out[0] + ol_element_offset(how->to, begin));
}

static ol_status cast_run(const ol_run *r) {
  ol_parallel_ranges(r->pool, ((const cast_args *)r->args)->count, OL_TASK_ELEMENTS, cast_range, r);
  return NULL;
}

static void cast_grad(ol_builder *b, ol_grad *g) {
  const ol_dtypes floats = OL_FLOAT_TYPES | OL_HALF_TYPES;
  orlop_dtype from = g->in[0]->type.dtype;
  if (ol_dtype_in(from, floats) && ol_dtype_in(g->out[0]->type.dtype, floats)) {
    g->d_in[0] = ol_cast(b, g->d_out[0], from);
  }
}

const ol_op ol_op_cast = {
    .name = "Cast",
    .since = 6,
    .inputs = OL_INPUTS({"input", CAST_TYPES}),
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .params_size = sizeof(cast_params),
    .parse = cast_parse,
    .expand = cast_expand,
    .types = cast_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(cast_args),
    .bind = cast_bind,
    .run = cast_run,
    .grad = cast_grad,
};

static void cast_like_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  ol_emit_like(b, &ol_op_cast, node->opset, node, OL_IN(node->in[0]),
               OL_ATTRS(OL_INT("to", node->in[1]->type.dtype)), out);
}

const ol_op ol_op_cast_like = {
    .name = "CastLike",
    .since = 15,
    .inputs = OL_INPUTS({"input", CAST_TYPES},
                        {"target_type", OL_ANY_TYPE, OL_SHAPE_ONLY | OL_NOT_WEIGHT}),
    .expand = cast_like_expand,
};

static ol_status bit_cast_types(ol_infer *c) {
  orlop_dtype from = c->in[0]->dtype, to = ((const cast_params *)c->params)->to;
  c->out[0].dtype = to;
  if (ol_dtype_in(to, BIT_CAST_TYPES) && ol_dtype_bits(from) == ol_dtype_bits(to)) return NULL;
  return ol_error(ORLOP_INVALID_MODEL, "the bits of %s cannot be read as %s", ol_dtype_name(from),
                  ol_dtype_name(to));
}

/* A complex64 need only be aligned for its halves, so its bits are copied. */
static ol_status bit_cast_bind(ol_bind *c) {
  if (c->in[0]->dtype != ORLOP_COMPLEX64) return ol_bind_alias(c);
  *(cast_args *)c->args = (cast_args){{ORLOP_UINT64, ORLOP_UINT64}, ol_type_count(c->out)};
  return NULL;
}

const ol_op ol_op_bit_cast = {
    .name = "BitCast",
    .since = 26,
    .inputs = OL_INPUTS({"input", BIT_CAST_TYPES, OL_NOT_WEIGHT}),
    .flags = OL_PARTIAL_SHAPES | OL_ELEMENTWISE,
    .params_size = sizeof(cast_params),
    .parse = cast_parse,
    .types = bit_cast_types,
    .infer = ol_infer_same_shape,
    .args_size = sizeof(cast_args),
    .bind = bit_cast_bind,
    .run = cast_run,
    .no_gradient = "it reads bits, not numbers",
};
