/* The gradient rule of Recurrence. The layers' other parts are ordinary operators with theirs. */
#include "ops/dimensions.h"
#include "ops/linear/product.h"
#include "ops/recurrent/recurrence_grad.h"

static bool resets_operand(const ol_recurrence_params *p) {
  return p->cell == OL_CELL_GRU && !p->resets_product;
}

static void emit_steps(ol_builder *b, const ol_grad *g, ol_value **d) {
  const ol_recurrence_params *p = g->params;
  ol_value *matrix = g->in[OL_RECURRENCE_SHAPE];
  ol_value *in[OL_BACK_INPUTS] = {
      [OL_BACK_GATES] = ol_demand_output(b, g->node, OL_SAVED_GATES),
      [OL_BACK_SHAPE] = matrix,
      [OL_BACK_LENGTHS] = g->in[OL_RECURRENCE_LENGTHS],
      [OL_BACK_PEEPHOLES] = g->in[OL_RECURRENCE_PEEPHOLES],
      [OL_BACK_D_STATES] = g->d_out[OL_RECURRENCE_STATES],
      [OL_BACK_D_LAST_HIDDEN] = g->d_out[OL_RECURRENCE_LAST_HIDDEN],
      [OL_BACK_D_LAST_CELL] = g->d_out[OL_RECURRENCE_LAST_CELL],
  };
  if (p->cell == OL_CELL_GRU) in[OL_BACK_HIDDEN] = ol_demand_output(b, g->node, OL_SAVED_HIDDEN);
  if (p->cell != OL_CELL_RNN) in[OL_BACK_INNER] = ol_demand_output(b, g->node, OL_SAVED_INNER);
  if (resets_operand(p)) {
    ol_value *candidate;
    ol_split_gru_matrix(b, matrix, &matrix, &candidate);
    in[OL_BACK_CANDIDATE] = ol_step_matrix(b, candidate, false);
  }
  in[OL_BACK_MATRIX] = ol_step_matrix(b, matrix, false);
  ol_emit_outputs(b, &ol_op_recurrence_grad, (ol_values){in, OL_COUNT(in)}, g->node->attrs, d,
                  p->resets_product ? OL_BACK_OUTPUTS : OL_D_PRODUCT);
  if (!p->resets_product) d[OL_D_PRODUCT] = d[OL_D_PROJECTED];
}

/* One product over all steps and samples. */
ol_value *ol_rows_gradient(ol_builder *b, ol_value *d_product, ol_value *operand) {
  ol_value *transposed = ol_move_axis(b, ol_flatten(b, d_product, 2), 0, 1);
  return ol_product(b, transposed, ol_flatten(b, operand, 2));
}

static ol_value *matrix_gradient(ol_builder *b, const ol_grad *g, ol_value *d_product) {
  ol_value *hidden = ol_demand_output(b, g->node, OL_SAVED_HIDDEN);
  if (!resets_operand(g->params)) return ol_rows_gradient(b, d_product, hidden);
  ol_value *reset = ol_demand_output(b, g->node, OL_SAVED_INNER);
  ol_value *parts[3];
  ol_split_axis(b, d_product, 2, NULL, parts, 3);
  for (size_t i = 0; i < OL_COUNT(parts); i++) {
    parts[i] = ol_rows_gradient(b, parts[i], i == OL_GRU_CANDIDATE ? reset : hidden);
  }
  return ol_concat(b, (ol_values){parts, 3}, 0);
}

ol_value *ol_sum_of_rows(ol_builder *b, ol_value *x) {
  ol_value *first_axis = ol_int_vector(b, (int64_t[]){0}, 1);
  return ol_emit(b, &ol_op_reduce_sum, OL_IN(ol_flatten(b, x, -1), first_axis),
                 OL_ATTRS(OL_INT("keepdims", 0)));
}

void ol_recurrence_grad(ol_builder *b, ol_grad *g) {
  if (g->d_out[OL_SAVED_GATES] || g->d_out[OL_SAVED_HIDDEN] || g->d_out[OL_SAVED_INNER]) {
    ol_builder_fail(b, ol_error(ORLOP_UNSUPPORTED, "its saved gates and cells have no gradient"));
  }
  ol_value *d[OL_BACK_OUTPUTS];
  emit_steps(b, g, d);
  g->d_in[OL_RECURRENCE_PROJECTED] = d[OL_D_PROJECTED];
  g->d_in[OL_RECURRENCE_HIDDEN] = d[OL_D_HIDDEN];
  g->d_in[OL_RECURRENCE_CELL] = d[OL_D_CELL];
  if (g->wanted[OL_RECURRENCE_TRAINED]) {
    g->d_in[OL_RECURRENCE_TRAINED] = matrix_gradient(b, g, d[OL_D_PRODUCT]);
  }
  if (g->wanted[OL_RECURRENCE_CANDIDATE_BIAS]) {
    ol_value *gates[3];
    ol_split_axis(b, ol_sum_of_rows(b, d[OL_D_PRODUCT]), 0, NULL, gates, 3);
    g->d_in[OL_RECURRENCE_CANDIDATE_BIAS] = gates[OL_GRU_CANDIDATE];
  }
  if (g->wanted[OL_RECURRENCE_PEEPHOLES]) {
    g->d_in[OL_RECURRENCE_PEEPHOLES] = ol_sum_of_rows(b, d[OL_D_PEEPHOLES]);
  }
}
