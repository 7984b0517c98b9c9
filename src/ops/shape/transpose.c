#include "ops/shape/transpose.h"

#include <string.h>

#include "kernels/transpose.h"
#include "ops/common.h"
#include "ops/shape/strided.h"

ol_perm ol_attr_perm(ol_attr_reader *reader, const char *name) {
  ol_perm perm = {.rank = OL_UNKNOWN};
  ol_int_list list = ol_attr_ints(reader, name);
  if (!list.items) return perm;
  uint64_t seen = 0;
  for (size_t i = 0; i < list.count; i++) {
    int64_t axis = list.items[i];
    if (list.count > OL_MAX_RANK || axis < 0 || (size_t)axis >= list.count || seen & OL_BIT(axis)) {
      ol_attr_reject(reader, "attribute '%s' is not a permutation of axes", name);
      return perm;
    }
    seen |= OL_BIT(axis);
    perm.axes[i] = axis;
  }
  perm.rank = (int)list.count;
  return perm;
}

ol_perm ol_perm_identity(int rank) {
  ol_perm perm = {.rank = rank};
  for (int i = 0; i < rank; i++) perm.axes[i] = i;
  return perm;
}

ol_perm ol_perm_inverse(const ol_perm *perm) {
  ol_perm inverse = {.rank = perm->rank};
  for (int i = 0; i < perm->rank; i++) inverse.axes[perm->axes[i]] = i;
  return inverse;
}

ol_perm ol_perm_compose(const ol_perm *first, const ol_perm *second) {
  ol_perm both = {.rank = second->rank};
  for (int i = 0; i < both.rank; i++) both.axes[i] = first->axes[second->axes[i]];
  return both;
}

bool ol_perm_equal(const ol_perm *a, const ol_perm *b) {
  for (int i = 0; i < OL_MIN(a->rank, b->rank); i++) {
    if (a->axes[i] != b->axes[i]) return false;
  }
  return a->rank == b->rank;
}

ol_type ol_permute_type(const ol_type *type, const ol_perm *perm) {
  ol_type permuted = *type;
  for (int i = 0; i < perm->rank; i++) permuted.dims[i] = type->dims[perm->axes[i]];
  return permuted;
}

static void transpose_parse(ol_attr_reader *reader, void *params) {
  *(ol_perm *)params = ol_attr_perm(reader, "perm");
}

/* By default the axes are reversed. */
static ol_perm effective_perm(const ol_perm *given, int rank) {
  if (given->rank >= 0) return *given;
  ol_perm reversed = {.rank = rank};
  for (int i = 0; i < rank; i++) reversed.axes[i] = rank - 1 - i;
  return reversed;
}

static void transpose_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const ol_perm *given = node->params;
  int rank = node->in[0]->type.rank;
  if (given->rank >= 0 || rank < 0) return;
  out[0] = ol_transpose(b, node->in[0], effective_perm(given, rank).axes, rank);
}

static ol_status transpose_types(ol_infer *c) {
  ol_type_set_rank(&c->out[0], ((const ol_perm *)c->params)->rank);
  return NULL;
}

static ol_status transpose_infer(ol_infer *c) {
  ol_perm perm = effective_perm(c->params, c->in[0]->rank);
  if (perm.rank != c->in[0]->rank) {
    return OL_BAD_INPUT("'perm' has %d axes, but the input is %s", perm.rank,
                        ol_describe(c->in[0]).text);
  }
  c->out[0] = ol_permute_type(c->in[0], &perm);
  return NULL;
}

typedef struct {
  size_t size, from_stride, to_stride; /* strides in units */
} axis;

/* A transposition is a batch of matrix transposes, whose elements ("units") are the runs of bytes
 * that stay together. `rows` is the output's fastest axis, and `columns` the input's. */
typedef struct {
  size_t unit;
  axis rows, columns;
  int batch_rank;
  axis batch[OL_MAX_RANK];
  size_t batch_count, bands;
  ol_transpose_fn *transpose_floats; /* NULL unless units can be moved as floats */
} transpose_args;

#define BAND_ROWS ((size_t)64)

/* The output's axes, without those of size 1, and with neighbours in both tensors merged. */
static int merged_axes(const ol_type *input, const ol_perm *perm, axis *axes) {
  size_t strides[OL_MAX_RANK];
  ol_type_strides(input, strides);
  int count = 0;
  for (int i = 0; i < perm->rank; i++) {
    axis next = {(size_t)input->dims[perm->axes[i]], strides[perm->axes[i]], 0};
    if (next.size == 1) continue;
    if (count && axes[count - 1].from_stride == next.size * next.from_stride) {
      next.size *= axes[--count].size;
    }
    axes[count++] = next;
  }
  return count;
}

