#include "ops/linear/product.h"

#include "kernels/gemm.h"
#include "kernels/stored_matrix.h"
#include "ops/common.h"
#include "ops/linear/matrices.h"
#include "ops/offer.h"

static void product_parse(ol_attr_reader *reader, void *params) {
  ol_product_params *p = params;
  p->epilogue = ol_attr_epilogue(reader);
  p->scale = ol_attr_float(reader, "scale", 1);
  p->perm_a = ol_attr_perm(reader, "perm_a");
  p->perm_b = ol_attr_perm(reader, "perm_b");
  p->perm_out = ol_attr_perm(reader, "perm_out");
}

ol_status ol_product_shape(ol_type a, ol_type b, ol_type *result) {
  if (a.rank < 2 || b.rank < 2 || ol_dims_differ(a.dims[a.rank - 1], b.dims[b.rank - 2])) {
    return OL_BAD_INPUT("%s and %s cannot be multiplied as matrices", ol_describe(&a).text,
                        ol_describe(&b).text);
  }
  int64_t rows = a.dims[a.rank - 2];
  int64_t columns = b.dims[b.rank - 1];
  a.rank -= 2;
  b.rank -= 2;
  ol_status status = ol_broadcast_shapes(&a, &b, result);
  if (status) return ol_add_context(status, "in the axes before the matrices");
  result->dims[result->rank++] = rows;
  result->dims[result->rank++] = columns;
  return NULL;
}

static ol_status product_infer(ol_infer *c) {
  const ol_product_params *p = c->params;
  ol_type result = *c->in[OL_DATA];
  OL_TRY(ol_product_shape(ol_permute_type(c->in[OL_DATA], &p->perm_a),
                          ol_permute_type(ol_weights_type(c->in), &p->perm_b), &result));
  c->out[0] = ol_permute_type(&result, &p->perm_out);
  return NULL;
}

typedef struct {
  ol_gemm gemm;
  ol_bound_epilogue epilogue;
  bool swapped;            /* it computes the transpose, as b' * a' */
  ol_stored_matrix stored; /* of StreamedProduct, without its data */
} product_args;

static ol_matrices transposed(ol_matrices v) {
  ol_matrices result = v;
  for (int i = 0; i < 2; i++) {
    result.sizes[i] = v.sizes[1 - i];
    result.strides[i] = v.strides[1 - i];
  }
  return result;
}

/* Batch axes that share one b and continue the rows of a and c become more rows. */
static void describe_gemm(const ol_matrices *a, const ol_matrices *b, const ol_matrices *c,
                          ol_gemm *gemm) {
  *gemm = (ol_gemm){.m = c->sizes[1],
                    .n = c->sizes[0],
                    .k = a->sizes[0],
                    .a = {a->strides[1], a->strides[0]},
                    .b = {b->strides[1], b->strides[0]},
                    .c_stride = c->strides[1]};
  int back = 2;
  for (; back < OL_MAX_RANK && b->strides[back] == 0; back++) {
    if (c->sizes[back] == 1) continue;
    if (a->strides[back] != gemm->m * a->strides[1] || c->strides[back] != gemm->m * c->strides[1])
      break;
    gemm->m *= c->sizes[back];
  }
  for (int axis = OL_MAX_RANK - 1; axis >= back; axis--) {
    if (c->sizes[axis] == 1) continue;
    gemm->batch[gemm->batch_rank++] =
        (ol_gemm_axis){c->sizes[axis], a->strides[axis], b->strides[axis], c->strides[axis]};
  }
}

static void offer_product(ol_bind *c, const product_args *args) {
  const ol_gemm *g = &args->gemm;
  ol_command command = {
      OL_DO_PRODUCT,
      {OL_WRITES(0), OL_READS(args->swapped ? OL_WEIGHTS : OL_DATA),
       OL_READS(args->swapped ? OL_DATA : OL_WEIGHTS)},
      .product = {g->m, g->n, g->k, g->a.row_stride, g->a.column_stride, g->b.row_stride,
                  g->b.column_stride, g->c_stride, .scale = g->scale}};
  for (int i = 0; i < g->batch_rank; i++) {
    const ol_gemm_axis *axis = &g->batch[i];
    ptrdiff_t strides[1 + OL_MAP_INPUTS] = {(ptrdiff_t)axis->c_stride, (ptrdiff_t)axis->a_stride,
                                            (ptrdiff_t)axis->b_stride};
    if (!ol_walk_add_axis(&command.product.batch, axis->size, strides)) return;
  }
  ol_offer_with_epilogue(c, &command);
}

