#include "train/update/arithmetic.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "runtime/device/mirrors.h"

static size_t count_of(const ol_store *store) {
  return store->buffer->size / sizeof(float);
}

static ol_command_operand floats(size_t first, size_t count, bool is_written) {
  return (ol_command_operand){.is_written = is_written,
                              .offset = first * sizeof(float),
                              .dtype = ORLOP_FLOAT32,
                              .count = count};
}

ol_status ol_store_place(const ol_store *store, const ol_engine *engine) {
  if (!engine->device || !store->buffer || store->buffer->size == 0) return NULL;
  return ol_mirror_buffer(engine->device, store->buffer, OL_TO_READ, &(ol_address){0});
}

/* `x` may be NULL. */
static ol_status combine_on_device(ol_device *device, ol_command command, ol_store *y,
                                   const ol_store *x) {
  command.operands[0] = floats(0, count_of(y), /*is_written=*/true);
  if (x) command.operands[1] = floats(0, count_of(x), /*is_written=*/false);
  return ol_run_on_mirrors(device, command, (ol_buffer *[]){y->buffer, x ? x->buffer : NULL}, 2);
}

ol_status ol_store_copy(ol_store *to, const ol_store *from, const ol_engine *engine) {
  if (engine->device) return combine_on_device(engine->device, (ol_command){OL_DO_MOVE}, to, from);
  ol_buffer_drop_mirrored(to->buffer); /* a trainer on a device may share the store */
  memcpy(to->buffer->data, from->buffer->data, from->buffer->size);
  return NULL;
}

typedef struct {
  const ol_optimizer_kernels *kernels;
  const float *x;
  float *sums;
  double *squares; /* for each range */
  float factor;
} range_job;

static void add_range(const void *context, size_t begin, size_t end, size_t thread) {
  const range_job *job = context;
  job->kernels->accumulate(end - begin, job->x + begin, job->sums + begin);
}

ol_status ol_store_add(ol_store *sums, const ol_store *terms, const ol_engine *engine) {
  if (engine->device)
    return combine_on_device(engine->device, (ol_command){OL_DO_BLEND, .keep = 1}, sums, terms);
  range_job job = {engine->kernels->optimizer, terms->buffer->data, sums->buffer->data};
  ol_parallel_ranges(engine->pool, count_of(sums), OL_TASK_ELEMENTS, add_range, &job);
  return NULL;
}

static void scale_range(const void *context, size_t begin, size_t end, size_t thread) {
  const range_job job = *(const range_job *)context;
  for (size_t i = begin; i < end; i++) job.sums[i] *= job.factor;
}

ol_status ol_store_scale(ol_store *store, float factor, const ol_engine *engine) {
  if (engine->device)
    return combine_on_device(engine->device, (ol_command){OL_DO_BLEND, .keep = factor}, store,
                             NULL);
  range_job job = {.sums = store->buffer->data, .factor = factor};
  ol_parallel_ranges(engine->pool, count_of(store), OL_TASK_ELEMENTS, scale_range, &job);
  return NULL;
}

static void square_range(const void *context, size_t begin, size_t end, size_t thread) {
  const range_job *job = context;
  double sum = job->kernels->sum_of_squares(end - begin, job->x + begin);
  if (isinf(sum)) { /* perhaps only in float32 */
    sum = 0;
    for (size_t i = begin; i < end; i++) sum += (double)job->x[i] * job->x[i];
  }
  job->squares[begin / OL_TASK_ELEMENTS] = sum;
}

static ol_status norm_on_cpu(const ol_store *store, const ol_engine *engine, double *norm) {
  OL_TRY(ol_buffer_fetch(store->buffer));
  size_t ranges = ol_ceil_div(count_of(store), OL_TASK_ELEMENTS);
  range_job job = {engine->kernels->optimizer, store->buffer->data,
                   .squares = ol_alloc(ranges, sizeof(double))};
  if (!job.squares) return ol_out_of_memory();
  ol_parallel_ranges(engine->pool, count_of(store), OL_TASK_ELEMENTS, square_range, &job);
  double sum = 0;
  for (size_t i = 0; i < ranges; i++) sum += job.squares[i];
  ol_free(job.squares);
  *norm = sqrt(sum);
  return NULL;
}

static ol_status norm_on_device(const ol_store *store, ol_device *device, double *norm) {
  ol_buffer *sum;
  OL_TRY(ol_buffer_create(sizeof(float), &sum));
  ol_command command = {
      OL_DO_SUM_OF_SQUARES,
      {floats(0, 1, /*is_written=*/true), floats(0, count_of(store), /*is_written=*/false)}};
  ol_status status = ol_mirror_buffer(device, sum, OL_TO_FILL, &(ol_address){0});
  if (!status) status = ol_run_on_mirrors(device, command, (ol_buffer *[]){sum, store->buffer}, 2);
  if (!status) status = ol_buffer_fetch(sum);
  if (!status) *norm = sqrt((double)*(const float *)sum->data);
  ol_buffer_release(sum);
  return status;
}

/* A device sums in float32, which finite elements can overflow. */
ol_status ol_store_norm(const ol_store *store, const ol_engine *engine, double *norm) {
  if (engine->device && count_of(store)) {
    OL_TRY(norm_on_device(store, engine->device, norm));
    if (isfinite(*norm)) return NULL;
  }
  return norm_on_cpu(store, engine, norm);
}

typedef struct {
  const ol_optimizer_kernels *kernels;
  const ol_command *command;
  float *arrays[OL_UPDATE_STORES];
} update_job;

static void update_range(const void *context, size_t begin, size_t end, size_t thread) {
  const update_job *job = context;
  const float *gradients = job->arrays[OL_GRADIENTS_STORE] + begin;
  float *weights = job->arrays[OL_WEIGHTS_STORE] + begin;
  float *const *state = job->arrays + OL_FIRST_STATE_STORE;
  if (job->command->kind == OL_DO_SGD) {
    job->kernels->sgd(&job->command->sgd, end - begin, gradients, weights,
                      state[0] ? state[0] + begin : NULL);
  } else {
    job->kernels->adam(&job->command->adam, end - begin, gradients, weights, state[0] + begin,
                       state[1] + begin);
  }
}

static ol_status update_on_device(ol_device *device, ol_command update,
                                  const ol_store *const *stores, size_t start, size_t count) {
  ol_buffer *buffers[OL_UPDATE_STORES] = {0};
  for (size_t i = 0; i < OL_UPDATE_STORES; i++) {
    if (!stores[i]) continue;
    buffers[i] = stores[i]->buffer;
    update.operands[i] = floats(start, count, /*is_written=*/i != OL_GRADIENTS_STORE);
  }
  return ol_run_on_mirrors(device, update, buffers, OL_UPDATE_STORES);
}

ol_status ol_store_update(const ol_command *update, const ol_store *const stores[OL_UPDATE_STORES],
                          size_t first, size_t end, const ol_engine *engine) {
  size_t start = ol_store_offset(stores[OL_WEIGHTS_STORE], first);
  size_t count = ol_store_offset(stores[OL_WEIGHTS_STORE], end) - start;
  if (engine->device) return update_on_device(engine->device, *update, stores, start, count);

  update_job job = {engine->kernels->optimizer, update};
  for (size_t i = 0; i < OL_UPDATE_STORES; i++) {
    if (!stores[i]) continue;
    OL_TRY(ol_buffer_reclaim(stores[i]->buffer));
    job.arrays[i] = (float *)stores[i]->buffer->data + start;
  }
  ol_parallel_ranges(engine->pool, count, OL_TASK_ELEMENTS, update_range, &job);
  return NULL;
}
