/* Trilu, which keeps a triangle of each matrix and zeroes the rest. */
#include <string.h>

#include "ops/shape/operands.h"
#include "ops/shape/strided.h"

typedef struct {
  bool upper;
  int64_t height, width;
  size_t rows, element_size; /* `rows` counts those of all the matrices */
} trilu_args;

static void trilu_parse(ol_attr_reader *reader, void *params) {
  *(bool *)params = ol_attr_bool(reader, "upper", true);
}

static ol_status trilu_infer(ol_infer *c) {
  if (c->in[0]->rank < 2) {
    return OL_BAD_INPUT("the input is %s, but needs at least two axes", ol_describe(c->in[0]).text);
  }
  OL_TRY(ol_check_single("k", c->in[1]));
  return ol_infer_same_shape(c);
}

static ol_status trilu_bind(ol_bind *c) {
  const ol_type *x = c->in[0];
  *(trilu_args *)c->args = (trilu_args){.upper = *(const bool *)c->params,
                                        .height = x->dims[x->rank - 2],
                                        .width = x->dims[x->rank - 1],
                                        .rows = ol_type_span(x, 0, x->rank - 1),
                                        .element_size = ol_dtype_size(x->dtype)};
  return NULL;
}

static void trilu_rows(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const trilu_args *a = r->args;
  int64_t diagonal = r->in[1] ? *(const int64_t *)r->in[1] : 0;
  diagonal = OL_MIN(OL_MAX(diagonal, -a->height), a->width);
  size_t row_size = (size_t)a->width * a->element_size;
  for (size_t row = begin; row < end; row++) {
    const char *from = (const char *)r->in[0] + row * row_size;
    char *to = (char *)r->out[0] + row * row_size;
    int64_t border = (int64_t)row % a->height + diagonal + (a->upper ? 0 : 1);
    size_t left = (size_t)OL_MIN(OL_MAX(border, 0), a->width) * a->element_size;
    if (a->upper) {
      memset(to, 0, left);
      memcpy(to + left, from + left, row_size - left);
    } else {
      memcpy(to, from, left);
      memset(to + left, 0, row_size - left);
    }
  }
}

static ol_status trilu_run(const ol_run *r) {
  const trilu_args *a = r->args;
  ol_parallel_ranges(r->pool, a->rows, ol_copy_grain((size_t)a->width * a->element_size),
                     trilu_rows, r);
  return NULL;
}

static void trilu_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_emit_copy(b, g->node, OL_IN(g->d_out[0], g->in[1]), OL_NO_ATTRS);
}

const ol_op ol_op_trilu = {
    .name = "Trilu",
    .since = 14,
    .inputs = OL_INPUTS({"input", OL_PLAIN_TYPES}, {"k", OL_BIT(ORLOP_INT64), OL_OPTIONAL}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(bool),
    .parse = trilu_parse,
    .infer = trilu_infer,
    .args_size = sizeof(trilu_args),
    .bind = trilu_bind,
    .run = trilu_run,
    .grad = trilu_grad,
};
