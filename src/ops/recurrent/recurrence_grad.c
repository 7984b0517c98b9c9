#include "ops/recurrent/recurrence_grad.h"

#include <math.h>
#include <string.h>

#include "ops/dimensions.h"

#define SPARE_ROWS 3

static ol_status grad_types(ol_infer *c) {
  const ol_type *gates = c->in[OL_BACK_GATES];
  int64_t batch = gates->dims[1];
  int64_t hidden = c->in[OL_BACK_SHAPE]->dims[1];
  const ol_type *peepholes = c->in[OL_BACK_PEEPHOLES];
  c->out[OL_D_PROJECTED] = c->out[OL_D_PRODUCT] = *gates;
  c->out[OL_D_HIDDEN] = c->out[OL_D_CELL] = (ol_type){gates->dtype, 2, {batch, hidden}};
  c->out[OL_D_PEEPHOLES] = (ol_type){gates->dtype, 2, {batch, peepholes ? peepholes->dims[0] : 0}};
  return NULL;
}

static ol_status grad_infer(ol_infer *c) {
  const ol_recurrence_params *p = c->params;
  int64_t steps = c->in[OL_BACK_GATES]->dims[0];
  int64_t batch = c->out[OL_D_HIDDEN].dims[0];
  int64_t hidden = c->out[OL_D_HIDDEN].dims[1];
  int64_t width = ol_cell_gates(p->cell) * hidden;
  ol_int_list states = OL_DIMS(steps, batch, hidden);
  OL_TRY(ol_check_dims("R", c->in[OL_BACK_SHAPE], OL_DIMS(width, hidden)));
  OL_TRY(ol_check_dims("gates", c->in[OL_BACK_GATES], OL_DIMS(steps, batch, width)));
  OL_TRY(ol_check_dims("Y", c->in[OL_BACK_HIDDEN], states));
  OL_TRY(ol_check_dims("states", c->in[OL_BACK_INNER], states));
  OL_TRY(ol_check_dims("dY", c->in[OL_BACK_D_STATES], states));
  OL_TRY(ol_check_dims("dY_h", c->in[OL_BACK_D_LAST_HIDDEN], OL_DIMS(batch, hidden)));
  OL_TRY(ol_check_dims("dY_c", c->in[OL_BACK_D_LAST_CELL], OL_DIMS(batch, hidden)));
  return ol_check_vector("P", c->in[OL_BACK_PEEPHOLES], 3 * hidden);
}

/* The gradients of that many gates times their rows of R. */
static ol_gemm describe_product(const ol_steps *a, size_t gates) {
  return (ol_gemm){.m = a->batch,
                   .n = a->hidden,
                   .k = gates * a->hidden,
                   .a = {a->gates_size / ol_dtype_size(a->dtype), 1},
                   .b = {a->hidden, 1, .packed = true},
                   .c_stride = a->hidden,
                   .scale = 1};
}

/* The scratch holds the gates' values, and then the spare rows. */
static ol_status grad_bind(ol_bind *c) {
  ol_steps *a = c->args;
  ol_steps_bind(c);
  bool apart = c->in[OL_BACK_CANDIDATE] != NULL;
  a->product = describe_product(a, apart ? 2 : (size_t)ol_cell_gates(a->params.cell));
  if (apart) a->candidate_product = describe_product(a, 1);
  ol_steps_plan(c, a->gates_size + SPARE_ROWS * a->state_size);
  return NULL;
}

/* The rows of one sample at one step. Those that the cell lacks are NULL. */
typedef struct {
  const ol_steps *args;
  const char *gates, *hidden, *inner, *peepholes, *d_state;
  char *values, *spare[SPARE_ROWS];
  char *d_gates, *d_product, *d_peepholes;

  /* Of the states after the step, and in the end of those before it, but for the part that comes
   * through R. */
  char *d_hidden, *d_cell;
} rows;

static const char *input_row(const ol_run *r, size_t input, size_t offset) {
  return r->in[input] ? (const char *)r->in[input] + offset : NULL;
}

static char *output_row(const ol_run *r, size_t output, size_t offset) {
  return r->out[output] ? (char *)r->out[output] + offset : NULL;
}

