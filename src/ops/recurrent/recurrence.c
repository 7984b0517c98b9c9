#include "ops/recurrent/recurrence.h"

#include <math.h>
#include <string.h>

#include "kernels/binary.h"
#include "kernels/gemm.h"
#include "ops/dimensions.h"

#define MOST_FUNCTIONS 3

typedef struct {
  ol_cell cell;
  bool backwards, couples_gates, resets_product;
  float clip;
  ol_gate_function functions[MOST_FUNCTIONS];
} recurrence_params;

static void recurrence_parse(ol_attr_reader *reader, void *params) {
  recurrence_params *p = params;
  size_t pass = (size_t)ol_attr_int(reader, "pass", 0);
  p->cell = (ol_cell)ol_attr_int(reader, "cell", OL_CELL_RNN);
  p->backwards = pass == 1 || ol_attr_direction(reader) == OL_REVERSE;
  p->couples_gates = ol_attr_bool(reader, "input_forget", false);
  p->resets_product = ol_attr_bool(reader, "linear_before_reset", false);
  p->clip = ol_attr_float(reader, "clip", INFINITY);
  if (!(p->clip > 0)) ol_attr_reject(reader, "attribute 'clip' must be positive");

  p->functions[0] = p->cell == OL_CELL_RNN ? ol_gate_tanh : ol_gate_sigmoid;
  p->functions[1] = p->functions[2] = ol_gate_tanh;
  if (!ol_attr_find(reader->attrs, "activations")) return;
  size_t count = p->cell == OL_CELL_LSTM ? 3 : p->cell == OL_CELL_GRU ? 2 : 1;
  ol_gate_function listed[2 * MOST_FUNCTIONS] = {0};
  ol_attr_gate_functions(reader, (pass + 1) * count, listed);
  memcpy(p->functions, listed + pass * count, count * sizeof *listed);
}

static ol_status recurrence_types(ol_infer *c) {
  const ol_type *x = c->in[OL_RECURRENCE_PROJECTED];
  int64_t hidden = c->in[OL_RECURRENCE_SHAPE]->dims[1];
  c->out[0] = (ol_type){x->dtype, 3, {x->dims[0], x->dims[1], hidden}};
  c->out[1] = c->out[2] = (ol_type){x->dtype, 2, {x->dims[1], hidden}};
  return NULL;
}

