/* Functions that exporters spell out, recognised before differentiation so that they get their own
 * kernels in both directions. */
#include <math.h>

#include "ops/common.h"
#include "ops/reduce/reduce.h"
#include "passes/rules/match.h"
#include "passes/rules/rules.h"

/* If `value` is `op`(x, number), returns x. Add and Mul may have the number first. */
static ol_value *operand_with_number(const ol_value *value, const ol_op *op, double *number) {
  const ol_node *node = ol_producer_if(value, op);
  if (!node) return NULL;
  if (ol_is_number_for(node->in[1], node->in[0], number)) return node->in[0];
  bool commutes = op == &ol_op_add || op == &ol_op_mul;
  return commutes && ol_is_number_for(node->in[0], node->in[1], number) ? node->in[1] : NULL;
}

/* The same for a given number, as nearly as a float holds it. */
static ol_value *operand_with(const ol_value *value, const ol_op *op, double expected) {
  double number = 0;
  ol_value *x = operand_with_number(value, op, &number);
  return fabs(number - expected) <= 2e-7 * expected ? x : NULL;
}

static ol_value *operand_of(const ol_value *value, const ol_op *op) {
  const ol_node *node = ol_producer_if(value, op);
  return node ? node->in[0] : NULL;
}

/* x, if `value` is 1 + erf(x / sqrt(2)). */
static ol_value *operand_of_gelu_gate(const ol_value *value) {
  const ol_value *scaled = operand_of(operand_with(value, &ol_op_add, 1), &ol_op_erf);
  ol_value *x = operand_with(scaled, &ol_op_div, M_SQRT2);
  return x ? x : operand_with(scaled, &ol_op_mul, M_SQRT1_2);
}

/* x * 0.5 * (1 + erf(x / sqrt(2))), in any order. */
static ol_value *recognise_gelu(ol_builder *b, const ol_node *node) {
  if (node->out[0]->type.dtype != ORLOP_FLOAT32) return NULL;
  for (size_t side = 0; side < 2; side++) {
    const ol_node *inner = ol_producer_if(node->in[side], &ol_op_mul);
    if (!inner) continue;
    ol_value *const factors[] = {inner->in[0], inner->in[1], node->in[1 - side]};
    for (size_t gate = 0; gate < OL_COUNT(factors); gate++) {
      ol_value *x = operand_of_gelu_gate(factors[gate]);
      ol_value *first = factors[(gate + 1) % OL_COUNT(factors)];
      ol_value *second = factors[(gate + 2) % OL_COUNT(factors)];
      if (first != x && second != x) continue;
      double half;
      if (x && ol_is_number_for(first == x ? second : first, x, &half) && half == 0.5) {
        return ol_unary(b, &ol_op_gelu, x);
      }
    }
  }
  return NULL;
}

/* x, if `value` is that reduction of it along one axis, which is kept and put in *axis. */
static ol_value *operand_of_reduction(const ol_value *value, const ol_op *op, int *axis) {
  const ol_node *node = ol_producer_if(value, op);
  ol_reduction reduction;
  if (!node || !ol_known_reduction(node, &reduction) || !reduction.keep_dims) return NULL;
  for (*axis = 0; *axis < node->in[0]->type.rank; ++*axis) {
    if (reduction.axes == OL_BIT(*axis)) return node->in[0];
  }
  return NULL;
}

/* x, if `value` is its mean along the last axis, with that axis kept. */
static ol_value *operand_of_row_mean(const ol_value *value) {
  int axis = 0;
  ol_value *x = operand_of_reduction(value, &ol_op_reduce_mean, &axis);
  return x && axis == x->type.rank - 1 ? x : NULL;
}

static bool is_square_of(const ol_value *value, const ol_value *x) {
  const ol_node *product = ol_producer_if(value, &ol_op_mul);
  if (product) return product->in[0] == x && product->in[1] == x;
  return operand_with(value, &ol_op_pow, 2) == x;
}

