#include "ops/recurrent/recurrence.h"

#include <string.h>

#include "ops/dimensions.h"
#include "ops/recurrent/steps.h"

static ol_status recurrence_types(ol_infer *c) {
  const ol_type *x = c->in[OL_RECURRENCE_PROJECTED];
  int64_t hidden = c->in[OL_RECURRENCE_SHAPE]->dims[1];
  ol_type states = {x->dtype, 3, {x->dims[0], x->dims[1], hidden}};
  ol_type last = {x->dtype, 2, {x->dims[1], hidden}};
  c->out[OL_RECURRENCE_STATES] = c->out[OL_SAVED_HIDDEN] = c->out[OL_SAVED_INNER] = states;
  c->out[OL_RECURRENCE_LAST_HIDDEN] = c->out[OL_RECURRENCE_LAST_CELL] = last;
  c->out[OL_SAVED_GATES] = *x;
  return NULL;
}

static ol_status recurrence_infer(ol_infer *c) {
  const ol_recurrence_params *p = c->params;
  int64_t batch = c->out[OL_RECURRENCE_LAST_HIDDEN].dims[0];
  int64_t hidden = c->out[OL_RECURRENCE_LAST_HIDDEN].dims[1];
  int64_t width = ol_cell_gates(p->cell) * hidden;
  OL_TRY(ol_check_dims("R", c->in[OL_RECURRENCE_SHAPE], OL_DIMS(width, hidden)));
  if (c->in[OL_RECURRENCE_PROJECTED]->dims[2] != width) {
    return OL_BAD_INPUT("'W' and 'R' must have the same number of rows");
  }
  OL_TRY(ol_check_vector("B", c->in[OL_RECURRENCE_CANDIDATE_BIAS], hidden));
  OL_TRY(ol_check_vector("sequence_lens", c->in[OL_RECURRENCE_LENGTHS], batch));
  OL_TRY(ol_check_dims("initial_h", c->in[OL_RECURRENCE_HIDDEN], OL_DIMS(batch, hidden)));
  OL_TRY(ol_check_dims("initial_c", c->in[OL_RECURRENCE_CELL], OL_DIMS(batch, hidden)));
  return ol_check_vector("P", c->in[OL_RECURRENCE_PEEPHOLES], 3 * hidden);
}

/* The hidden states times the transpose of R's rows for that many gates. */
static ol_gemm describe_product(const ol_steps *a, size_t gates) {
  return (ol_gemm){.m = a->batch,
                   .n = gates * a->hidden,
                   .k = a->hidden,
                   .a = {a->hidden, 1},
                   .b = {1, a->hidden, .packed = true},
                   .c_stride = a->gates_size / ol_dtype_size(a->dtype),
                   .scale = 1};
}

/* The scratch holds the hidden states, cell states, spare rows and gates. */
static ol_status recurrence_bind(ol_bind *c) {
  ol_steps *a = c->args;
  ol_steps_bind(c);
  bool is_gru = a->params.cell == OL_CELL_GRU;
  a->product = describe_product(a, is_gru ? 2 : (size_t)ol_cell_gates(a->params.cell));
  if (is_gru) a->candidate_product = describe_product(a, 1);
  ol_steps_plan(c, 3 * a->state_size + a->gates_size);
  return NULL;
}

/* The rows of one sample at one step, or those of the first, which the others follow. */
typedef struct {
  const ol_steps *args;
  const char *projected, *peepholes;
  char *hidden, *cell, *spare, *gates;
  char *saved_gates; /* may be NULL */
} rows;

static void combine(const rows *s, ol_loop_fn *operation, const void *x, const void *y, void *out) {
  ol_step_combine(s->args, operation, x, y, out);
}

static char *gate(const rows *s, size_t index) {
  return s->gates + index * s->args->state_size;
}

static void activate(const rows *s, ol_function_role role, char *first, size_t count) {
  const ol_steps *a = s->args;
  char *saved = s->saved_gates ? s->saved_gates + (first - s->gates) : NULL;
  if (saved && !a->params.saves_values) memcpy(saved, first, count * a->state_size);
  ol_step_activate(a, role, first, first, count);
  if (saved && a->params.saves_values) memcpy(saved, first, count * a->state_size);
}

static void update_rnn(const rows *s) {
  activate(s, OL_OF_GATES, s->gates, 1);
  memcpy(s->hidden, s->gates, s->args->state_size);
}

