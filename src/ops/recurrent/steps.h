/* The arithmetic of one time step, which Recurrence and its gradient share. */
#ifndef OL_OPS_RECURRENT_STEPS_H
#define OL_OPS_RECURRENT_STEPS_H

#include "kernels/gemm.h"
#include "kernels/loop.h"
#include "ops/recurrent/recurrence.h"

/* What each of a cell's functions applies to. A GRU has the first two, and an RNN the first. */
typedef enum { OL_OF_GATES, OL_OF_CANDIDATE, OL_OF_CELL, OL_MOST_GATE_FUNCTIONS } ol_function_role;

static inline size_t ol_cell_functions(ol_cell cell) {
  return cell == OL_CELL_LSTM ? 3 : cell == OL_CELL_GRU ? 2 : 1;
}

enum { OL_UPDATE_GATE, OL_RESET_GATE, OL_GRU_CANDIDATE };
enum { OL_INPUT_GATE, OL_OUTPUT_GATE, OL_FORGET_GATE, OL_LSTM_CANDIDATE };

typedef struct {
  ol_cell cell;
  bool backwards, couples_gates, resets_product;
  /* Gates are saved after their functions, which must be sigmoid and tanh, with no clipping. */
  bool saves_values;
  float clip;
  ol_gate_function functions[OL_MOST_GATE_FUNCTIONS];
} ol_recurrence_params;

void ol_recurrence_parse(ol_attr_reader *reader, void *params);

typedef struct {
  ol_recurrence_params params;
  const ol_kernels *kernels;
  orlop_dtype dtype;
  size_t steps, batch, hidden;
  size_t state_size, gates_size; /* of one sample, in bytes */
  ol_loop_fn *add, *sub, *mul, *clamp;
  ol_gemm product, candidate_product;
  size_t own_scratch_size; /* the products' scratch follows it */
} ol_steps;

/* Fills in `c->args`, which is an ol_steps, but for its products. The first input has the shape of
 * all gates. */
void ol_steps_bind(ol_bind *c);

/* Plans the products, whose shapes and strides are set, and asks for `sample_size` bytes of scratch
 * for each sample. */
void ol_steps_plan(ol_bind *c, size_t sample_size);

/* out = rows * matrix + bias + addend, for a matrix from ol_step_matrix. */
void ol_step_multiply(const ol_run *r, const ol_gemm *gemm, const void *rows, const void *matrix,
                      const void *bias, const void *addend, void *out);

/* Clips `count` neighbouring gates, and applies one of the cell's functions. `y` may be `x`. */
void ol_step_activate(const ol_steps *a, ol_function_role role, const void *x, void *y,
                      size_t count);

/* On rows as long as a state. */
static inline void ol_step_combine(const ol_steps *a, ol_loop_fn *operation, const void *x,
                                   const void *y, void *out) {
  operation(a->hidden, (const void *[]){x, y}, out, NULL);
}

/* The place in the sequences of the step that runs after `step` others. */
static inline size_t ol_step_time(const ol_steps *a, size_t step) {
  return a->params.backwards ? a->steps - 1 - step : step;
}

static inline bool ol_sequence_has(const int32_t *lengths, size_t sample, size_t time) {
  return !lengths || time < (size_t)lengths[sample];
}

/* Sets the `states` of all samples to `initial`, which may be NULL for zeros. As in ONNX Runtime, a
 * sequence of length 0 ends in zeros and not in its initial state, so it gets zeros here too. */
void ol_start_states(const ol_steps *a, const int32_t *lengths, const char *initial, char *states);

#endif
