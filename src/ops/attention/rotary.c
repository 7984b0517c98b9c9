/* RotaryEmbedding, and Rotate, which does the work of each form of it. */
#include "ops/attention/rotary.h"

#include <string.h>

#include "kernels/rows.h"

ol_value *ol_rotate(ol_builder *b, ol_value *x, ol_value *cosines, ol_value *sines,
                    ol_value *positions, ol_rotation rotation) {
  if (positions) {
    cosines = ol_binary(b, &ol_op_gather, cosines, positions);
    sines = ol_binary(b, &ol_op_gather, sines, positions);
  }
  return ol_emit(b, &ol_op_rotate, OL_IN(x, cosines, sines),
                 OL_ATTRS(OL_INT("heads", rotation.heads), OL_INT("width", rotation.width),
                          OL_INT("interleaved", rotation.interleaved)));
}

ol_value *ol_positions_from(ol_builder *b, ol_value *starts, ol_value *x, int64_t length_axis) {
  ol_value *column = ol_reshape(b, starts, (int64_t[]){-1, 1}, 2);
  return ol_add(b, column, ol_axis_positions(b, x, length_axis));
}

void ol_rotary_parse(ol_attr_reader *reader, void *params) {
  ol_rotation *p = params;
  p->heads = ol_attr_count(reader, "num_heads");
  p->width = ol_attr_count(reader, "rotary_embedding_dim");
  p->interleaved = ol_attr_bool(reader, "interleaved", false);
}

static void embedding_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  out[0] = ol_rotate(b, node->in[0], node->in[1], node->in[2], node->in[3],
                     *(const ol_rotation *)node->params);
}

const ol_op ol_op_rotary_embedding = {
    .name = "RotaryEmbedding",
    .since = 23,
    .inputs = OL_INPUTS({"X", OL_F32_TYPE}, {"cos_cache", OL_LIKE(0), OL_NOT_WEIGHT},
                        {"sin_cache", OL_LIKE(0), OL_NOT_WEIGHT},
                        {"position_ids", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .params_size = sizeof(ol_rotation),
    .parse = ol_rotary_parse,
    .expand = embedding_expand,
};

static void rotate_parse(ol_attr_reader *reader, void *params) {
  *(ol_rotation *)params = (ol_rotation){ol_attr_int(reader, "heads", 0),
                                         ol_attr_int(reader, "width", OL_ROTATE_WHOLE_HEAD),
                                         ol_attr_bool(reader, "interleaved", false)};
}

static int64_t head_size(const ol_rotation *p, const ol_type *x, const ol_type *table) {
  if (x->rank == 4) return x->dims[3];
  return p->heads ? x->dims[2] / p->heads : 2 * table->dims[2];
}

static bool tables_fit(const ol_rotation *p, const ol_type *x, const ol_type *table) {
  if (table->rank != 3 || table->dims[1] != x->dims[x->rank - 2]) return false;
  if (table->dims[0] != 1 && table->dims[0] != x->dims[0]) return false;
  int64_t size = head_size(p, x, table);
  int64_t width = 2 * table->dims[2];
  if (size == 0 || width > size || x->dims[x->rank - 1] % size != 0) return false;
  if (x->rank == 3 && p->heads && size * p->heads != x->dims[2]) return false;
  return p->width == OL_ROTATE_AS_TABLES || width == (p->width ? p->width : size);
}

static ol_status rotate_infer(ol_infer *c) {
  const ol_type *x = c->in[0];
  OL_TRY(ol_check_same_shape(c->in[1], c->in[2]));
  if ((x->rank == 3 || x->rank == 4) && tables_fit(c->params, x, c->in[1])) return NULL;
  return OL_BAD_INPUT("cosines and sines of %s do not fit the heads of %s",
                      ol_describe(c->in[1]).text, ol_describe(x).text);
}

typedef struct {
  size_t rows, head_size, pairs, length;
  size_t token_rows, sample_rows; /* how many heads lie between tokens, and between samples */
  size_t table_samples, table_stride;
  bool interleaved;
} rotate_args;

static ol_status rotate_bind(ol_bind *c) {
  const ol_rotation *p = c->params;
  const ol_type *x = c->in[0];
  const ol_type *table = c->in[1];
  rotate_args *a = c->args;
  a->head_size = (size_t)head_size(p, x, table);
  a->rows = ol_type_count(x) / a->head_size;
  a->pairs = (size_t)table->dims[2];
  a->length = (size_t)table->dims[1];
  a->token_rows = (size_t)x->dims[x->rank - 1] / a->head_size;
  a->sample_rows = ol_type_span(x, 1, x->rank) / a->head_size;
  a->table_samples = (size_t)table->dims[0];
  a->table_stride = table->dims[0] > 1 ? a->length * a->pairs : 0;
  a->interleaved = p->interleaved;
  return NULL;
}

/* Pair i is the elements i * step and i * step + gap. */
static inline void turn_pairs(size_t pairs, size_t step, size_t gap, const float *restrict x,
                              const float *cosines, const float *sines, float *restrict y) {
  for (size_t i = 0; i < pairs; i++) {
    float real = x[i * step];
    float imaginary = x[i * step + gap];
    y[i * step] = cosines[i] * real - sines[i] * imaginary;
    y[i * step + gap] = sines[i] * real + cosines[i] * imaginary;
  }
}

static size_t table_place(const rotate_args *a, size_t row) {
  return row / a->sample_rows * a->table_stride + row / a->token_rows % a->length * a->pairs;
}

static void rotate_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const rotate_args *a = r->args;
  size_t width = 2 * a->pairs;
  for (size_t row = begin; row < end; row++) {
    size_t at = table_place(a, row);
    const float *cosines = (const float *)r->in[1] + at;
    const float *sines = (const float *)r->in[2] + at;
    const float *x = (const float *)r->in[0] + row * a->head_size;
    float *y = (float *)r->out[0] + row * a->head_size;
    if (a->interleaved) {
      turn_pairs(a->pairs, 2, 1, x, cosines, sines, y);
    } else {
      turn_pairs(a->pairs, 1, a->pairs, x, cosines, sines, y);
    }
    memcpy(y + width, x + width, (a->head_size - width) * sizeof(float));
  }
}

static ol_status rotate_run(const ol_run *r) {
  const rotate_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_grain(a->head_size * 2), rotate_rows, r);
  return NULL;
}