static void offer_transposition(ol_bind *c, const axis *axes, int rank) {
  ol_copy copy = ol_copy_make(c->out->dtype);
  size_t to_stride = ol_type_count(c->out);
  for (int i = 0; i < rank; i++) {
    to_stride /= axes[i].size;
    ol_copy_add_axis(&copy, axes[i].size, (ptrdiff_t)axes[i].from_stride, (ptrdiff_t)to_stride);
  }
  ol_offer_copy(c, &copy, 0, 0);
}

static ol_status transpose_bind(ol_bind *c) {
  transpose_args *a = c->args;
  ol_perm perm = effective_perm(c->params, c->in[0]->rank);
  axis axes[OL_MAX_RANK];
  int rank = merged_axes(c->in[0], &perm, axes);
  if (rank <= 1) return ol_bind_alias(c);
  if (c->offer) offer_transposition(c, axes, rank);

  size_t run = axes[rank - 1].from_stride == 1 ? axes[--rank].size : 1;
  size_t element_size = ol_dtype_size(c->in[0]->dtype);
  a->unit = run * element_size;
  if (run == 1 && element_size == sizeof(float))
    a->transpose_floats = c->kernels->transpose->matrix;

  size_t to_stride = 1;
  a->batch_count = 1;
  for (int i = rank - 1; i >= 0; i--) {
    axis current = {axes[i].size, axes[i].from_stride / run, to_stride};
    to_stride *= current.size;
    if (i == rank - 1) {
      a->rows = current;
    } else if (current.from_stride == 1) {
      a->columns = current;
    } else {
      a->batch[a->batch_rank++] = current;
      a->batch_count *= current.size;
    }
  }
  a->bands = ol_ceil_div(a->rows.size, BAND_ROWS);
  return NULL;
}

static inline void copy_units(const transpose_args *a, size_t rows, const char *from, char *to,
                              size_t unit) {
  for (size_t column = 0; column < a->columns.size; column++) {
    for (size_t row = 0; row < rows; row++) {
      memcpy(to + (column * a->columns.to_stride + row) * unit,
             from + (row * a->rows.from_stride + column) * unit, unit);
    }
  }
}

static void transpose_band(const transpose_args *a, size_t rows, const void *from, void *to) {
  /* Constant sizes turn memcpy into one move. */
  if (a->transpose_floats) {
    a->transpose_floats(rows, a->columns.size, from, a->rows.from_stride, to, a->columns.to_stride);
  } else if (a->unit == 1) {
    copy_units(a, rows, from, to, 1);
  } else if (a->unit == 2) {
    copy_units(a, rows, from, to, 2);
  } else if (a->unit == 8) {
    copy_units(a, rows, from, to, 8);
  } else {
    copy_units(a, rows, from, to, a->unit);
  }
}

static void transpose_bands(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const transpose_args *a = r->args;
  for (size_t band = begin; band < end; band++) {
    size_t first_row = band % a->bands * BAND_ROWS;
    size_t from = first_row * a->rows.from_stride;
    size_t to = first_row;
    size_t matrix = band / a->bands;
    for (int i = 0; i < a->batch_rank; i++) {
      from += matrix % a->batch[i].size * a->batch[i].from_stride;
      to += matrix % a->batch[i].size * a->batch[i].to_stride;
      matrix /= a->batch[i].size;
    }
    transpose_band(a, OL_MIN(BAND_ROWS, a->rows.size - first_row),
                   (const char *)r->in[0] + from * a->unit, (char *)r->out[0] + to * a->unit);
  }
}

static ol_status transpose_run(const ol_run *r) {
  const transpose_args *a = r->args;
  size_t band_bytes = OL_MIN(BAND_ROWS, a->rows.size) * a->columns.size * a->unit;
  ol_parallel_ranges(r->pool, a->batch_count * a->bands, ol_grain(band_bytes / sizeof(float)),
                     transpose_bands, r);
  return NULL;
}

static void transpose_grad(ol_builder *b, ol_grad *g) {
  const ol_perm *perm = g->params;
  if (perm->rank < 0) {
    g->d_in[0] = ol_unary(b, &ol_op_transpose, g->d_out[0]);
  } else {
    g->d_in[0] = ol_transpose(b, g->d_out[0], ol_perm_inverse(perm).axes, perm->rank);
  }
}

const ol_op ol_op_transpose = {
    .name = "Transpose",
    .since = 1,
    .inputs = OL_INPUTS({"data", OL_PLAIN_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_perm),
    .parse = transpose_parse,
    .expand = transpose_expand,
    .types = transpose_types,
    .infer = transpose_infer,
    .args_size = sizeof(transpose_args),
    .bind = transpose_bind,
    .run = transpose_run,
    .grad = transpose_grad,
};
