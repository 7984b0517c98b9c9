#include "train/gradients.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/optimizer.h"

void ol_gradients_release(ol_gradients *g) {
  ol_store_release(&g->sums);
  ol_store_release(&g->addends);
}

ol_status ol_gradients_open(ol_gradients *g, const ol_value_list *parameters, ol_store **target) {
  if (g->state != OL_GRADIENTS_HELD) {
    ol_gradients_reset(g);
    *target = &g->sums;
    return NULL;
  }
  *target = &g->addends;
  return g->addends.buffer ? NULL : ol_store_init(&g->addends, parameters);
}

typedef struct {
  const ol_optimizer_kernels *kernels;
  const float *x;
  float *sums;
  double *squares; /* for each range */
  float factor;
} flat_job;

static void add_range(const void *context, size_t begin, size_t end, size_t thread) {
  const flat_job *job = context;
  job->kernels->accumulate(end - begin, job->x + begin, job->sums + begin);
}

bool ol_gradients_add_held(ol_gradients *g, const ol_engine *engine) {
  if (g->state != OL_GRADIENTS_HELD) return false;
  flat_job job = {engine->kernels->optimizer, g->sums.buffer->data, g->addends.buffer->data};
  ol_parallel_ranges(engine->pool, g->sums.buffer->size / sizeof(float), OL_TASK_ELEMENTS,
                     add_range, &job);
  return true;
}

void ol_gradients_take(ol_gradients *g, const double *norm) {
  if (g->state == OL_GRADIENTS_HELD) ol_store_swap(&g->sums, &g->addends);
  g->state = OL_GRADIENTS_HELD;
  g->batches++;
  g->knows_norm = norm != NULL;
  if (norm) g->norm = *norm;
}

void ol_gradients_spend(ol_gradients *g) {
  if (g->state == OL_GRADIENTS_HELD) g->state = OL_GRADIENTS_SPENT;
  g->batches = 0;
}

static void scale_range(const void *context, size_t begin, size_t end, size_t thread) {
  const flat_job job = *(const flat_job *)context;
  for (size_t i = begin; i < end; i++) job.sums[i] *= job.factor;
}

void ol_gradients_scale(ol_gradients *g, const ol_engine *engine, float factor) {
  flat_job job = {.sums = g->sums.buffer->data, .factor = factor};
  ol_parallel_ranges(engine->pool, g->sums.buffer->size / sizeof(float), OL_TASK_ELEMENTS,
                     scale_range, &job);
  g->knows_norm = false;
}

void ol_gradients_reset(ol_gradients *g) {
  g->state = OL_GRADIENTS_ZERO;
  g->batches = 0;
}

void ol_gradients_edit(ol_gradients *g) {
  if (g->state == OL_GRADIENTS_ZERO) memset(g->sums.buffer->data, 0, g->sums.buffer->size);
  g->state = OL_GRADIENTS_HELD;
  g->knows_norm = false;
}

static void square_range(const void *context, size_t begin, size_t end, size_t thread) {
  const flat_job *job = context;
  double sum = job->kernels->sum_of_squares(end - begin, job->x + begin);
  if (isinf(sum)) { /* perhaps only in float32 */
    sum = 0;
    for (size_t i = begin; i < end; i++) sum += (double)job->x[i] * job->x[i];
  }
  job->squares[begin / OL_TASK_ELEMENTS] = sum;
}

ol_status ol_store_norm(const ol_store *store, const ol_engine *engine, double *norm) {
  size_t count = store->buffer->size / sizeof(float);
  size_t ranges = ol_ceil_div(count, OL_TASK_ELEMENTS);
  flat_job job = {engine->kernels->optimizer, store->buffer->data,
                  .squares = ol_alloc(ranges, sizeof(double))};
  if (!job.squares) return ol_out_of_memory();
  ol_parallel_ranges(engine->pool, count, OL_TASK_ELEMENTS, square_range, &job);
  double sum = 0;
  for (size_t i = 0; i < ranges; i++) sum += job.squares[i];
  ol_free(job.squares);
  *norm = sqrt(sum);
  return NULL;
}