/* d / sqrt(mean(d^2) + epsilon), where d = x - mean(x). */
static ol_value *recognise_row_norm(ol_builder *b, const ol_node *node) {
  const ol_value *centred = node->in[0];
  const ol_node *difference = ol_producer_if(centred, &ol_op_sub);
  if (!difference || centred->type.dtype != ORLOP_FLOAT32) return NULL;
  ol_value *x = difference->in[0];
  if (operand_of_row_mean(difference->in[1]) != x) return NULL;

  double epsilon = 0;
  const ol_value *variance =
      operand_with_number(operand_of(node->in[1], &ol_op_sqrt), &ol_op_add, &epsilon);
  if (!is_square_of(operand_of_row_mean(variance), centred)) return NULL;
  return ol_emit(b, &ol_op_row_norm, OL_IN(x), OL_ATTRS(OL_FLOAT("epsilon", (float)epsilon)));
}

/* A Mul becomes RowNorm's gamma, and then an Add its beta. */
static ol_value *absorb_affine(ol_builder *b, const ol_node *node) {
  for (size_t side = 0; side < 2; side++) {
    const ol_node *norm = ol_sole_producer_if(node->in[side], &ol_op_row_norm);
    ol_value *row = node->in[1 - side];
    if (!norm || norm->in[2] || !ol_is_row_for(row, norm->out[0])) continue;
    if (node->op == &ol_op_add)
      return ol_emit_copy(b, norm, OL_IN(norm->in[0], norm->in[1], row), OL_NO_ATTRS);
    if (!norm->in[1]) return ol_emit_copy(b, norm, OL_IN(norm->in[0], row), OL_NO_ATTRS);
  }
  return NULL;
}

/* With s = x - max(x), Softmax is exp(s) / sum(exp(s)), and LogSoftmax is s - log(sum(exp(s))). The
 * kernel is one pass, and keeps the tiny log-probabilities that the formula rounds to 0. */
static ol_value *recognise_softmax(ol_builder *b, const ol_node *node) {
  bool logarithm = node->op == &ol_op_sub;
  int sum_axis = 0;
  int max_axis = 0;
  const ol_value *sum = logarithm ? operand_of(node->in[1], &ol_op_log) : node->in[1];
  const ol_value *powers = operand_of_reduction(sum, &ol_op_reduce_sum, &sum_axis);
  const ol_node *shift = ol_producer_if(operand_of(powers, &ol_op_exp), &ol_op_sub);
  if (!shift || node->in[0] != (logarithm ? shift->out[0] : powers)) return NULL;
  ol_value *x = shift->in[0];
  const ol_value *reduced = operand_of_reduction(shift->in[1], &ol_op_reduce_max, &max_axis);
  if (!reduced || reduced != x || max_axis != sum_axis) return NULL;

  /* Float64 Softmax expands into this very formula. */
  if (x->type.dtype != ORLOP_FLOAT32 && !logarithm) return NULL;
  return ol_emit(b, logarithm ? &ol_op_log_softmax : &ol_op_softmax, OL_IN(x),
                 OL_ATTRS(OL_INT("axis", sum_axis)));
}

const ol_rule ol_pattern_rules[] = {
    {"gelu", OL_STAGE_SIMPLIFY, &ol_op_mul, recognise_gelu},
    {"layer-norm", OL_STAGE_SIMPLIFY, &ol_op_div, recognise_row_norm},
    {"layer-norm", OL_STAGE_SIMPLIFY, &ol_op_mul, absorb_affine},
    {"layer-norm", OL_STAGE_SIMPLIFY, &ol_op_add, absorb_affine},
    {"softmax", OL_STAGE_SIMPLIFY, &ol_op_div, recognise_softmax},
    {"softmax", OL_STAGE_SIMPLIFY, &ol_op_sub, recognise_softmax},
    {0},
};
