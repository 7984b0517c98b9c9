/* Cast and CastLike. kernels/convert.h says what becomes of values that do not fit. */
#include <inttypes.h>

#include "kernels/convert.h"
#include "ops/math/elementwise.h"

typedef struct {
  orlop_dtype to;
} cast_params;

static void cast_parse(ol_attr_reader *reader, void *params) {
  ol_attr_require(reader, "to");
  int64_t to = ol_attr_int(reader, "to", ORLOP_UNDEFINED);
  if (ol_dtype_valid(to)) {
    ((cast_params *)params)->to = (orlop_dtype)to;
  } else {
    ol_attr_reject(reader, "attribute 'to' is %" PRId64 ", which is not an element type", to);
  }
}

static void cast_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const cast_params *p = node->params;
  if (node->in[0]->type.dtype == p->to) out[0] = node->in[0];
}

static ol_status cast_types(ol_infer *c) {
  const cast_params *p = c->params;
  c->out[0].dtype = p->to;
  if (ol_dtype_in(p->to, OL_CONVERTIBLE_TYPES)) return NULL;
  return ol_error(ORLOP_UNSUPPORTED, "a cast to %s is not supported", ol_dtype_name(p->to));
}

static void cast_loop(size_t n, const void *const *in, void *out, const void *params) {
  const ol_broadcast *plan = params;
  ol_convert(n, plan->in[0].dtype, in[0], plan->out.dtype, out);
}

static ol_status cast_bind(ol_bind *c) {
  return ol_bind_loop(c, &(ol_loop){.run = cast_loop, .params = c->args, .cost = 2});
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
    .inputs = OL_INPUTS({"input", OL_CONVERTIBLE_TYPES}),
    .params_size = sizeof(cast_params),
    .parse = cast_parse,
    .expand = cast_expand,
    .types = cast_types,
    OL_ELEMENTWISE_RECORD,
    .bind = cast_bind,
    .grad = cast_grad,
};

static void cast_like_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_cast(b, node->in[0], node->in[1]->type.dtype);
}

const ol_op ol_op_cast_like = {
    .name = "CastLike",
    .since = 15,
    .inputs = OL_INPUTS({"input", OL_CONVERTIBLE_TYPES},
                        {"target_type", OL_ANY_TYPE, OL_SHAPE_ONLY | OL_NOT_WEIGHT}),
    .expand = cast_like_expand,
};