static rows rows_at(const ol_run *r, size_t time, size_t sample) {
  const ol_steps *a = r->args;
  size_t row = time * a->batch + sample;
  rows s = {.args = a,
            .gates = input_row(r, OL_BACK_GATES, row * a->gates_size),
            .hidden = input_row(r, OL_BACK_HIDDEN, row * a->state_size),
            .inner = input_row(r, OL_BACK_INNER, row * a->state_size),
            .peepholes = r->in[OL_BACK_PEEPHOLES],
            .d_state = input_row(r, OL_BACK_D_STATES, row * a->state_size),
            .values = (char *)r->scratch + sample * a->gates_size,
            .d_gates = (char *)r->out[OL_D_PROJECTED] + row * a->gates_size,
            .d_product = output_row(r, OL_D_PRODUCT, row * a->gates_size),
            .d_hidden = (char *)r->out[OL_D_HIDDEN] + sample * a->state_size,
            .d_cell = (char *)r->out[OL_D_CELL] + sample * a->state_size};
  if (s.peepholes) s.d_peepholes = (char *)r->out[OL_D_PEEPHOLES] + sample * 3 * a->state_size;
  char *spares = (char *)r->scratch + a->batch * a->gates_size;
  for (size_t i = 0; i < SPARE_ROWS; i++) {
    s.spare[i] = spares + (i * a->batch + sample) * a->state_size;
  }
  return s;
}

static void multiply(const rows *s, const void *x, const void *y, void *out) {
  ol_step_combine(s->args, s->args->mul, x, y, out);
}

static void subtract(const rows *s, const void *x, const void *y, void *out) {
  ol_step_combine(s->args, s->args->sub, x, y, out);
}

/* sum += x * y, by way of the last spare row. */
static void add_product(const rows *s, const void *x, const void *y, void *sum) {
  char *term = s->spare[SPARE_ROWS - 1];
  multiply(s, x, y, term);
  ol_step_combine(s->args, s->args->add, sum, term, sum);
}

static char *value(const rows *s, size_t gate) {
  return s->values + gate * s->args->state_size;
}

static char *d_gate(const rows *s, size_t gate) {
  return s->d_gates + gate * s->args->state_size;
}

/* Takes a gate's gradient back through one of the cell's functions, and the clipping before it. */
static void deactivate(const rows *s, ol_function_role role, size_t gate) {
  const ol_steps *a = s->args;
  ol_gate_function_grad(&a->params.functions[role], a->params.clip, a->dtype, a->hidden,
                        s->gates + gate * a->state_size, value(s, gate), d_gate(s, gate));
}

static void compute_values(const rows *s) {
  const ol_steps *a = s->args;
  size_t candidate = (size_t)ol_cell_gates(a->params.cell) - 1;
  if (candidate) ol_step_activate(a, OL_OF_GATES, s->gates, s->values, candidate);
  ol_step_activate(a, candidate ? OL_OF_CANDIDATE : OL_OF_GATES,
                   s->gates + candidate * a->state_size, value(s, candidate), 1);
}

/* Gets the gates' values again, and adds the gradient of this step's output. */
static void begin_step(const rows *s) {
  const ol_steps *a = s->args;
  if (a->params.saves_values) {
    memcpy(s->values, s->gates, a->gates_size);
  } else {
    compute_values(s);
  }
  if (s->d_state) ol_step_combine(a, a->add, s->d_hidden, s->d_state, s->d_hidden);
}

static void undo_rnn(const rows *s) {
  begin_step(s);
  memcpy(s->d_gates, s->d_hidden, s->args->state_size);
  deactivate(s, OL_OF_GATES, 0);
  memset(s->d_hidden, 0, s->args->state_size);
}

/* Of reset * product, in the candidate. */
static void undo_reset_of_product(const rows *s) {
  size_t gates_size = OL_GRU_CANDIDATE * s->args->state_size;
  const char *d_candidate = d_gate(s, OL_GRU_CANDIDATE);
  multiply(s, d_candidate, s->inner, d_gate(s, OL_RESET_GATE));
  deactivate(s, OL_OF_GATES, OL_RESET_GATE);
  memcpy(s->d_product, s->d_gates, gates_size);
  multiply(s, d_candidate, value(s, OL_RESET_GATE), s->d_product + gates_size);
}