static void open_gru_gates(const rows *s) {
  const ol_steps *a = s->args;
  activate(s, OL_OF_GATES, s->gates, 2);
  if (!a->params.resets_product) combine(s, a->mul, gate(s, OL_RESET_GATE), s->hidden, s->spare);
}

static void update_gru(const rows *s) {
  const ol_steps *a = s->args;
  char *candidate = gate(s, OL_GRU_CANDIDATE);
  if (a->params.resets_product) combine(s, a->mul, candidate, gate(s, OL_RESET_GATE), candidate);
  combine(s, a->add, candidate, s->projected + OL_GRU_CANDIDATE * a->state_size, candidate);
  activate(s, OL_OF_CANDIDATE, candidate, 1);
  combine(s, a->sub, s->hidden, candidate, s->hidden);
  combine(s, a->mul, s->hidden, gate(s, OL_UPDATE_GATE), s->hidden);
  combine(s, a->add, s->hidden, candidate, s->hidden);
}

static void open_with_peephole(const rows *s, size_t index) {
  combine(s, s->args->mul, s->peepholes + index * s->args->state_size, s->cell, s->spare);
  combine(s, s->args->add, gate(s, index), s->spare, gate(s, index));
  activate(s, OL_OF_GATES, gate(s, index), 1);
}

static void update_lstm(const rows *s) {
  const ol_steps *a = s->args;
  char *candidate = gate(s, OL_LSTM_CANDIDATE);
  if (s->peepholes) {
    open_with_peephole(s, OL_INPUT_GATE);
    open_with_peephole(s, OL_FORGET_GATE);
  } else {
    activate(s, OL_OF_GATES, s->gates, 3);
  }
  activate(s, OL_OF_CANDIDATE, candidate, 1);
  if (a->params.couples_gates) { /* (1 - i) * cell + i * candidate */
    combine(s, a->sub, candidate, s->cell, candidate);
  } else {
    combine(s, a->mul, s->cell, gate(s, OL_FORGET_GATE), s->cell);
  }
  combine(s, a->mul, candidate, gate(s, OL_INPUT_GATE), candidate);
  combine(s, a->add, s->cell, candidate, s->cell);
  if (s->peepholes) open_with_peephole(s, OL_OUTPUT_GATE);
  ol_apply_gate_function(&a->params.functions[OL_OF_CELL], a->kernels, a->dtype, a->hidden, s->cell,
                         s->spare);
  combine(s, a->mul, s->spare, gate(s, OL_OUTPUT_GATE), s->hidden);
}

typedef void sample_fn(const rows *s);

typedef struct {
  rows first;
  const int32_t *lengths;
  size_t time;
  sample_fn *function;
  char *output; /* gets the hidden states, unless it is NULL */
} step_job;

static void step_samples(const void *context, size_t begin, size_t end, size_t thread) {
  const step_job *job = context;
  const ol_steps *a = job->first.args;
  for (size_t i = begin; i < end; i++) {
    size_t at = i * a->state_size;
    rows s = job->first;
    if (s.saved_gates) s.saved_gates += i * a->gates_size;
    if (!ol_sequence_has(job->lengths, i, job->time)) {
      if (job->output) memset(job->output + at, 0, a->state_size);
      if (s.saved_gates) memset(s.saved_gates, 0, a->gates_size);
      continue;
    }
    s.projected += i * a->gates_size;
    s.gates += i * a->gates_size;
    s.hidden += at;
    s.cell += at;
    s.spare += at;
    job->function(&s);
    if (job->output) memcpy(job->output + at, s.hidden, a->state_size);
  }
}

static void for_each_sample(const ol_run *r, step_job job, sample_fn *function, char *output) {
  const ol_steps *a = r->args;
  job.function = function;
  job.output = output;
  ol_parallel_ranges(r->pool, a->batch, ol_grain(a->gates_size), step_samples, &job);
}

/* The part for one step of an output with `size` bytes for each sample; NULL if it is left out. */
static char *output_at(const ol_run *r, size_t output, size_t time, size_t size) {
  const ol_steps *a = r->args;
  return r->out[output] ? (char *)r->out[output] + time * a->batch * size : NULL;
}

/* Saves what the update is about to overwrite. */
static void save_states(const ol_run *r, const rows *s, size_t time) {
  const ol_steps *a = r->args;
  char *hidden = output_at(r, OL_SAVED_HIDDEN, time, a->state_size);
  char *inner = output_at(r, OL_SAVED_INNER, time, a->state_size);
  if (hidden) memcpy(hidden, s->hidden, a->batch * a->state_size);
  if (!inner) return;
  if (!a->params.resets_product) {
    memcpy(inner, a->params.cell == OL_CELL_LSTM ? s->cell : s->spare, a->batch * a->state_size);
    return;
  }
  for (size_t i = 0; i < a->batch; i++) {
    memcpy(inner + i * a->state_size, gate(s, OL_GRU_CANDIDATE) + i * a->gates_size, a->state_size);
  }
}

