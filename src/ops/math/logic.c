/* Comparisons, operators on bools, and Where. Any byte but 0 is true. */
#include <string.h>

#include "ops/math/elementwise.h"

#define COMPARED(dtypes) OL_INPUTS({"A", dtypes, OL_NO_GRADIENT}, {"B", OL_LIKE(0), OL_NO_GRADIENT})

static bool same_string(ol_string a, ol_string b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

OL_BINARY_LOOP(equal_f64, double, uint8_t, a == b)
OL_BINARY_LOOP(equal_u64, uint64_t, uint8_t, a == b)
OL_BINARY_LOOP(equal_strings, ol_string, uint8_t, same_string(a, b))

static ol_status equal_bind(ol_bind *c) {
  if (c->in[0]->dtype == ORLOP_STRING) return ol_bind_loop(c, &(ol_loop){equal_strings});
  ol_loops loops = {.f32 = c->kernels->binary->equal, .f64 = equal_f64, .i64 = equal_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_equal = {
    .name = "Equal",
    .since = 7,
    .inputs = COMPARED(OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_STRING_TYPE),
    .types = ol_types_bool,
    OL_ELEMENTWISE_RECORD,
    .bind = equal_bind,
};

OL_BINARY_LOOP(less_f64, double, uint8_t, a < b)
OL_BINARY_LOOP(less_i64, int64_t, uint8_t, a < b)
OL_BINARY_LOOP(less_u64, uint64_t, uint8_t, a < b)

static ol_status less_bind(ol_bind *c) {
  ol_loops loops = {
      .f32 = c->kernels->binary->less, .f64 = less_f64, .i64 = less_i64, .u64 = less_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_less = {
    .name = "Less",
    .since = 7,
    .inputs = COMPARED(OL_NUMBER_TYPES),
    .types = ol_types_bool,
    OL_ELEMENTWISE_RECORD,
    .bind = less_bind,
};

OL_BINARY_LOOP(at_most_f64, double, uint8_t, a <= b)
OL_BINARY_LOOP(at_most_i64, int64_t, uint8_t, a <= b)
OL_BINARY_LOOP(at_most_u64, uint64_t, uint8_t, a <= b)

static ol_status less_or_equal_bind(ol_bind *c) {
  ol_loops loops = {.f32 = c->kernels->binary->less_or_equal,
                    .f64 = at_most_f64,
                    .i64 = at_most_i64,
                    .u64 = at_most_u64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_less_or_equal = {
    .name = "LessOrEqual",
    .since = 12,
    .inputs = COMPARED(OL_NUMBER_TYPES),
    .types = ol_types_bool,
    OL_ELEMENTWISE_RECORD,
    .bind = less_or_equal_bind,
};

static void greater_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_binary(b, &ol_op_less, node->in[1], node->in[0]);
}

const ol_op ol_op_greater = {
    .name = "Greater",
    .since = 7,
    .inputs = COMPARED(OL_NUMBER_TYPES),
    .expand = greater_expand,
};

static void greater_or_equal_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_binary(b, &ol_op_less_or_equal, node->in[1], node->in[0]);
}

const ol_op ol_op_greater_or_equal = {
    .name = "GreaterOrEqual",
    .since = 12,
    .inputs = COMPARED(OL_NUMBER_TYPES),
    .expand = greater_or_equal_expand,
};

static void is_nan_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_unary(b, &ol_op_not, ol_binary(b, &ol_op_equal, node->in[0], node->in[0]));
}

const ol_op ol_op_is_nan = {
    .name = "IsNaN",
    .since = 9,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES, OL_NO_GRADIENT}),
    .expand = is_nan_expand,
};

typedef struct {
  bool negative, positive;
} is_inf_params;

static void is_inf_parse(ol_attr_reader *reader, void *params) {
  is_inf_params *p = params;
  p->negative = ol_attr_bool(reader, "detect_negative", true);
  p->positive = ol_attr_bool(reader, "detect_positive", true);
}

static bool is_wanted_infinity(double x, const is_inf_params *p) {
  return isinf(x) && (x < 0 ? p->negative : p->positive);
}

OL_UNARY_LOOP(is_inf_f64, double, uint8_t, is_wanted_infinity(x, params))

static ol_status is_inf_bind(ol_bind *c) {
  const is_inf_params *p = c->params;
  ol_offer_function(c, "IsInf", (float[OL_STEP_CONSTANTS]){p->negative, p->positive});
  ol_loops loops = {.f64 = is_inf_f64};
  return ol_bind_loops(c, &loops);
}

const ol_op ol_op_is_inf = {
    .name = "IsInf",
    .since = 10,
    .inputs = OL_INPUTS({"X", OL_FLOAT_TYPES, OL_NO_GRADIENT}),
    .params_size = sizeof(is_inf_params),
    .parse = is_inf_parse,
    .types = ol_types_bool,
    OL_ELEMENTWISE_RECORD,
    .bind = is_inf_bind,
};

OL_BINARY_LOOP(and_bools, uint8_t, uint8_t, (a != 0) & (b != 0))

static ol_status and_bind(ol_bind *c) {
  return ol_bind_loop(c, &(ol_loop){and_bools});
}

const ol_op ol_op_and = {
    .name = "And",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_BOOL_TYPE}, {"B", OL_BOOL_TYPE}),
    OL_ELEMENTWISE_RECORD,
    .bind = and_bind,
};

