/* Memory that will be read soon. A kernel with arithmetic to do asks for it a line at a time, which
 * hides the wait for it. In one burst, the requests would only queue. */
#ifndef OL_KERNELS_LOOKAHEAD_H
#define OL_KERNELS_LOOKAHEAD_H

#include "base/common.h"

/* Addresses are integers, since the walk may pass the end of an array. Zeroed, nothing is left. */
typedef struct {
  uintptr_t next, row_end;
  size_t rows, row_size, stride;
} ol_lookahead;

static inline uintptr_t ol_line_start(uintptr_t address) {
  return address & ~(uintptr_t)(OL_ALIGNMENT - 1);
}

/* For part of a row-major matrix, whose stride counts elements. */
static inline ol_lookahead ol_look_ahead(const float *data, size_t rows, size_t columns,
                                         size_t stride) {
  if (columns == stride) {
    columns *= rows;
    rows = 1;
  }
  uintptr_t start = (uintptr_t)data;
  size_t row_size = columns * sizeof(float);
  return (ol_lookahead){ol_line_start(start), start + row_size, rows, row_size,
                        stride * sizeof(float)};
}

static inline void ol_fetch_line(ol_lookahead *ahead) {
  if (ahead->rows == 0) return;
  __builtin_prefetch((const void *)ahead->next, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
  ahead->next += OL_ALIGNMENT;
  if (ahead->next < ahead->row_end) return;
  ahead->rows--;
  ahead->row_end += ahead->stride;
  ahead->next = ol_line_start(ahead->row_end - ahead->row_size);
}

/* For a short, constant `count` of elements from `first` on, which may lie past the array. */
static inline void ol_fetch_run(const float *data, size_t first, size_t count) {
  uintptr_t start = (uintptr_t)data + first * sizeof(float);
  for (size_t at = 0; at < count * sizeof(float); at += OL_ALIGNMENT) {
    __builtin_prefetch((const void *)(start + at)); /* NOLINT(performance-no-int-to-ptr) */
  }
}

#endif
