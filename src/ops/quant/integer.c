#include "ops/quant/integer.h"

#include "kernels/integer_gemm.h"
#include "ops/quant/straight_through.h"
#include "ops/shape/operands.h"

/* The weights get their gradient as they were before packing. */
#define INTEGER_INPUTS                                                                        \
  OL_INPUTS({"x", OL_BYTE_TYPES, OL_CODES}, {"w", OL_BYTE_TYPES},                             \
            {"unpacked", OL_BYTE_TYPES, OL_SHAPE_ONLY | OL_CODES},                            \
            {"x_zero_point", OL_LIKE(OL_DATA), OL_OPTIONAL},                                  \
            {"w_zero_point", OL_LIKE(OL_UNPACKED), OL_OPTIONAL},                              \
            {"offsets", OL_BIT(ORLOP_INT32), OL_OPTIONAL | OL_CODES},                         \
            {"scale", OL_F32_TYPE, OL_OPTIONAL}, {"y_scale", OL_F32_TYPE, OL_OPTIONAL},       \
            {"y_zero_point", OL_BYTE_TYPES, OL_OPTIONAL}, {"bias", OL_F32_TYPE, OL_OPTIONAL}, \
            {"addend", OL_F32_TYPE, OL_OPTIONAL}, {"gate", OL_F32_TYPE, OL_OPTIONAL})

static ol_status integer_types(ol_infer *c) {
  orlop_dtype unquantized = c->in[OL_SCALE] ? ORLOP_FLOAT32 : ORLOP_INT32;
  c->out[0].dtype = c->in[OL_Y_ZERO] ? c->in[OL_Y_ZERO]->dtype : unquantized;
  return NULL;
}

static ol_status check_broadcast(const char *name, const ol_type *type, const ol_type *full) {
  if (!type) return NULL;
  bool fits = type->rank <= full->rank;
  for (int back = 1; fits && back <= type->rank; back++) {
    int64_t dim = type->dims[type->rank - back];
    fits = dim == 1 || !ol_dims_differ(dim, full->dims[full->rank - back]);
  }
  if (fits) return NULL;
  ol_type expected = *full;
  expected.dtype = type->dtype;
  return OL_BAD_INPUT("%s is %s, but must broadcast to %s", name, ol_describe(type).text,
                      ol_describe(&expected).text);
}

static ol_status check_output_operands(const ol_infer *c) {
  OL_TRY(ol_check_vector("B", c->in[OL_OFFSETS], c->out[0].dims[c->out[0].rank - 1]));
  OL_TRY(ol_check_single("y_scale", c->in[OL_Y_SCALE]));
  return ol_check_single("y_zero_point", c->in[OL_Y_ZERO]);
}

typedef struct {
  ol_integer_gemm gemm;
  ol_bound_epilogue epilogue;
} integer_args;

static uint8_t flip_of(const ol_type *type) {
  return type->dtype == ORLOP_INT8 ? OL_SIGN_FLIP : 0;
}

static ol_status finish_binding(ol_bind *c) {
  integer_args *args = c->args;
  ol_integer_gemm *g = &args->gemm;
  c->multiplications = (double)ol_type_count(c->out) * (double)g->k;
  g->x_flip = flip_of(c->in[OL_DATA]);
  g->w_flip = flip_of(c->in[OL_UNPACKED]);
  g->y_flip = flip_of(&c->out[0]);
  if (!ol_integer_gemm_plan(g, c->kernels, c->threads)) return ol_out_of_memory();
  args->epilogue = ol_bind_epilogue(c);
  if (c->in[OL_Y_ZERO]) c->may_overwrite = 0;
  c->scratch_size = g->scratch_size;
  return NULL;
}

static ol_status integer_run(const ol_run *r) {
  const integer_args *args = r->args;
  ol_integer_arrays arrays = {.x = r->in[OL_DATA],
                              .w = r->in[OL_WEIGHTS],
                              .x_zeros = r->in[OL_X_ZERO],
                              .w_zeros = r->in[OL_W_ZERO],
                              .offsets = r->in[OL_OFFSETS],
                              .scales = r->in[OL_SCALE],
                              .y_scale = r->in[OL_Y_SCALE],
                              .y_zero = r->in[OL_Y_ZERO],
                              .epilogue = ol_run_epilogue(&args->epilogue, r),
                              .y = r->out[0]};
  ol_integer_gemm_run(&args->gemm, &arrays, r->scratch, r->pool);
  return NULL;
}

static void product_parse(ol_attr_reader *reader, void *params) {
  *(ol_epilogue_params *)params = ol_attr_epilogue(reader);
}