/* Of reset * hidden, whose gradient is in the first spare row. */
static void undo_reset_of_operand(const rows *s) {
  multiply(s, s->spare[0], s->hidden, d_gate(s, OL_RESET_GATE));
  deactivate(s, OL_OF_GATES, OL_RESET_GATE);
  add_product(s, s->spare[0], value(s, OL_RESET_GATE), s->d_hidden);
}

/* Of candidate + update * (hidden - candidate). */
static void undo_gru(const rows *s) {
  char *d_update = d_gate(s, OL_UPDATE_GATE);
  char *d_candidate = d_gate(s, OL_GRU_CANDIDATE);
  begin_step(s);
  subtract(s, s->hidden, value(s, OL_GRU_CANDIDATE), d_update);
  multiply(s, d_update, s->d_hidden, d_update);
  deactivate(s, OL_OF_GATES, OL_UPDATE_GATE);

  memcpy(d_candidate, s->d_hidden, s->args->state_size);
  multiply(s, s->d_hidden, value(s, OL_UPDATE_GATE), s->d_hidden);
  subtract(s, d_candidate, s->d_hidden, d_candidate);
  deactivate(s, OL_OF_CANDIDATE, OL_GRU_CANDIDATE);
  if (s->args->params.resets_product) undo_reset_of_product(s);
}

/* `cell` is the state that the gate's peephole saw. */
static void undo_lstm_gate(const rows *s, size_t gate, const char *cell) {
  deactivate(s, OL_OF_GATES, gate);
  if (!s->peepholes) return;
  size_t at = gate * s->args->state_size;
  add_product(s, d_gate(s, gate), cell, s->d_peepholes + at);
  add_product(s, d_gate(s, gate), s->peepholes + at, s->d_cell);
}

/* Of output * function(cell). */
static void undo_lstm_output(const rows *s, const char *cell) {
  const ol_steps *a = s->args;
  const ol_gate_function *function = &a->params.functions[OL_OF_CELL];
  char *squashed = s->spare[1];
  ol_apply_gate_function(function, a->kernels, a->dtype, a->hidden, cell, squashed);
  multiply(s, s->d_hidden, squashed, d_gate(s, OL_OUTPUT_GATE));
  undo_lstm_gate(s, OL_OUTPUT_GATE, cell);
  ol_gate_function_grad(function, INFINITY, a->dtype, a->hidden, cell, squashed, s->d_hidden);
  add_product(s, s->d_hidden, value(s, OL_OUTPUT_GATE), s->d_cell);
  memset(s->d_hidden, 0, a->state_size);
}

/* The cell became previous * forget + candidate * input, or with coupled gates
 * previous + (candidate - previous) * input. */
static void undo_lstm(const rows *s) {
  const ol_steps *a = s->args;
  const char *previous = s->inner;
  const char *admitted = value(s, OL_LSTM_CANDIDATE);
  char *d_input = d_gate(s, OL_INPUT_GATE);
  char *d_forget = d_gate(s, OL_FORGET_GATE);
  char *d_candidate = d_gate(s, OL_LSTM_CANDIDATE);
  char *cell = s->spare[0];
  begin_step(s);
  if (a->params.couples_gates) {
    subtract(s, admitted, previous, d_input);
    admitted = d_input;
    memcpy(cell, previous, a->state_size);
  } else {
    multiply(s, previous, value(s, OL_FORGET_GATE), cell);
  }
  add_product(s, admitted, value(s, OL_INPUT_GATE), cell);
  undo_lstm_output(s, cell);

  multiply(s, s->d_cell, admitted, d_input);
  multiply(s, s->d_cell, value(s, OL_INPUT_GATE), d_candidate);
  if (a->params.couples_gates) {
    memset(d_forget, 0, a->state_size);
    subtract(s, s->d_cell, d_candidate, s->d_cell);
  } else {
    multiply(s, s->d_cell, previous, d_forget);
    multiply(s, s->d_cell, value(s, OL_FORGET_GATE), s->d_cell);
    undo_lstm_gate(s, OL_FORGET_GATE, previous);
  }
  undo_lstm_gate(s, OL_INPUT_GATE, previous);
  deactivate(s, OL_OF_CANDIDATE, OL_LSTM_CANDIDATE);
}

