#include "ops/shape/strided.h"

#include <string.h>

#include "ops/offer.h"

/* That of complex128. */
#define MAX_ELEMENT_SIZE 16

ol_copy ol_copy_make(orlop_dtype dtype) {
  return (ol_copy){.dtype = dtype, .count = 1, .rank = 1, .axes = {{1, 1, 1}}};
}

void ol_copy_add_axis(ol_copy *copy, size_t size, ptrdiff_t from_stride, ptrdiff_t to_stride) {
  if (size == 1) return;
  copy->count *= size;
  ol_copy_axis *last = &copy->axes[copy->rank - 1];
  bool continues = last->from_stride == from_stride * (ptrdiff_t)size &&
                   last->to_stride == to_stride * (ptrdiff_t)size;
  if (continues || last->size == 1) {
    *last = (ol_copy_axis){last->size * size, from_stride, to_stride};
  } else {
    copy->axes[copy->rank++] = (ol_copy_axis){size, from_stride, to_stride};
  }
}

void ol_copy_reverse(ol_copy *copy) {
  size_t from_start = copy->from_start;
  copy->from_start = copy->to_start;
  copy->to_start = from_start;
  for (int i = 0; i < copy->rank; i++) {
    ol_copy_axis axis = copy->axes[i];
    copy->axes[i] = (ol_copy_axis){axis.size, axis.to_stride, axis.from_stride};
  }
}

void ol_offer_copy(ol_bind *c, const ol_copy *copy, size_t input, size_t output) {
  if (!c->offer || copy->count == 0) return;
  ol_command command = {OL_DO_COPY, {OL_WRITES(output), OL_READS(input)}};
  command.operands[0].offset = copy->to_start * ol_dtype_size(copy->dtype);
  command.operands[1].offset = copy->from_start * ol_dtype_size(copy->dtype);
  for (int i = 0; i < copy->rank; i++) {
    const ol_copy_axis *axis = &copy->axes[i];
    ptrdiff_t strides[1 + OL_MAP_INPUTS] = {axis->to_stride, axis->from_stride};
    if (ol_walk_add_axis(&command.copy, axis->size, strides)) continue;
    c->offer->commands.count = 0;
    return;
  }
  ol_offer_command(c, command);
}

static inline void move_elements(ol_copy_axis row, const char *from, char *to, ptrdiff_t size) {
  ptrdiff_t count = (ptrdiff_t)row.size;
  if (row.from_stride == 0 && row.to_stride == 1) {
    char value[MAX_ELEMENT_SIZE];
    memcpy(value, from, (size_t)size);
    for (ptrdiff_t i = 0; i < count; i++) memcpy(to + i * size, value, (size_t)size);
    return;
  }
  for (ptrdiff_t i = 0; i < count; i++) {
    memcpy(to + i * row.to_stride * size, from + i * row.from_stride * size, (size_t)size);
  }
}

static void move_row(ol_copy_axis row, const char *from, char *to, size_t size) {
  /* Constant sizes turn memcpy into one move. */
  if (row.from_stride == 1 && row.to_stride == 1) {
    memcpy(to, from, row.size * size);
  } else if (size == 1) {
    move_elements(row, from, to, 1);
  } else if (size == 2) {
    move_elements(row, from, to, 2);
  } else if (size == 4) {
    move_elements(row, from, to, 4);
  } else if (size == 8) {
    move_elements(row, from, to, 8);
  } else {
    move_elements(row, from, to, MAX_ELEMENT_SIZE);
  }
}

void ol_fill(void *to, const void *value, size_t size, size_t count) {
  move_row((ol_copy_axis){count, 0, 1}, value, to, size);
}

static inline void add_row(orlop_dtype dtype, ol_copy_axis row, const void *from, void *to) {
  ptrdiff_t count = (ptrdiff_t)row.size;
  if (dtype == ORLOP_FLOAT32) {
    const float *terms = from;
    float *sums = to;
    for (ptrdiff_t i = 0; i < count; i++) sums[i * row.to_stride] += terms[i * row.from_stride];
  } else {
    const double *terms = from;
    double *sums = to;
    for (ptrdiff_t i = 0; i < count; i++) sums[i * row.to_stride] += terms[i * row.from_stride];
  }
}