static ol_status product_infer(ol_infer *c) {
  ol_type x = *c->in[OL_DATA];
  ol_type w = *c->in[OL_UNPACKED];
  if (x.rank < 2 || w.rank < 2 || ol_dims_differ(x.dims[x.rank - 1], w.dims[w.rank - 2])) {
    return OL_BAD_INPUT("%s and %s cannot be multiplied as matrices", ol_describe(&x).text,
                        ol_describe(&w).text);
  }
  x.dims[x.rank - 1] = w.dims[w.rank - 2] = 1;
  OL_TRY(check_broadcast("the first zero point", c->in[OL_X_ZERO], &x));
  OL_TRY(check_broadcast("the second zero point", c->in[OL_W_ZERO], &w));
  ol_type y = c->out[0];
  ol_status status = ol_broadcast_shapes(&x, &w, &y);
  if (status) return ol_add_context(status, "in the axes before the matrices");
  y.dtype = c->out[0].dtype;
  c->out[0] = y;
  OL_TRY(check_broadcast("the scale", c->in[OL_SCALE], &y));
  return check_output_operands(c);
}

/* The strides of `type`, which may be NULL, once it is broadcast to `rank` axes. */
static ol_operand_strides broadcast_strides(const ol_type *type, int rank) {
  size_t strides[OL_MAX_RANK] = {0};
  if (type) ol_type_strides(type, strides + rank - type->rank);
  for (int i = 0; type && i < type->rank; i++) {
    if (type->dims[i] == 1) strides[rank - type->rank + i] = 0;
  }
  ol_operand_strides result = {.row = strides[rank - 2], .column = strides[rank - 1]};
  for (int i = 0; i < rank - 2; i++) result.batch[i] = strides[i];
  return result;
}

/* Batch axes that continue the rows of every operand become more rows. */
static void merge_rows(ol_integer_gemm *g) {
  for (; g->batch_rank > 0; g->batch_rank--) {
    int axis = g->batch_rank - 1;
    if (g->batch[axis] == 1) continue;
    if (g->strides[OL_AT_W].batch[axis] || g->strides[OL_AT_W_ZERO].batch[axis]) return;
    for (int i = 0; i < OL_INTEGER_OPERANDS; i++) {
      ol_operand_strides *strides = &g->strides[i];
      if (g->m == 1) strides->row = strides->batch[axis];
      if (strides->batch[axis] != g->m * strides->row) return;
    }
    g->m *= g->batch[axis];
  }
}

static size_t packed_size(const ol_bind *c, size_t k, size_t n) {
  const ol_integer_kernels *kernels = c->kernels->integer;
  return ol_round_up(k, kernels->depth_step) * ol_round_up(n, kernels->panel_width);
}

static ol_status product_bind(ol_bind *c) {
  ol_integer_gemm *g = &((integer_args *)c->args)->gemm;
  const ol_type *y = &c->out[0];
  ol_type packed = *c->in[OL_UNPACKED];
  g->m = (size_t)y->dims[y->rank - 2];
  g->n = (size_t)y->dims[y->rank - 1];
  g->k = (size_t)packed.dims[packed.rank - 2];
  g->batch_rank = y->rank - 2;
  for (int i = 0; i < g->batch_rank; i++) g->batch[i] = (size_t)y->dims[i];

  packed.dims[packed.rank - 2] = 1;
  packed.dims[packed.rank - 1] = (int64_t)packed_size(c, g->k, g->n);
  const ol_type *types[] = {[OL_AT_X] = c->in[OL_DATA],        [OL_AT_W] = &packed,
                            [OL_AT_X_ZERO] = c->in[OL_X_ZERO], [OL_AT_W_ZERO] = c->in[OL_W_ZERO],
                            [OL_AT_SCALE] = c->in[OL_SCALE],   [OL_AT_Y] = y};
  for (int i = 0; i < OL_INTEGER_OPERANDS; i++)
    g->strides[i] = broadcast_strides(types[i], y->rank);
  g->strides[OL_AT_BIAS].column = 1;
  merge_rows(g);
  return finish_binding(c);
}

const ol_op ol_op_integer_product = {
    .name = "IntegerProduct",
    .domain = OL_INTERNAL,
    .inputs = INTEGER_INPUTS,
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE | OL_QUANTIZES,
    .params_size = sizeof(ol_epilogue_params),
    .parse = product_parse,
    .types = integer_types,
    .infer = product_infer,
    .args_size = sizeof(integer_args),
    .bind = product_bind,
    .run = integer_run,
    .grad = ol_integer_product_grad,
};

static void convolve_parse(ol_attr_reader *reader, void *params) {
  ol_op_convolve.parse(reader, params);
}

