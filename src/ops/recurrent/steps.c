#include "ops/recurrent/steps.h"

#include <math.h>
#include <string.h>

#include "kernels/binary.h"
#include "ops/dimensions.h"

void ol_recurrence_parse(ol_attr_reader *reader, void *params) {
  ol_recurrence_params *p = params;
  size_t pass = (size_t)ol_attr_int(reader, "pass", 0);
  p->cell = (ol_cell)ol_attr_int(reader, "cell", OL_CELL_RNN);
  p->backwards = pass == 1 || ol_attr_direction(reader) == OL_REVERSE;
  p->couples_gates = ol_attr_bool(reader, "input_forget", false);
  p->resets_product = p->cell == OL_CELL_GRU && ol_attr_bool(reader, "linear_before_reset", false);
  p->saves_values = ol_attr_bool(reader, "saves_values", false);
  p->clip = ol_attr_float(reader, "clip", INFINITY);
  if (!(p->clip > 0)) ol_attr_reject(reader, "attribute 'clip' must be positive");

  p->functions[OL_OF_GATES] = p->cell == OL_CELL_RNN ? ol_gate_tanh : ol_gate_sigmoid;
  p->functions[OL_OF_CANDIDATE] = p->functions[OL_OF_CELL] = ol_gate_tanh;
  if (!ol_attr_find(reader->attrs, "activations")) return;
  size_t count = ol_cell_functions(p->cell);
  ol_gate_function listed[2 * OL_MOST_GATE_FUNCTIONS] = {0};
  ol_attr_gate_functions(reader, (pass + 1) * count, listed);
  memcpy(p->functions, listed + pass * count, count * sizeof *listed);
}

ol_value *ol_step_matrix(ol_builder *b, ol_value *matrix, bool transposed) {
  if (matrix->type.dtype != ORLOP_FLOAT32) return matrix;
  int64_t width = (int64_t)b->kernels->matrix->panel_width;
  return ol_emit(b, &ol_op_pack_matrix, OL_IN(matrix),
                 OL_ATTRS(OL_INT("transposed", transposed), OL_INT("panel_width", width)));
}

void ol_split_gru_matrix(ol_builder *b, ol_value *matrix, ol_value **gates, ol_value **candidate) {
  ol_value *parts[3];
  ol_split_axis(b, matrix, 0, NULL, parts, 3);
  *gates = ol_concat(b, (ol_values){parts, 2}, 0);
  *candidate = parts[OL_GRU_CANDIDATE];
}

OL_BINARY_LOOP(add_doubles, double, double, a + b)
OL_BINARY_LOOP(sub_doubles, double, double, a - b)
OL_BINARY_LOOP(mul_doubles, double, double, (a * b))

static void clamp_doubles(size_t n, const void *const *in, void *out, const void *params) {
  const ol_bounds *bounds = params;
  for (size_t i = 0; i < n; i++) {
    double x = ((const double *)in[0])[i];
    ((double *)out)[i] = x < bounds->min ? bounds->min : OL_MIN(bounds->max, x);
  }
}

void ol_steps_bind(ol_bind *c) {
  ol_steps *a = c->args;
  const ol_type *all_gates = c->in[0];
  a->params = *(const ol_recurrence_params *)c->params;
  a->kernels = c->kernels;
  a->dtype = all_gates->dtype;
  a->steps = (size_t)all_gates->dims[0];
  a->batch = (size_t)all_gates->dims[1];
  size_t gates = (size_t)ol_cell_gates(a->params.cell);
  a->hidden = (size_t)all_gates->dims[2] / gates;
  a->state_size = a->hidden * ol_dtype_size(a->dtype);
  a->gates_size = gates * a->state_size;

  const ol_binary_kernels *vector = c->kernels->binary;
  bool wide = a->dtype == ORLOP_FLOAT64;
  a->add = wide ? add_doubles : vector->add;
  a->sub = wide ? sub_doubles : vector->sub;
  a->mul = wide ? mul_doubles : vector->mul;
  a->clamp = wide ? clamp_doubles : vector->clamp;
}

void ol_steps_plan(ol_bind *c, size_t sample_size) {
  ol_steps *a = c->args;
  /* Even one thread needs several tasks, to take them in turning order. */
  ol_gemm_plan(&a->product, c->kernels, OL_MAX(c->threads, 2));
  if (a->candidate_product.m) ol_gemm_plan(&a->candidate_product, c->kernels, c->threads);
  c->multiplications = (double)ol_type_count(c->in[0]) * (double)a->hidden;
  a->own_scratch_size = ol_round_up(a->batch * sample_size, OL_ALIGNMENT);
  c->scratch_size =
      a->own_scratch_size + OL_MAX(a->product.scratch_size, a->candidate_product.scratch_size);
}

static void multiply_doubles(const ol_gemm *gemm, const double *rows, const double *matrix,
                             const double *bias, const double *addend, double *out) {
  for (size_t i = 0; i < gemm->m; i++) {
    for (size_t j = 0; j < gemm->n; j++) {
      const double *row = rows + i * gemm->a.row_stride;
      const double *column = matrix + j * gemm->b.column_stride;
      double sum = bias ? bias[j] : 0;
      if (addend) sum += addend[i * gemm->c_stride + j];
      for (size_t k = 0; k < gemm->k; k++) sum += row[k] * column[k * gemm->b.row_stride];
      out[i * gemm->c_stride + j] = sum;
    }
  }
}

void ol_step_multiply(const ol_run *r, const ol_gemm *gemm, const void *rows, const void *matrix,
                      const void *bias, const void *addend, void *out) {
  const ol_steps *a = r->args;
  if (a->dtype == ORLOP_FLOAT64) {
    multiply_doubles(gemm, rows, matrix, bias, addend, out);
    return;
  }
  ol_gemm_run(gemm, rows, matrix, out, &(ol_epilogue){.bias = bias, .addend = addend},
              (char *)r->scratch + a->own_scratch_size, r->pool);
}

void ol_step_activate(const ol_steps *a, ol_function_role role, const void *x, void *y,
                      size_t count) {
  size_t n = count * a->hidden;
  float clip = a->params.clip;
  if (clip < INFINITY) {
    a->clamp(n, (const void *[]){x}, y, &(ol_bounds){-clip, clip});
    x = y;
  }
  ol_apply_gate_function(&a->params.functions[role], a->kernels, a->dtype, n, x, y);
}

void ol_start_states(const ol_steps *a, const int32_t *lengths, const char *initial, char *states) {
  memset(states, 0, a->batch * a->state_size);
  for (size_t i = 0; initial && i < a->batch; i++) {
    if (!ol_sequence_has(lengths, i, 0)) continue;
    memcpy(states + i * a->state_size, initial + i * a->state_size, a->state_size);
  }
}