OL_BINARY_LOOP(or_bools, uint8_t, uint8_t, (a | b) != 0)

static ol_status or_bind(ol_bind *c) {
  return ol_bind_loop(c, &(ol_loop){or_bools});
}

const ol_op ol_op_or = {
    .name = "Or",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_BOOL_TYPE}, {"B", OL_BOOL_TYPE}),
    OL_ELEMENTWISE_RECORD,
    .bind = or_bind,
};

OL_BINARY_LOOP(xor_bools, uint8_t, uint8_t, (a != 0) != (b != 0))

static ol_status xor_bind(ol_bind *c) {
  return ol_bind_loop(c, &(ol_loop){xor_bools});
}

const ol_op ol_op_xor = {
    .name = "Xor",
    .since = 7,
    .inputs = OL_INPUTS({"A", OL_BOOL_TYPE}, {"B", OL_BOOL_TYPE}),
    OL_ELEMENTWISE_RECORD,
    .bind = xor_bind,
};

OL_UNARY_LOOP(not_bools, uint8_t, uint8_t, x == 0)

static ol_status not_bind(ol_bind *c) {
  return ol_bind_loop(c, &(ol_loop){not_bools});
}

const ol_op ol_op_not = {
    .name = "Not",
    .since = 1,
    .inputs = OL_INPUTS({"X", OL_BOOL_TYPE}),
    OL_ELEMENTWISE_RECORD,
    .bind = not_bind,
};

static ol_status where_types(ol_infer *c) {
  c->out[0].dtype = c->in[1]->dtype;
  return NULL;
}

/* Reading both sides lets the compiler vectorize this. */
static void select_words(size_t n, const void *const *in, void *out, const void *params) {
  const uint8_t *condition = in[0];
  const uint32_t *x = in[1], *y = in[2];
  uint32_t *result = out;
  for (size_t i = 0; i < n; i++) {
    uint32_t mask = condition[i] ? UINT32_MAX : 0;
    result[i] = (x[i] & mask) | (y[i] & ~mask);
  }
}

/* The parameter is the size of an element. */
static void select_bytes(size_t n, const void *const *in, void *out, const void *params) {
  const uint8_t *condition = in[0];
  size_t size = *(const size_t *)params;
  for (size_t i = 0; i < n; i++) {
    const char *chosen = in[condition[i] ? 1 : 2];
    memmove((char *)out + i * size, chosen + i * size, size);
  }
}

static ol_status where_bind(ol_bind *c) {
  const ol_broadcast *plan = c->args;
  bool words = ol_dtype_size(c->out->dtype) == sizeof(uint32_t);
  return ol_bind_loop(c, &(ol_loop){words ? select_words : select_bytes, &plan->out.element_size});
}

static void where_grad(ol_builder *b, ol_grad *g) {
  ol_value *dy = g->d_out[0];
  ol_value *zero = ol_number_like(b, dy, 0);
  g->d_in[1] = ol_where(b, g->in[0], dy, zero);
  g->d_in[2] = ol_where(b, g->in[0], zero, dy);
}

const ol_op ol_op_where = {
    .name = "Where",
    .since = 9,
    .inputs = OL_INPUTS({"condition", OL_BOOL_TYPE}, {"X", OL_PLAIN_TYPES}, {"Y", OL_LIKE(1)}),
    .types = where_types,
    OL_ELEMENTWISE_RECORD,
    .bind = where_bind,
    .grad = where_grad,
};