static void rotate_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_rotate(b, g->d_out[0], g->in[1], ol_unary(b, &ol_op_neg, g->in[2]), NULL,
                         *(const ol_rotation *)g->params);
  if (!g->wanted[1] && !g->wanted[2]) return;
  ol_emit_outputs(b, &ol_op_rotate_tables_grad, OL_IN(g->in[0], g->in[1], g->d_out[0]),
                  g->node->attrs, g->d_in + 1, 2);
}

const ol_op ol_op_rotate = {
    .name = "Rotate",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_F32_TYPE}, {"cosines", OL_LIKE(0)}, {"sines", OL_LIKE(0)}),
    .params_size = sizeof(ol_rotation),
    .parse = rotate_parse,
    .types = ol_infer_same_shape,
    .infer = rotate_infer,
    .args_size = sizeof(rotate_args),
    .bind = rotate_bind,
    .run = rotate_run,
    .grad = rotate_grad,
};

static ol_status tables_grad_infer(ol_infer *c) {
  c->out[0] = c->out[1] = *c->in[1];
  return NULL;
}

static void add_row_to_tables(const ol_run *r, size_t row) {
  const rotate_args *a = r->args;
  const float *x = (const float *)r->in[0] + row * a->head_size;
  const float *dy = (const float *)r->in[2] + row * a->head_size;
  float *d_cosines = (float *)r->out[0] + table_place(a, row);
  float *d_sines = (float *)r->out[1] + table_place(a, row);
  for (size_t i = 0; i < a->pairs; i++) {
    size_t real = a->interleaved ? 2 * i : i;
    size_t imaginary = real + (a->interleaved ? 1 : a->pairs);
    d_cosines[i] += dy[real] * x[real] + dy[imaginary] * x[imaginary];
    d_sines[i] += dy[imaginary] * x[real] - dy[real] * x[imaginary];
  }
}

/* A task has the rows of some positions in all samples and heads, so no sum is shared. */
static void sum_positions(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const rotate_args *a = r->args;
  for (size_t sample = 0; sample < a->table_samples; sample++) {
    size_t at = sample * a->table_stride + begin * a->pairs;
    for (size_t i = 0; i < 2; i++) ol_row_clear((end - begin) * a->pairs, (float *)r->out[i] + at);
  }
  for (size_t first = 0; first < a->rows; first += a->length * a->token_rows) {
    for (size_t row = begin * a->token_rows; row < end * a->token_rows; row++) {
      add_row_to_tables(r, first + row);
    }
  }
}

static ol_status tables_grad_run(const ol_run *r) {
  const rotate_args *a = r->args;
  size_t grain = ol_grain(a->rows / a->length * a->pairs * 4);
  ol_parallel_ranges(r->pool, a->length, grain, sum_positions, r);
  return NULL;
}

const ol_op ol_op_rotate_tables_grad = {
    .name = "RotateTablesGrad",
    .domain = OL_INTERNAL,
    .inputs =
        OL_INPUTS({"x", OL_F32_TYPE}, {"table", OL_LIKE(0), OL_SHAPE_ONLY}, {"dy", OL_LIKE(0)}),
    .extra_outputs = 1,
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(ol_rotation),
    .parse = rotate_parse,
    .infer = tables_grad_infer,
    .args_size = sizeof(rotate_args),
    .bind = rotate_bind,
    .run = tables_grad_run,
};