static ol_status convolve_infer(ol_infer *c) {
  OL_TRY(ol_op_convolve.infer(c));
  OL_TRY(integer_types(c));
  ol_type filters = {.rank = 1, .dims = {c->out[0].dims[c->out[0].rank - 1]}};
  OL_TRY(ol_check_single("x_zero_point", c->in[OL_X_ZERO]));
  OL_TRY(check_broadcast("the weights' zero point", c->in[OL_W_ZERO], &filters));
  OL_TRY(check_broadcast("the scale", c->in[OL_SCALE], &filters));
  return check_output_operands(c);
}

/* The groups are a batch. */
static ol_status convolve_bind(ol_bind *c) {
  const ol_conv_params *p = c->params;
  const ol_type *w = c->in[OL_UNPACKED];
  ol_window window;
  ol_type y;
  OL_TRY(ol_resolve_window(&p->window, c->in[OL_DATA], w->dims + !p->depthwise, &window, &y));
  size_t filters = (size_t)c->out[0].dims[y.rank - 1];
  size_t groups = p->depthwise ? 1 : (size_t)p->groups;
  ol_integer_gemm *g = &((integer_args *)c->args)->gemm;
  *g = (ol_integer_gemm){.m = ol_window_pixels(&window),
                         .n = filters / groups,
                         .k = ol_type_span(w, 1, w->rank),
                         .batch_rank = 1,
                         .batch = {groups},
                         .has_window = !ol_window_is_pointwise(&window),
                         .depthwise = p->depthwise,
                         .window = window};
  const ol_operand_strides by_filter = {.batch = {g->n}, .column = 1};
  g->strides[OL_AT_X] = (ol_operand_strides){{window.channels / groups}, window.channels};
  g->strides[OL_AT_W].batch[0] = packed_size(c, g->k, g->n);
  if (c->in[OL_W_ZERO] && ol_type_count(c->in[OL_W_ZERO]) > 1) g->strides[OL_AT_W_ZERO] = by_filter;
  if (c->in[OL_SCALE] && ol_type_count(c->in[OL_SCALE]) > 1) g->strides[OL_AT_SCALE] = by_filter;
  g->strides[OL_AT_BIAS] = by_filter;
  g->strides[OL_AT_Y] = (ol_operand_strides){{g->n}, filters, 1};
  return finish_binding(c);
}

const ol_op ol_op_integer_convolve = {
    .name = "IntegerConvolve",
    .domain = OL_INTERNAL,
    .inputs = INTEGER_INPUTS,
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE | OL_QUANTIZES,
    .params_size = sizeof(ol_conv_params),
    .parse = convolve_parse,
    .types = integer_types,
    .infer = convolve_infer,
    .args_size = sizeof(integer_args),
    .bind = convolve_bind,
    .run = integer_run,
    .grad = ol_integer_convolve_grad,
};

static ol_value *emit(ol_builder *b, const ol_op *op, ol_integer_operands o, ol_value *packed,
                      ol_attrs attrs) {
  return ol_emit(b, op,
                 OL_IN(o.x, packed, o.w, o.x_zero, o.w_zero, o.offsets, o.scale, NULL, o.y_zero),
                 attrs);
}

/* `groups` is 0 for the matrices of a product. */
static ol_value *pack(ol_builder *b, ol_value *w, int64_t groups) {
  int64_t width = (int64_t)b->kernels->integer->panel_width;
  int64_t step = (int64_t)b->kernels->integer->depth_step;
  return ol_emit(
      b, &ol_op_pack_integers, OL_IN(w),
      OL_ATTRS(OL_INT("groups", groups), OL_INT("panel_width", width), OL_INT("depth_step", step)));
}

ol_value *ol_integer_product(ol_builder *b, ol_integer_operands operands) {
  bool x_is_vector = operands.x->type.rank == 1;
  bool w_is_vector = operands.w->type.rank == 1;
  if (x_is_vector) operands.x = ol_unsqueeze(b, operands.x, 0);
  if (w_is_vector) operands.w = ol_unsqueeze(b, operands.w, 1);
  ol_value *y = emit(b, &ol_op_integer_product, operands, pack(b, operands.w, 0), OL_NO_ATTRS);
  if (x_is_vector) y = ol_squeeze(b, y, -2);
  return w_is_vector ? ol_squeeze(b, y, -1) : y;
}

ol_value *ol_integer_convolve(ol_builder *b, ol_integer_operands operands, ol_attrs attrs) {
  if (b->status) return &b->placeholder;
  bool depthwise = ol_attr_find(attrs, "depthwise")->i;
  ol_value *w = depthwise ? operands.w : pack(b, operands.w, ol_attr_find(attrs, "group")->i);
  return emit(b, &ol_op_integer_convolve, operands, w, attrs);
}
