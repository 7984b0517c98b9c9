/* Unique. All NaNs count as one value, and strings are ordered by their bytes. */
#include <stdlib.h>
#include <string.h>

#include "ops/common.h"
#include "ops/index/order.h"

#define ORDERED_TYPES (OL_NUMBER_TYPES | OL_BOOL_TYPE | OL_COMPLEX_TYPES | OL_STRING_TYPE)

enum { FIRSTS, INVERSE, COUNTS, LIST_COUNT };

typedef struct {
  int64_t axis;
  bool sorted;
} unique_params;

static void unique_parse(ol_attr_reader *reader, void *params) {
  unique_params *p = params;
  p->axis = ol_attr_int(reader, "axis", 0);
  p->sorted = ol_attr_bool(reader, "sorted", true);
}

static void unique_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const unique_params *p = node->params;
  ol_value *x = node->in[0];
  if (!ol_attr_find(node->attrs, "axis")) x = ol_reshape(b, x, (int64_t[]){-1}, 1);
  int axis;
  if (!ol_need_axis(b, x, p->axis, &axis)) return;
  ol_value **lists = out + 1;
  ol_emit_outputs(b, &ol_op_unique_rows, OL_IN(ol_move_axis(b, x, axis, 0)), node->attrs, lists,
                  LIST_COUNT);
  out[0] = ol_emit(b, &ol_op_gather, OL_IN(x, lists[FIRSTS]), OL_ATTRS(OL_INT("axis", axis)));
}

const ol_op ol_op_unique = {
    .name = "Unique",
    .since = 11,
    .inputs = OL_INPUTS({"X", ORDERED_TYPES, OL_NOT_WEIGHT}),
    .extra_outputs = LIST_COUNT,
    .params_size = sizeof(unique_params),
    .parse = unique_parse,
    .expand = unique_expand,
};

static int compare_strings(const void *left, const void *right) {
  const ol_string *a = *(const ol_string *const *)left, *b = *(const ol_string *const *)right;
  size_t shared = OL_MIN(a->size, b->size);
  int order = shared ? memcmp(a->data, b->data, shared) : 0;
  return order ? order : (a->size > b->size) - (a->size < b->size);
}

/* A string's key is its rank among the distinct ones. */
static ol_status rank_strings(const ol_string *strings, size_t count, ol_arena *scratch,
                              uint64_t *keys) {
  const ol_string **sorted = OL_NEW(scratch, const ol_string *, count);
  if (!sorted) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) sorted[i] = &strings[i];
  qsort((void *)sorted, count, sizeof(const ol_string *), compare_strings);
  uint64_t rank = 0;
  for (size_t i = 0; i < count; i++) {
    rank += i > 0 && compare_strings(&sorted[i - 1], &sorted[i]) != 0;
    keys[sorted[i] - strings] = rank;
  }
  return NULL;
}

typedef struct {
  size_t rows, width;
  uint64_t *keys;
} key_matrix;

static ol_status make_keys(const ol_tensor *x, ol_arena *scratch, key_matrix *m) {
  orlop_dtype dtype = x->type.dtype;
  m->rows = (size_t)x->type.dims[0];
  m->width = ol_type_span(&x->type, 1, x->type.rank);
  if (ol_dtype_in(dtype, OL_COMPLEX_TYPES)) {
    dtype = dtype == ORLOP_COMPLEX64 ? ORLOP_FLOAT32 : ORLOP_FLOAT64;
    m->width *= 2;
  }
  size_t count = m->rows * m->width;
  m->keys = OL_NEW(scratch, uint64_t, count);
  if (!m->keys) return ol_out_of_memory();
  if (dtype == ORLOP_STRING) return rank_strings(x->data, count, scratch, m->keys);
  for (size_t i = 0; i < count; i++) m->keys[i] = ol_order_key(dtype, x->data, i);
  return NULL;
}

/* Sorts the rows, and gives each the number of its group of equals as its key. Returns how many
 * groups there are. */
static size_t group_rows(const key_matrix *m, ol_ranked *rows, ol_ranked *spare) {
  for (size_t i = 0; i < m->rows; i++) rows[i].index = i;
  for (size_t column = m->rows ? m->width : 0; column-- > 0;) {
    for (size_t i = 0; i < m->rows; i++) rows[i].key = m->keys[rows[i].index * m->width + column];
    ol_sort_ranked(rows, m->rows, spare);
  }
  size_t groups = 0;
  const uint64_t *previous = NULL;
  for (size_t i = 0; i < m->rows; i++) {
    const uint64_t *keys = m->keys + rows[i].index * m->width;
    groups += !previous || memcmp(previous, keys, m->width * sizeof *keys) != 0;
    rows[i].key = groups - 1;
    previous = keys;
  }
  return groups;
}

/* Numbers the groups in the order in which they first appear, instead. */
static ol_status renumber(ol_arena *scratch, ol_ranked *rows, size_t count, size_t groups,
                          ol_ranked *spare) {
  uint64_t *numbers = OL_NEW(scratch, uint64_t, groups); /* counted from 1 */
  if (!numbers) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) spare[rows[i].index] = rows[i];
  uint64_t seen = 0;
  for (size_t i = 0; i < count; i++) {
    if (!numbers[spare[i].key]) numbers[spare[i].key] = ++seen;
    rows[i] = (ol_ranked){numbers[spare[i].key] - 1, i};
  }
  return NULL;
}

static ol_status rows_types(ol_infer *c) {
  for (size_t i = 0; i < LIST_COUNT; i++) {
    c->out[i] = (ol_type){ORLOP_INT64, 1, {i == INVERSE ? c->in[0]->dims[0] : OL_UNKNOWN}};
  }
  return NULL;
}

static ol_status rows_evaluate(ol_call *c) {
  const unique_params *p = c->params;
  key_matrix m;
  OL_TRY(make_keys(c->in[0], c->scratch, &m));
  ol_ranked *rows = OL_NEW(c->scratch, ol_ranked, 2 * m.rows);
  if (!rows) return ol_out_of_memory();
  size_t groups = group_rows(&m, rows, rows + m.rows);
  if (!p->sorted) OL_TRY(renumber(c->scratch, rows, m.rows, groups, rows + m.rows));

  int64_t *lists[LIST_COUNT];
  for (size_t i = 0; i < LIST_COUNT; i++) {
    ol_type type = {ORLOP_INT64, 1, {(int64_t)(i == INVERSE ? m.rows : groups)}};
    OL_TRY(ol_tensor_from_data(&type, NULL, &c->out[i]));
    lists[i] = c->out[i]->data;
  }
  for (size_t i = 0; i < m.rows; i++) {
    uint64_t group = rows[i].key;
    if (lists[COUNTS][group]++ == 0) lists[FIRSTS][group] = (int64_t)rows[i].index;
    lists[INVERSE][rows[i].index] = (int64_t)group;
  }
  return NULL;
}

/* Unique's three lists of integers, along the first axis. */
const ol_op ol_op_unique_rows = {
    .name = "UniqueRows",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", ORDERED_TYPES}),
    .extra_outputs = LIST_COUNT - 1,
    .params_size = sizeof(unique_params),
    .parse = unique_parse,
    .types = rows_types,
    .evaluate = rows_evaluate,
};
