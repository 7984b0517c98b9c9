#include "ops/math/broadcast.h"

#include <string.h>

#include "kernels/convert.h"

/* Rows shorter than this are joined into blocks, which makes up for the cost of a call. */
#define SHORTEST_BLOCK ((size_t)256)
#define STAGE_ELEMENTS ((size_t)1024)

/* It has room for half as many elements of the 16-byte types. */
typedef union {
  _Alignas(OL_ALIGNMENT) double doubles[STAGE_ELEMENTS];
  float floats[STAGE_ELEMENTS];
  int64_t integers[STAGE_ELEMENTS];
} stage;

static bool continues(const ol_broadcast_axis *inner, const ol_broadcast_axis *outer) {
  for (size_t k = 0; k < OL_MAX_OPERANDS; k++) {
    if (outer->strides[k] != inner->strides[k] * inner->size) return false;
  }
  return true;
}

/* The output's axes, without those of size 1, and with neighbours in all operands merged. */
static void merge_axes(ol_broadcast *plan, const ol_bind *c) {
  ol_broadcast_axis reversed[OL_MAX_RANK];
  ol_broadcast_axis lone = {.size = 1, .out_stride = 1};
  size_t spans[OL_MAX_OPERANDS];
  for (size_t k = 0; k < OL_MAX_OPERANDS; k++) spans[k] = lone.strides[k] = 1;
  size_t out_span = 1;
  int rank = 0;
  for (int back = 1; back <= c->out->rank; back++) {
    ol_broadcast_axis axis = {(size_t)c->out->dims[c->out->rank - back], {0}, out_span};
    if (axis.size == 1) continue;
    out_span *= axis.size;
    for (size_t k = 0; k < OL_MIN(c->input_count, OL_MAX_OPERANDS); k++) {
      const ol_type *in = c->in[k];
      if (back > in->rank || in->dims[in->rank - back] == 1) continue;
      axis.strides[k] = spans[k];
      spans[k] *= axis.size;
    }
    if (rank && continues(&reversed[rank - 1], &axis)) {
      reversed[rank - 1].size *= axis.size;
    } else {
      reversed[rank++] = axis;
    }
  }
  if (rank == 0) reversed[rank++] = lone;
  plan->rank = rank;
  for (int i = 0; i < rank; i++) plan->axes[i] = reversed[rank - 1 - i];
}

static ol_broadcast_operand describe_operand(orlop_dtype dtype, orlop_dtype loop_dtype) {
  return (ol_broadcast_operand){.dtype = dtype,
                                .element_size = ol_dtype_size(dtype),
                                .converted = loop_dtype != ORLOP_UNDEFINED && loop_dtype != dtype};
}

/* How many elements a block may have. */
static size_t block_limit(const ol_broadcast *plan) {
  size_t limit = plan->out.converted ? STAGE_ELEMENTS : OL_TASK_ELEMENTS;
  for (size_t k = 0; k < plan->operand_count; k++) {
    const ol_broadcast_operand *in = &plan->in[k];
    if (!in->spread && !in->converted) continue;
    limit = OL_MIN(limit, sizeof(stage) / OL_MAX(in->element_size, sizeof(double)));
  }
  return limit;
}

static void choose_blocks(ol_broadcast *plan) {
  plan->split = plan->rank - 1;
  while (plan->split > 0 && plan->axes[plan->split - 1].out_stride < SHORTEST_BLOCK) plan->split--;
  for (int i = plan->split; i < plan->rank; i++) {
    for (size_t k = 0; k < plan->operand_count; k++) {
      if (plan->axes[i].strides[k] != plan->axes[i].out_stride) plan->in[k].spread = true;
    }
  }

  const ol_broadcast_axis *split = &plan->axes[plan->split];
  size_t cost = OL_MAX(plan->loop.cost, 1);
  size_t most_steps = OL_MIN(block_limit(plan), ol_grain(cost)) / split->out_stride;
  plan->piece = OL_MIN(split->size, OL_MAX(most_steps, 1));
  plan->grain = ol_grain(plan->piece * split->out_stride * cost);
  plan->blocks = ol_ceil_div(split->size, plan->piece);
  for (int i = 0; i < plan->split; i++) plan->blocks *= plan->axes[i].size;
}

void ol_broadcast_plan(ol_broadcast *plan, ol_bind *c, const ol_loop *loop) {
  *plan = (ol_broadcast){.loop = *loop, .operand_count = c->input_count};
  plan->out = describe_operand(c->out->dtype, loop->result);
  for (size_t k = 0; k < c->input_count; k++) {
    plan->in[k] = describe_operand(c->in[k]->dtype, loop->operands);
    if (c->in[k]->dtype == c->out->dtype && ol_type_count(c->in[k]) == ol_type_count(c->out)) {
      c->may_overwrite |= 1u << k;
    }
  }
  merge_axes(plan, c);
  choose_blocks(plan);
}