void ol_accumulate(orlop_dtype dtype, void *to, const void *from, size_t count) {
  add_row(dtype, (ol_copy_axis){count, 1, 1}, from, to);
}

typedef struct {
  const ol_copy *copy;
  const char *from;
  char *to;
  bool accumulates;
} copy_job;

/* The start of a row: its index along each slower axis, and its place in each view. */
typedef struct {
  size_t index[2 * OL_MAX_RANK];
  ptrdiff_t from, to;
} cursor;

static cursor seek_row(const ol_copy *copy, size_t row) {
  cursor at = {.from = (ptrdiff_t)copy->from_start, .to = (ptrdiff_t)copy->to_start};
  for (int i = copy->rank - 2; i >= 0; i--) {
    const ol_copy_axis *axis = &copy->axes[i];
    at.index[i] = row % axis->size;
    at.from += (ptrdiff_t)at.index[i] * axis->from_stride;
    at.to += (ptrdiff_t)at.index[i] * axis->to_stride;
    row /= axis->size;
  }
  return at;
}

static void next_row(const ol_copy *copy, cursor *at) {
  for (int i = copy->rank - 2; i >= 0; i--) {
    const ol_copy_axis *axis = &copy->axes[i];
    at->from += axis->from_stride;
    at->to += axis->to_stride;
    if (++at->index[i] < axis->size) return;
    at->index[i] = 0;
    at->from -= (ptrdiff_t)axis->size * axis->from_stride;
    at->to -= (ptrdiff_t)axis->size * axis->to_stride;
  }
}

/* The range counts elements, so that one long row is shared out too. */
static void copy_range(const void *context, size_t begin, size_t end, size_t thread) {
  const copy_job *job = context;
  const ol_copy *copy = job->copy;
  const ol_copy_axis row = copy->axes[copy->rank - 1];
  ptrdiff_t size = (ptrdiff_t)ol_dtype_size(copy->dtype);
  cursor at = seek_row(copy, begin / row.size);
  for (size_t column = begin % row.size; begin < end; column = 0) {
    ol_copy_axis part = {OL_MIN(row.size - column, end - begin), row.from_stride, row.to_stride};
    const char *from = job->from + (at.from + (ptrdiff_t)column * row.from_stride) * size;
    char *to = job->to + (at.to + (ptrdiff_t)column * row.to_stride) * size;
    if (job->accumulates) {
      add_row(copy->dtype, part, from, to);
    } else {
      move_row(part, from, to, (size_t)size);
    }
    begin += part.size;
    next_row(copy, &at);
  }
}

void ol_copy_run(const ol_copy *copy, const void *from, void *to, ol_pool *pool) {
  if (copy->count == 0) return;
  copy_job job = {copy, from, to, /*accumulates=*/false};
  ol_parallel_ranges(pool, copy->count, OL_TASK_ELEMENTS, copy_range, &job);
}

void ol_copy_accumulate(const ol_copy *copy, const void *from, void *to) {
  if (copy->count == 0) return;
  copy_job job = {copy, from, to, /*accumulates=*/true};
  copy_range(&job, 0, copy->count, 0);
}

ol_status ol_run_copy(const ol_run *r) {
  ol_copy_run(r->args, r->in[0], r->out[0], r->pool);
  return NULL;
}

typedef struct {
  const char *from; /* NULL for zeros */
  char *to;
} bytes_job;

static void write_bytes(const void *context, size_t begin, size_t end, size_t thread) {
  const bytes_job *job = context;
  if (job->from) {
    memcpy(job->to + begin, job->from + begin, end - begin);
  } else {
    memset(job->to + begin, 0, end - begin);
  }
}

void ol_copy_bytes(void *to, const void *from, size_t size, ol_pool *pool) {
  if (size == 0 || to == from) return;
  bytes_job job = {from, to};
  ol_parallel_ranges(pool, size, OL_TASK_ELEMENTS * sizeof(float), write_bytes, &job);
}

void ol_zero_bytes(void *to, size_t size, ol_pool *pool) {
  ol_copy_bytes(to, NULL, size, pool);
}