static void take_step(const ol_run *r, step_job job, size_t step) {
  static sample_fn *const updates[] = {
      [OL_CELL_RNN] = update_rnn, [OL_CELL_GRU] = update_gru, [OL_CELL_LSTM] = update_lstm};
  const ol_steps *a = r->args;
  const rows *s = &job.first;
  ol_gemm product = a->product;
  product.turns_back = step % 2;
  ol_step_multiply(r, &product, s->hidden, r->in[OL_RECURRENCE_MATRIX], NULL, s->projected,
                   s->gates);
  if (a->params.cell == OL_CELL_GRU) {
    for_each_sample(r, job, open_gru_gates, NULL);
    ol_step_multiply(r, &a->candidate_product, a->params.resets_product ? s->hidden : s->spare,
                     r->in[OL_RECURRENCE_CANDIDATE], r->in[OL_RECURRENCE_CANDIDATE_BIAS], NULL,
                     gate(s, OL_GRU_CANDIDATE));
  }
  save_states(r, s, job.time);
  char *output = output_at(r, OL_RECURRENCE_STATES, job.time, a->state_size);
  for_each_sample(r, job, updates[a->params.cell], output);
}

static ol_status recurrence_run(const ol_run *r) {
  const ol_steps *a = r->args;
  const int32_t *lengths = r->in[OL_RECURRENCE_LENGTHS];
  for (size_t i = 0; lengths && i < a->batch; i++) {
    if (lengths[i] >= 0 && (size_t)lengths[i] <= a->steps) continue;
    return OL_BAD_INPUT("'sequence_lens' holds %d, but there are %zu steps", lengths[i], a->steps);
  }
  size_t size = a->batch * a->state_size;
  char *memory = r->scratch;
  rows s = {.args = a,
            .peepholes = r->in[OL_RECURRENCE_PEEPHOLES],
            .hidden = memory,
            .cell = memory + size,
            .spare = memory + 2 * size,
            .gates = memory + 3 * size};
  memset(s.spare, 0, size);
  ol_start_states(a, lengths, r->in[OL_RECURRENCE_HIDDEN], s.hidden);
  ol_start_states(a, lengths, r->in[OL_RECURRENCE_CELL], s.cell);
  for (size_t step = 0; step < a->steps; step++) {
    size_t time = ol_step_time(a, step);
    s.projected = (const char *)r->in[OL_RECURRENCE_PROJECTED] + time * a->batch * a->gates_size;
    s.saved_gates = output_at(r, OL_SAVED_GATES, time, a->gates_size);
    take_step(r, (step_job){.first = s, .lengths = lengths, .time = time}, step);
  }
  if (r->out[OL_RECURRENCE_LAST_HIDDEN]) memcpy(r->out[OL_RECURRENCE_LAST_HIDDEN], s.hidden, size);
  if (r->out[OL_RECURRENCE_LAST_CELL]) memcpy(r->out[OL_RECURRENCE_LAST_CELL], s.cell, size);
  return NULL;
}

const ol_op ol_op_recurrence = {
    .name = "Recurrence",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS(
        {"projected", OL_FLOAT_TYPES}, {"shape", OL_LIKE(0), OL_SHAPE_ONLY},
        {"matrix", OL_LIKE(0), OL_NO_GRADIENT},
        {"candidate", OL_LIKE(0), OL_OPTIONAL | OL_NO_GRADIENT},
        {"candidate_bias", OL_LIKE(0), OL_OPTIONAL}, {"lengths", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
        {"hidden", OL_LIKE(0), OL_OPTIONAL}, {"cell", OL_LIKE(0), OL_OPTIONAL},
        {"peepholes", OL_LIKE(0), OL_OPTIONAL}, {"trained", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = OL_RECURRENCE_OUTPUTS - 1,
    .flags = OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(ol_recurrence_params),
    .parse = ol_recurrence_parse,
    .types = recurrence_types,
    .infer = recurrence_infer,
    .args_size = sizeof(ol_steps),
    .bind = recurrence_bind,
    .run = recurrence_run,
    .grad = ol_recurrence_grad,
};