static ol_status recurrence_infer(ol_infer *c) {
  const recurrence_params *p = c->params;
  int64_t batch = c->out[1].dims[0];
  int64_t hidden = c->out[1].dims[1];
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

typedef struct {
  recurrence_params params;
  const ol_kernels *kernels;
  orlop_dtype dtype;
  size_t steps, batch, hidden;
  size_t state_size, gates_size; /* of one sample, in bytes */
  ol_loop_fn *add, *sub, *mul, *clamp;
  ol_gemm product, candidate_product;
} recurrence_args;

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

static ol_gemm plan_product(const ol_bind *c, size_t gates) {
  const recurrence_args *a = c->args;
  ol_gemm gemm = {.m = a->batch,
                  .n = gates * a->hidden,
                  .k = a->hidden,
                  .a = {a->hidden, 1},
                  .b = {.packed = true},
                  .c_stride = a->gates_size / ol_dtype_size(a->dtype),
                  .scale = 1};
  ol_gemm_plan(&gemm, c->kernels, c->threads);
  return gemm;
}

/* The scratch holds the hidden states, cell states, spare rows and gates, and then the product's.
 */
static size_t own_scratch_size(const recurrence_args *a) {
  return ol_round_up(a->batch * (3 * a->state_size + a->gates_size), OL_ALIGNMENT);
}

static ol_status recurrence_bind(ol_bind *c) {
  recurrence_args *a = c->args;
  const ol_binary_kernels *vector = c->kernels->binary;
  a->params = *(const recurrence_params *)c->params;
  a->kernels = c->kernels;
  a->dtype = c->out[0].dtype;
  a->steps = (size_t)c->out[0].dims[0];
  a->batch = (size_t)c->out[0].dims[1];
  a->hidden = (size_t)c->out[0].dims[2];
  size_t gates = (size_t)ol_cell_gates(a->params.cell);
  a->state_size = a->hidden * ol_dtype_size(a->dtype);
  a->gates_size = gates * a->state_size;

  bool wide = a->dtype == ORLOP_FLOAT64;
  a->add = wide ? add_doubles : vector->add;
  a->sub = wide ? sub_doubles : vector->sub;
  a->mul = wide ? mul_doubles : vector->mul;
  a->clamp = wide ? clamp_doubles : vector->clamp;

  bool is_gru = a->params.cell == OL_CELL_GRU;
  a->product = plan_product(c, is_gru ? 2 : gates);
  if (is_gru) a->candidate_product = plan_product(c, 1);
  c->scratch_size =
      own_scratch_size(a) + OL_MAX(a->product.scratch_size, a->candidate_product.scratch_size);
  return NULL;
}

/* The rows of one sample at one step, or those of the first, which the others follow. */
typedef struct {
  const recurrence_args *args;
  const char *projected, *peepholes;
  char *hidden, *cell, *spare, *gates;
} rows;

static void combine(const rows *s, ol_loop_fn *operation, const void *x, const void *y, void *out) {
  operation(s->args->hidden, (const void *[]){x, y}, out, NULL);
}

static char *gate(const rows *s, size_t index) {
  return s->gates + index * s->args->state_size;
}

/* Clips `count` neighbouring gates, and applies one of the cell's functions to them. */
static void activate(const rows *s, int function, char *first, size_t count) {
  const recurrence_args *a = s->args;
  size_t n = count * a->hidden;
  float clip = a->params.clip;
  if (clip < INFINITY) a->clamp(n, (const void *[]){first}, first, &(ol_bounds){-clip, clip});
  ol_apply_gate_function(&a->params.functions[function], a->kernels, a->dtype, n, first, first);
}

static void update_rnn(const rows *s) {
  activate(s, 0, s->gates, 1);
  memcpy(s->hidden, s->gates, s->args->state_size);
}

enum { UPDATE_GATE, RESET_GATE, GRU_CANDIDATE };

static void open_gru_gates(const rows *s) {
  const recurrence_args *a = s->args;
  activate(s, 0, s->gates, 2);
  if (!a->params.resets_product) combine(s, a->mul, gate(s, RESET_GATE), s->hidden, s->spare);
}

static void update_gru(const rows *s) {
  const recurrence_args *a = s->args;
  char *candidate = gate(s, GRU_CANDIDATE);
  if (a->params.resets_product) combine(s, a->mul, candidate, gate(s, RESET_GATE), candidate);
  combine(s, a->add, candidate, s->projected + GRU_CANDIDATE * a->state_size, candidate);
  activate(s, 1, candidate, 1);
  combine(s, a->sub, s->hidden, candidate, s->hidden);
  combine(s, a->mul, s->hidden, gate(s, UPDATE_GATE), s->hidden);
  combine(s, a->add, s->hidden, candidate, s->hidden);
}

enum { INPUT_GATE, OUTPUT_GATE, FORGET_GATE, LSTM_CANDIDATE };

static void open_with_peephole(const rows *s, size_t index) {
  combine(s, s->args->mul, s->peepholes + index * s->args->state_size, s->cell, s->spare);
  combine(s, s->args->add, gate(s, index), s->spare, gate(s, index));
  activate(s, 0, gate(s, index), 1);
}

static void update_lstm(const rows *s) {
  const recurrence_args *a = s->args;
  char *candidate = gate(s, LSTM_CANDIDATE);
  if (s->peepholes) {
    open_with_peephole(s, INPUT_GATE);
    open_with_peephole(s, FORGET_GATE);
  } else {
    activate(s, 0, s->gates, 3);
  }
  activate(s, 1, candidate, 1);
  if (a->params.couples_gates) { /* (1 - i) * cell + i * candidate */
    combine(s, a->sub, candidate, s->cell, candidate);
  } else {
    combine(s, a->mul, s->cell, gate(s, FORGET_GATE), s->cell);
  }
  combine(s, a->mul, candidate, gate(s, INPUT_GATE), candidate);
  combine(s, a->add, s->cell, candidate, s->cell);
  if (s->peepholes) open_with_peephole(s, OUTPUT_GATE);
  ol_apply_gate_function(&a->params.functions[2], a->kernels, a->dtype, a->hidden, s->cell,
                         s->spare);
  combine(s, a->mul, s->spare, gate(s, OUTPUT_GATE), s->hidden);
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
  const recurrence_args *a = job->first.args;
  for (size_t i = begin; i < end; i++) {
    size_t at = i * a->state_size;
    if (job->lengths && job->time >= (size_t)job->lengths[i]) {
      if (job->output) memset(job->output + at, 0, a->state_size);
      continue;
    }
    rows s = job->first;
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
  const recurrence_args *a = r->args;
  job.function = function;
  job.output = output;
  ol_parallel_ranges(r->pool, a->batch, ol_grain(a->gates_size), step_samples, &job);
}

/* out = states * matrix' + bias + addend */
static void multiply(const ol_run *r, const ol_gemm *gemm, const void *states, const void *matrix,
                     const void *bias, const void *addend, void *out) {
  const recurrence_args *a = r->args;
  if (a->dtype == ORLOP_FLOAT32) {
    ol_gemm_run(gemm, states, matrix, out, &(ol_epilogue){.bias = bias, .addend = addend},
                (char *)r->scratch + own_scratch_size(a), r->pool);
    return;
  }
  for (size_t i = 0; i < gemm->m; i++) {
    for (size_t j = 0; j < gemm->n; j++) {
      const double *state = (const double *)states + i * gemm->k;
      const double *weights = (const double *)matrix + j * gemm->k;
      double sum = bias ? ((const double *)bias)[j] : 0;
      if (addend) sum += ((const double *)addend)[i * gemm->c_stride + j];
      for (size_t k = 0; k < gemm->k; k++) sum += state[k] * weights[k];
      ((double *)out)[i * gemm->c_stride + j] = sum;
    }
  }
}

static void take_step(const ol_run *r, step_job job) {
  static sample_fn *const updates[] = {
      [OL_CELL_RNN] = update_rnn, [OL_CELL_GRU] = update_gru, [OL_CELL_LSTM] = update_lstm};
  const recurrence_args *a = r->args;
  const rows *s = &job.first;
  multiply(r, &a->product, s->hidden, r->in[OL_RECURRENCE_MATRIX], NULL, s->projected, s->gates);
  if (a->params.cell == OL_CELL_GRU) {
    for_each_sample(r, job, open_gru_gates, NULL);
    multiply(r, &a->candidate_product, a->params.resets_product ? s->hidden : s->spare,
             r->in[OL_RECURRENCE_CANDIDATE], r->in[OL_RECURRENCE_CANDIDATE_BIAS], NULL,
             gate(s, GRU_CANDIDATE));
  }
  char *output = r->out[0] ? (char *)r->out[0] + job.time * a->batch * a->state_size : NULL;
  for_each_sample(r, job, updates[a->params.cell], output);
}

/* As in ONNX Runtime, a sequence of no steps ends in zeros and not in its initial state. */
static void start_states(const ol_run *r, const char *initial, char *states) {
  const recurrence_args *a = r->args;
  const int32_t *lengths = r->in[OL_RECURRENCE_LENGTHS];
  for (size_t i = 0; initial && i < a->batch; i++) {
    if (lengths && lengths[i] == 0) continue;
    memcpy(states + i * a->state_size, initial + i * a->state_size, a->state_size);
  }
}

static ol_status recurrence_run(const ol_run *r) {
  const recurrence_args *a = r->args;
  const int32_t *lengths = r->in[OL_RECURRENCE_LENGTHS];
  for (size_t i = 0; lengths && i < a->batch; i++) {
    if (lengths[i] >= 0 && (size_t)lengths[i] <= a->steps) continue;
    return OL_BAD_INPUT("'sequence_lens' holds %d, but there are %zu steps", lengths[i], a->steps);
  }
  size_t size = a->batch * a->state_size;
  char *memory = memset(r->scratch, 0, 3 * size);
  rows s = {.args = a,
            .peepholes = r->in[OL_RECURRENCE_PEEPHOLES],
            .hidden = memory,
            .cell = memory + size,
            .spare = memory + 2 * size,
            .gates = memory + 3 * size};
  start_states(r, r->in[OL_RECURRENCE_HIDDEN], s.hidden);
  start_states(r, r->in[OL_RECURRENCE_CELL], s.cell);
  for (size_t step = 0; step < a->steps; step++) {
    size_t time = a->params.backwards ? a->steps - 1 - step : step;
    s.projected = (const char *)r->in[OL_RECURRENCE_PROJECTED] + time * a->batch * a->gates_size;
    take_step(r, (step_job){.first = s, .lengths = lengths, .time = time});
  }
  if (r->out[1]) memcpy(r->out[1], s.hidden, size);
  if (r->out[2]) memcpy(r->out[2], s.cell, size);
  return NULL;
}

const ol_op ol_op_recurrence = {
    .name = "Recurrence",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS(
        {"projected", OL_FLOAT_TYPES}, {"shape", OL_LIKE(0), OL_SHAPE_ONLY}, {"matrix", OL_LIKE(0)},
        {"candidate", OL_LIKE(0), OL_OPTIONAL}, {"candidate_bias", OL_LIKE(0), OL_OPTIONAL},
        {"lengths", OL_BIT(ORLOP_INT32), OL_OPTIONAL}, {"hidden", OL_LIKE(0), OL_OPTIONAL},
        {"cell", OL_LIKE(0), OL_OPTIONAL}, {"peepholes", OL_LIKE(0), OL_OPTIONAL}),
    .extra_outputs = 2,
    .flags = OL_OPTIONAL_OUTPUTS,
    .params_size = sizeof(recurrence_params),
    .parse = recurrence_parse,
    .types = recurrence_types,
    .infer = recurrence_infer,
    .args_size = sizeof(recurrence_args),
    .bind = recurrence_bind,
    .run = recurrence_run,
};