static ol_status product_bind(ol_bind *c) {
  const ol_product_params *p = c->params;
  product_args *args = c->args;
  ol_perm undo_out = ol_perm_inverse(&p->perm_out);
  ol_matrices a = ol_view_matrices(c->in[OL_DATA], &p->perm_a);
  ol_matrices b = ol_view_matrices(ol_weights_type(c->in), &p->perm_b);
  ol_matrices out = ol_view_matrices(&c->out[0], &undo_out);

  args->swapped = out.strides[0] != 1 && out.sizes[0] > 1;
  if (args->swapped) {
    ol_matrices a_transposed = transposed(a);
    a = transposed(b);
    b = a_transposed;
    out = transposed(out);
  }
  describe_gemm(&a, &b, &out, &args->gemm);
  args->gemm.scale = p->scale;
  args->gemm.b.packed = c->in[OL_UNPACKED] != NULL;
  if (args->stored.dtype) {
    args->stored.row_stride = args->gemm.b.row_stride;
    args->stored.column_stride = args->gemm.b.column_stride;
    args->gemm.b.gather = ol_gather_stored;
  }
  if (c->offer && !args->gemm.b.packed) offer_product(c, args);
  ol_gemm_plan(&args->gemm, c->kernels, c->threads);
  c->multiplications = (double)ol_type_count(c->out) * (double)args->gemm.k;
  args->epilogue = ol_bind_epilogue(c);
  c->scratch_size = args->gemm.scratch_size;
  return NULL;
}

static ol_status product_run(const ol_run *r) {
  const product_args *args = r->args;
  ol_epilogue epilogue = ol_run_epilogue(&args->epilogue, r);
  ol_gemm_run(&args->gemm, r->in[args->swapped ? OL_WEIGHTS : OL_DATA],
              r->in[args->swapped ? OL_DATA : OL_WEIGHTS], r->out[0], &epilogue, r->scratch,
              r->pool);
  return NULL;
}

static ol_status streamed_bind(ol_bind *c) {
  product_args *args = c->args;
  args->stored = (ol_stored_matrix){c->in[OL_WEIGHTS]->dtype, c->kernels};
  return product_bind(c);
}

static ol_status streamed_run(const ol_run *r) {
  const product_args *args = r->args;
  ol_epilogue epilogue = ol_run_epilogue(&args->epilogue, r);
  ol_stored_matrix stored = args->stored;
  stored.data = r->in[OL_WEIGHTS];
  ol_gemm gemm = args->gemm;
  gemm.b.view = &stored;
  const float *unread = r->in[OL_DATA]; /* the view has the weights, which may be unaligned */
  ol_gemm_run(&gemm, r->in[OL_DATA], unread, r->out[0], &epilogue, r->scratch, r->pool);
  return NULL;
}

ol_value *ol_product(ol_builder *b, ol_value *left, ol_value *right) {
  orlop_dtype dtype = left->type.dtype;
  if (dtype == ORLOP_FLOAT32) return ol_binary(b, &ol_op_product, left, right);
  orlop_dtype wide =
      dtype == ORLOP_FLOAT64 ? dtype : ORLOP_INT64; /* its low bits suit any integer */
  return ol_cast(
      b, ol_binary(b, &ol_op_plain_product, ol_cast(b, left, wide), ol_cast(b, right, wide)),
      dtype);
}

static ol_value *transpose_matrices(ol_builder *b, ol_value *x) {
  return ol_move_axis(b, x, -2, -1);
}

void ol_product_grad(ol_builder *b, ol_grad *g) {
  ol_value *left = g->in[OL_DATA];
  ol_value *right = g->in[OL_WEIGHTS];
  ol_value *dy = g->d_out[0];
  ol_value *d_left = ol_product(b, dy, transpose_matrices(b, right));
  if (right->type.rank == 2) { /* the sum over the batch becomes part of one product */
    g->d_in[OL_DATA] = d_left;
    g->d_in[OL_WEIGHTS] =
        ol_product(b, transpose_matrices(b, ol_flatten(b, left, -1)), ol_flatten(b, dy, -1));
  } else {
    g->d_in[OL_DATA] = ol_sum_like(b, d_left, left);
    g->d_in[OL_WEIGHTS] = ol_sum_like(b, ol_product(b, transpose_matrices(b, left), dy), right);
  }
}

const ol_op ol_op_product = {
    .name = "Product",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE}, {"B", OL_LIKE(0)},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_product_params),
    .parse = product_parse,
    .infer = product_infer,
    .args_size = sizeof(product_args),
    .bind = product_bind,
    .run = product_run,
    .grad = ol_product_grad,
};

/* A Product that could have had its weights packed, but reads them as the file has them. */
const ol_op ol_op_streamed_product = {
    .name = "StreamedProduct",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE}, {"B", OL_F32_TYPE | OL_HALF_TYPES, OL_UNALIGNED_OK},
                        {"unpacked", OL_LIKE(0), OL_OPTIONAL | OL_SHAPE_ONLY}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(ol_product_params),
    .parse = product_parse,
    .infer = product_infer,
    .args_size = sizeof(product_args),
    .bind = streamed_bind,
    .run = streamed_run,
};