typedef void sample_fn(const rows *s);

typedef struct {
  const ol_run *run;
  size_t time;
  sample_fn *function;
} step_job;

/* Past the end of a sequence, the states' gradients pass unchanged, and the gates have none. */
static void undo_samples(const void *context, size_t begin, size_t end, size_t thread) {
  const step_job *job = context;
  for (size_t i = begin; i < end; i++) {
    rows s = rows_at(job->run, job->time, i);
    if (ol_sequence_has(job->run->in[OL_BACK_LENGTHS], i, job->time)) {
      job->function(&s);
      continue;
    }
    memset(s.d_gates, 0, s.args->gates_size);
    if (s.d_product) memset(s.d_product, 0, s.args->gates_size);
  }
}

static void for_each_sample(const ol_run *r, size_t time, sample_fn *function) {
  const ol_steps *a = r->args;
  step_job job = {r, time, function};
  ol_parallel_ranges(r->pool, a->batch, ol_grain(a->gates_size), undo_samples, &job);
}

static void undo_step(const ol_run *r, size_t time) {
  static sample_fn *const cells[] = {
      [OL_CELL_RNN] = undo_rnn, [OL_CELL_GRU] = undo_gru, [OL_CELL_LSTM] = undo_lstm};
  const ol_steps *a = r->args;
  rows first = rows_at(r, time, 0);
  for_each_sample(r, time, cells[a->params.cell]);
  if (r->in[OL_BACK_CANDIDATE]) {
    ol_step_multiply(r, &a->candidate_product, d_gate(&first, OL_GRU_CANDIDATE),
                     r->in[OL_BACK_CANDIDATE], NULL, NULL, first.spare[0]);
    for_each_sample(r, time, undo_reset_of_operand);
  }
  ol_step_multiply(r, &a->product, first.d_product ? first.d_product : first.d_gates,
                   r->in[OL_BACK_MATRIX], NULL, first.d_hidden, first.d_hidden);
}

static ol_status grad_run(const ol_run *r) {
  const ol_steps *a = r->args;
  const int32_t *lengths = r->in[OL_BACK_LENGTHS];
  ol_start_states(a, lengths, r->in[OL_BACK_D_LAST_HIDDEN], r->out[OL_D_HIDDEN]);
  ol_start_states(a, lengths, r->in[OL_BACK_D_LAST_CELL], r->out[OL_D_CELL]);
  if (r->in[OL_BACK_PEEPHOLES]) memset(r->out[OL_D_PEEPHOLES], 0, a->batch * 3 * a->state_size);
  for (size_t step = a->steps; step-- > 0;) undo_step(r, ol_step_time(a, step));
  return NULL;
}

const ol_op ol_op_recurrence_grad = {
    .name = "RecurrenceGrad",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS(
        {"gates", OL_FLOAT_TYPES}, {"hidden", OL_LIKE(0), OL_OPTIONAL},
        {"inner", OL_LIKE(0), OL_OPTIONAL}, {"shape", OL_LIKE(0), OL_SHAPE_ONLY},
        {"matrix", OL_LIKE(0)}, {"candidate", OL_LIKE(0), OL_OPTIONAL},
        {"lengths", OL_BIT(ORLOP_INT32), OL_OPTIONAL}, {"peepholes", OL_LIKE(0), OL_OPTIONAL},
        {"d_states", OL_LIKE(0), OL_OPTIONAL}, {"d_last_hidden", OL_LIKE(0), OL_OPTIONAL},
        {"d_last_cell", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = OL_BACK_OUTPUTS - 1,
    .params_size = sizeof(ol_recurrence_params),
    .parse = ol_recurrence_parse,
    .types = grad_types,
    .infer = grad_infer,
    .args_size = sizeof(ol_steps),
    .bind = grad_bind,
    .run = grad_run,
};
