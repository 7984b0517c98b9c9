#include "ops/math/elementwise.h"

#include "kernels/convert.h"

ol_status ol_infer_broadcast(ol_infer *c) {
  OL_TRY(ol_infer_same_shape(c));
  for (size_t i = 1; i < c->input_count; i++) OL_TRY(ol_broadcast_shapes(c->out, c->in[i], c->out));
  return NULL;
}

ol_status ol_run_elementwise(const ol_run *r) {
  ol_broadcast_run(r->args, r);
  return NULL;
}

ol_status ol_types_bool(ol_infer *c) {
  c->out[0].dtype = ORLOP_BOOL;
  return NULL;
}

ol_status ol_bind_loop(ol_bind *c, const ol_loop *loop) {
  ol_broadcast_plan(c->args, c, loop);
  if (!c->node->op->params_size) ol_offer_function(c, c->node->op->name, NULL);
  return NULL;
}

static void call_unary(size_t n, const void *const *in, void *out, const void *params) {
  ol_unary_fn *const *kernel = params;
  (*kernel)(n, in[0], out);
}

ol_status ol_bind_loops(ol_bind *c, const ol_loops *loops) {
  orlop_dtype dtype = c->in[0]->dtype;
  ol_loop loop = {.params = c->params, .operands = dtype, .cost = loops->cost};
  if (dtype == ORLOP_FLOAT32 && loops->unary_f32) {
    loop.run = call_unary;
    loop.params = loops->unary_f32;
  } else if (dtype == ORLOP_FLOAT32 && loops->f32) {
    loop.run = loops->f32;
  } else if (dtype == ORLOP_UINT64 && loops->u64) {
    loop.run = loops->u64;
  } else {
    loop.operands = ol_wide_dtype(dtype);
    loop.run = loop.operands == ORLOP_FLOAT64 ? loops->f64 : loops->i64;
  }
  loop.result = c->out->dtype == ORLOP_BOOL ? ORLOP_BOOL : loop.operands;
  return ol_bind_loop(c, &loop);
}
