/* Operators on the bits of integers. */
#include "ops/math/elementwise.h"

/* These work on bytes, whatever the type. The parameter is the size of an element. */
#define BYTE_LOOP(name, last_input, expression)                                      \
  static void name(size_t n, const void *const *in, void *out, const void *params) { \
    __attribute__((unused)) const uint8_t *a = in[0], *b = in[last_input];           \
    size_t size = n * *(const size_t *)params;                                       \
    for (size_t i = 0; i < size; i++) ((uint8_t *)out)[i] = (uint8_t)(expression);   \
  }                                                                                  \
  static ol_status name##_bind(ol_bind *c) {                                         \
    const ol_broadcast *plan = c->args;                                              \
    return ol_bind_loop(c, &(ol_loop){name, &plan->out.element_size});               \
  }

BYTE_LOOP(and_bits, 1, a[i] & b[i])
BYTE_LOOP(or_bits, 1, a[i] | b[i])
BYTE_LOOP(xor_bits, 1, a[i] ^ b[i])
BYTE_LOOP(not_bits, 0, ~a[i])

const ol_op ol_op_bitwise_and = {
    .name = "BitwiseAnd",
    .since = 18,
    .inputs = OL_INPUTS({"A", OL_INTEGER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = and_bits_bind,
};

const ol_op ol_op_bitwise_or = {
    .name = "BitwiseOr",
    .since = 18,
    .inputs = OL_INPUTS({"A", OL_INTEGER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = or_bits_bind,
};

const ol_op ol_op_bitwise_xor = {
    .name = "BitwiseXor",
    .since = 18,
    .inputs = OL_INPUTS({"A", OL_INTEGER_TYPES}, {"B", OL_LIKE(0)}),
    OL_ELEMENTWISE_RECORD,
    .bind = xor_bits_bind,
};

const ol_op ol_op_bitwise_not = {
    .name = "BitwiseNot",
    .since = 18,
    .inputs = OL_INPUTS({"X", OL_INTEGER_TYPES}),
    OL_ELEMENTWISE_RECORD,
    .bind = not_bits_bind,
};

static void shift_parse(ol_attr_reader *reader, void *params) {
  static const char *const directions[] = {"RIGHT", "LEFT", NULL};
  ol_attr_require(reader, "direction");
  *(bool *)params = ol_attr_choice(reader, "direction", directions) == 1;
}

/* A negative distance counts as a huge one. Narrower types lose the bits that they cannot hold. */
OL_BINARY_LOOP(left_u64, uint64_t, uint64_t, b < 64 ? a << b : 0)
OL_BINARY_LOOP(right_u64, uint64_t, uint64_t, b < 64 ? a >> b : 0)
OL_BINARY_LOOP(right_i64, int64_t, int64_t, a >> OL_MIN((uint64_t)b, 63))

static ol_status shift_bind(ol_bind *c) {
  const bool *leftwards = c->params;
  ol_loops left = {.i64 = left_u64}, right = {.i64 = right_i64, .u64 = right_u64};
  return ol_bind_loops(c, *leftwards ? &left : &right);
}

const ol_op ol_op_bit_shift = {
    .name = "BitShift",
    .since = 11,
    .inputs = OL_INPUTS({"X", OL_INTEGER_TYPES}, {"Y", OL_LIKE(0)}),
    .params_size = sizeof(bool),
    .parse = shift_parse,
    OL_ELEMENTWISE_RECORD,
    .bind = shift_bind,
};
