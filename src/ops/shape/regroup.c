#include "ops/shape/regroup.h"

#include <inttypes.h>

#include "ops/shape/operands.h"

typedef struct {
  int begin, end;
  ol_int_list sizes;
} regroup_params;

ol_value *ol_regroup(ol_builder *b, ol_value *x, int begin, int end, ol_int_list sizes) {
  return ol_emit(b, &ol_op_regroup, OL_IN(x),
                 OL_ATTRS(OL_INT("begin", begin), OL_INT("end", end),
                          OL_INTS("sizes", sizes.items, sizes.count)));
}

static void regroup_parse(ol_attr_reader *reader, void *params) {
  regroup_params *p = params;
  p->begin = (int)ol_attr_int(reader, "begin", 0);
  p->end = (int)ol_attr_int(reader, "end", 0);
  p->sizes = ol_attr_ints(reader, "sizes");
}

static ol_status regroup_infer(ol_infer *c) {
  const regroup_params *p = c->params;
  const ol_type *x = c->in[0];
  ol_type *y = &c->out[0];
  if (p->end > x->rank) return OL_BAD_INPUT("%s has too few axes", ol_describe(x).text);
  OL_TRY(ol_check_rank(x->rank - (p->end - p->begin) + (int)p->sizes.count));
  int64_t rest = ol_dims_product(x, p->begin, p->end);
  for (size_t i = 0; i < p->sizes.count; i++) {
    int64_t size = p->sizes.items[i];
    if (size <= 1) continue;
    if (ol_known(rest) && rest % size) {
      return OL_BAD_INPUT("a size of %" PRId64 " does not divide by %" PRId64, rest, size);
    }
    rest = ol_known(rest) ? rest / size : OL_UNKNOWN;
  }
  *y = *x;
  y->rank = p->begin;
  for (size_t i = 0; i < p->sizes.count; i++) {
    y->dims[y->rank++] = p->sizes.items[i] < 0 ? rest : p->sizes.items[i];
  }
  for (int i = p->end; i < x->rank; i++) y->dims[y->rank++] = x->dims[i];
  return NULL;
}

static void regroup_grad(ol_builder *b, ol_grad *g) {
  g->d_in[0] = ol_reshape_like(b, g->d_out[0], g->in[0]);
}

const ol_op ol_op_regroup = {
    .name = "Regroup",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"x", OL_PLAIN_TYPES}),
    .flags = OL_PARTIAL_SHAPES,
    .params_size = sizeof(regroup_params),
    .parse = regroup_parse,
    .infer = regroup_infer,
    .bind = ol_bind_alias,
    .grad = regroup_grad,
};