/* Copies the first `size` bytes until there are `count` of them in a row. */
static void repeat(char *bytes, size_t size, size_t count) {
  for (size_t done = size; done < size * count; done *= 2) {
    memcpy(bytes + done, bytes, OL_MIN(done, size * count - done));
  }
}

static void fill(char *to, const char *element, size_t size, size_t count) {
  if (size == sizeof(float)) {
    float value;
    memcpy(&value, element, sizeof value);
    for (size_t i = 0; i < count; i++) memcpy(to + i * sizeof value, &value, sizeof value);
  } else {
    memcpy(to, element, size);
    repeat(to, size, count);
  }
}

/* Lays out `steps` along axis `index` of operand `k` as the output has them. */
static void spread(const ol_broadcast *plan, size_t k, int index, size_t steps, const char *from,
                   char *to) {
  const ol_broadcast_axis *axis = &plan->axes[index];
  size_t size = plan->in[k].element_size;
  if (index == plan->rank - 1) {
    if (axis->strides[k]) {
      memcpy(to, from, steps * size);
    } else {
      fill(to, from, size, steps);
    }
  } else if (axis->strides[k] == 0) {
    spread(plan, k, index + 1, axis[1].size, from, to);
    repeat(to, axis->out_stride * size, steps);
  } else {
    for (size_t i = 0; i < steps; i++) {
      spread(plan, k, index + 1, axis[1].size, from + i * axis->strides[k] * size,
             to + i * axis->out_stride * size);
    }
  }
}

/* The buffers of one task, and what each operand's holds. */
typedef struct {
  stage operands[OL_MAX_OPERANDS], spare;
  const void *sources[OL_MAX_OPERANDS];
  size_t steps[OL_MAX_OPERANDS];
} stages;

static const void *stage_operand(const ol_broadcast *plan, size_t k, const void *from, size_t steps,
                                 stages *s) {
  const ol_broadcast_operand *in = &plan->in[k];
  if (!in->spread && !in->converted) return from;
  if (s->sources[k] == from && s->steps[k] >= steps) return &s->operands[k];
  s->sources[k] = from;
  s->steps[k] = steps;
  if (in->spread) {
    stage *to = in->converted ? &s->spare : &s->operands[k];
    spread(plan, k, plan->split, steps, from, (char *)to);
    from = to;
  }
  if (in->converted) {
    size_t count = steps * plan->axes[plan->split].out_stride;
    ol_convert(count, in->dtype, from, plan->loop.operands, &s->operands[k]);
  }
  return &s->operands[k];
}

typedef struct {
  const ol_broadcast *plan;
  const ol_run *run;
} job;

/* `at` is the block's first index along each axis up to the split one. */
static void run_block(const job *j, const size_t *at, stages *s) {
  const ol_broadcast *plan = j->plan;
  const ol_broadcast_axis *split = &plan->axes[plan->split];
  size_t steps = OL_MIN(plan->piece, split->size - at[plan->split]);
  size_t count = steps * split->out_stride;

  const void *in[OL_MAX_OPERANDS];
  for (size_t k = 0; k < plan->operand_count; k++) {
    size_t offset = 0;
    for (int i = 0; i <= plan->split; i++) offset += at[i] * plan->axes[i].strides[k];
    const char *from = (const char *)j->run->in[k] + offset * plan->in[k].element_size;
    in[k] = stage_operand(plan, k, from, steps, s);
  }
  size_t offset = 0;
  for (int i = 0; i <= plan->split; i++) offset += at[i] * plan->axes[i].out_stride;
  void *out = (char *)j->run->out[0] + offset * plan->out.element_size;

  plan->loop.run(count, in, plan->out.converted ? &s->spare : out, plan->loop.params);
  if (plan->out.converted) ol_convert(count, plan->loop.result, &s->spare, plan->out.dtype, out);
}

static void run_blocks(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_broadcast *plan = j->plan;
  stages s;
  memset(s.sources, 0, sizeof s.sources);
  memset(s.steps, 0, sizeof s.steps);

  size_t at[OL_MAX_RANK] = {0};
  size_t rest = begin;
  for (int i = plan->split; i >= 0 && rest; i--) {
    size_t step = i == plan->split ? plan->piece : 1;
    size_t places = ol_ceil_div(plan->axes[i].size, step);
    at[i] = rest % places * step;
    rest /= places;
  }
  for (size_t block = begin; block < end; block++) {
    run_block(j, at, &s);
    at[plan->split] += plan->piece;
    for (int i = plan->split; i > 0 && at[i] >= plan->axes[i].size; i--) {
      at[i] = 0;
      at[i - 1]++;
    }
  }
}

void ol_broadcast_run(const ol_broadcast *plan, const ol_run *r) {
  ol_parallel_ranges(r->pool, plan->blocks, plan->grain, run_blocks, &(job){plan, r});
}
