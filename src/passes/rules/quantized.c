/* Rules that find the products in a quantized graph, and keep their operands quantized. They come
 * before the other rules for products, which would fold things into the float forms, and
 * before differentiation, so that the backward pass reads quantized weights too. */
#include "ops/common.h"
#include "ops/quant/coded.h"
#include "ops/quant/integer.h"
#include "ops/quant/linear.h"
#include "passes/rules/match.h"
#include "passes/rules/rules.h"

/* No sum of this many products of two 8-bit differences overflows an int32. */
#define LONGEST_SUM (INT32_MAX / (UINT8_MAX * UINT8_MAX))

/* A float32 value that is the result of DequantizeLinear, perhaps transposed. */
typedef struct {
  ol_value *codes, *scale, *zero;
  const ol_perm *perm; /* NULL if it is not transposed */
  int axis;            /* of the value, along which the scales vary; -1 if there is only one */
  int64_t block_size;
} dequantized;

static bool is_single(const ol_value *value) {
  return value->type.rank >= 0 && ol_dims_product(&value->type, 0, value->type.rank) == 1;
}

static bool has_one_scale(const ol_node *node) {
  return is_single(node->in[1]) && (!node->in[2] || is_single(node->in[2]));
}

static bool match_dequantized(const ol_value *value, ol_dtypes dtypes, dequantized *d) {
  const ol_node *transpose = ol_producer_if(value, &ol_op_transpose);
  const ol_node *node =
      ol_producer_if(transpose ? transpose->in[0] : value, &ol_op_dequantize_linear);
  if (!node || value->type.dtype != ORLOP_FLOAT32 || value->type.rank < 0) return false;
  const ol_quantization *p = node->params;
  *d = (dequantized){node->in[0], node->in[1], node->in[2], transpose ? transpose->params : NULL,
                     -1};
  int rank = d->codes->type.rank;
  if (!ol_dtype_in(d->codes->type.dtype, dtypes) || d->scale->type.dtype != ORLOP_FLOAT32)
    return false;
  if (has_one_scale(node)) return true;

  /* With these shapes known, the node has checked them and its axis. */
  if (!ol_type_concrete(&d->codes->type) || !ol_type_concrete(&d->scale->type)) return false;
  if (d->zero && !ol_shapes_equal(&d->zero->type, &d->scale->type)) return false;
  d->axis = (int)(p->axis < 0 ? p->axis + rank : p->axis);
  if (d->perm) d->axis = (int)ol_perm_inverse(d->perm).axes[d->axis];
  d->block_size = p->block_size;
  return true;
}

static ol_value *transposed_like(ol_builder *b, const dequantized *d, ol_value *x) {
  return d->perm ? ol_transpose(b, x, d->perm->axes, d->perm->rank) : x;
}

static ol_value *as_vector(ol_builder *b, ol_value *x) {
  return !x || x->type.rank <= 1 ? x : ol_reshape(b, x, (int64_t[]){-1}, 1);
}

/* Whether nothing has been folded into the Product or Convolve, and its weights are constant. */
static bool is_plain(const ol_node *node) {
  for (size_t i = OL_UNPACKED; i < node->input_count; i++) {
    if (node->in[i]) return false;
  }
  const ol_value *w = node->in[OL_WEIGHTS];
  if (ol_epilogue_is_closed(node) || !w->is_constant || !ol_type_concrete(&w->type)) return false;
  if (ol_type_count(&w->type) == 0 || node->in[OL_DATA]->type.rank < 0) return false;
  if (node->op != &ol_op_product) return true;
  const ol_product_params *p = node->params;
  return p->scale == 1 && p->perm_a.rank < 0 && p->perm_b.rank < 0 && p->perm_out.rank < 0;
}

/* The scales must be the same along the sum, so that they can be applied after it. */
static ol_value *use_integers(ol_builder *b, const ol_node *node) {
  dequantized x, w;
  if (!match_dequantized(node->in[OL_DATA], OL_BYTE_TYPES, &x) || x.axis >= 0) return NULL;
  if (!match_dequantized(node->in[OL_WEIGHTS], OL_BYTE_TYPES, &w) || !is_plain(node)) return NULL;
  const ol_type *weights = &node->in[OL_WEIGHTS]->type;
  bool is_product = node->op == &ol_op_product;
  bool filters_first = !is_product && !((const ol_conv_params *)node->params)->depthwise;
  int columns = filters_first ? 0 : weights->rank - 1;
  if (w.block_size || (w.axis >= 0 && w.axis != columns)) return NULL;
  int64_t terms = is_product ? weights->dims[columns - 1]
                             : (int64_t)ol_type_count(weights) / weights->dims[columns];
  if (terms > LONGEST_SUM) return NULL;

  ol_integer_operands operands = {transposed_like(b, &x, x.codes)};
  operands.w = transposed_like(b, &w, w.codes);
  operands.x_zero = as_vector(b, x.zero);
  operands.w_zero = as_vector(b, w.zero);
  operands.scale = as_vector(b, ol_mul(b, x.scale, w.scale));
  return is_product ? ol_integer_product(b, operands)
                    : ol_integer_convolve(b, operands, node->attrs);
}

/* The integer product or convolution that computes `value`, if nothing else reads that. */
static const ol_node *sole_integer_producer(const ol_value *value) {
  const ol_node *product = ol_sole_producer_if(value, &ol_op_integer_product);
  return product ? product : ol_sole_producer_if(value, &ol_op_integer_convolve);
}

static ol_value *fuse_scale(ol_builder *b, const ol_node *mul) {
  for (size_t side = 0; side < 2 && mul->out[0]->type.dtype == ORLOP_FLOAT32; side++) {
    const ol_node *cast = ol_sole_producer_if(mul->in[side], &ol_op_cast);
    const ol_node *node = cast ? sole_integer_producer(cast->in[0]) : NULL;
    if (!node || node->in[OL_SCALE]) continue;
    ol_value *scale = mul->in[1 - side];
    bool is_number = is_single(scale) && scale->type.rank <= node->out[0]->type.rank;
    if (!is_number && !ol_is_row_for(scale, node->out[0])) continue;
    ol_value **inputs = ol_copy_inputs(b, node);
    if (!inputs) return NULL;
    inputs[OL_SCALE] = as_vector(b, scale);
    return ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, OL_NO_ATTRS);
  }
  return NULL;
}

static ol_value *fuse_quantization(ol_builder *b, const ol_node *quantize) {
  const ol_node *node = sole_integer_producer(quantize->in[0]);
  const ol_quantization *p = quantize->params;
  orlop_dtype dtype = quantize->out[0]->type.dtype;
  if (!node || !node->in[OL_SCALE] || !ol_dtype_in(dtype, OL_BYTE_TYPES)) return NULL;
  if (((const ol_epilogue_params *)node->params)->activation != OL_NO_ACTIVATION) return NULL;
  if (!has_one_scale(quantize) || quantize->in[1]->type.dtype != ORLOP_FLOAT32) return NULL;
  if (p->precision && p->precision != ORLOP_FLOAT32) return NULL;
  ol_value **inputs = ol_copy_inputs(b, node);
  if (!inputs) return NULL;
  inputs[OL_Y_SCALE] = quantize->in[1];
  inputs[OL_Y_ZERO] = quantize->in[2] ? quantize->in[2] : ol_scalar(b, dtype, 0);
  return ol_emit_copy(b, node, (ol_values){inputs, node->input_count}, OL_NO_ATTRS);
}

/* Scales or zero points as float32[n, blocks]. */
static ol_value *by_column(ol_builder *b, const dequantized *w, ol_value *x, int64_t n) {
  x = ol_cast(b, x, ORLOP_FLOAT32);
  if (w->block_size) return ol_move_axis(b, transposed_like(b, w, x), 0, 1);
  ol_value *column = ol_reshape(b, x, (int64_t[]){-1, 1}, 2);
  return ol_binary(b, &ol_op_expand, column, ol_int_vector(b, (int64_t[]){n, 1}, 2));
}

static ol_value *use_codes(ol_builder *b, const ol_node *product) {
  dequantized w;
  const ol_type *matrix = &product->in[OL_WEIGHTS]->type;
  if (!match_dequantized(product->in[OL_WEIGHTS], OL_CODE_TYPES, &w)) return NULL;
  if (matrix->rank != 2 || !is_plain(product)) return NULL;
  if (w.axis >= 0 && w.axis != (w.block_size ? 0 : 1)) return NULL;

  orlop_dtype dtype = w.codes->type.dtype;
  int64_t k = matrix->dims[0], n = matrix->dims[1];
  bool transposed = w.perm && w.perm->axes[0] == 1;
  ol_coded_weights weights = {.k = k,
                              .n = n,
                              .bits = (int64_t)ol_dtype_bits(dtype),
                              .block_size = w.block_size ? OL_MIN(w.block_size, k) : k,
                              .codes = w.codes,
                              .row_stride = transposed ? 1 : n,
                              .column_stride = transposed ? k : 1,
                              .scales = by_column(b, &w, w.scale, n),
                              .zero = (float)ol_code_flip(dtype)};
  if (w.zero) weights.zeros = ol_plus(b, by_column(b, &w, w.zero, n), weights.zero);
  return ol_coded_product(b, product->in[OL_DATA], &weights);
}

/* A table of embeddings. */
static ol_value *gather_codes(ol_builder *b, const ol_node *gather) {
  const ol_node *table = ol_producer_if(gather->in[0], &ol_op_dequantize_linear);
  if (!table || !table->out[0]->is_constant || !has_one_scale(table)) return NULL;
  if (!ol_dtype_in(table->in[0]->type.dtype, OL_PLAIN_TYPES)) return NULL;
  ol_value *rows = ol_emit_copy(b, gather, OL_IN(table->in[0], gather->in[1]), OL_NO_ATTRS);
  return ol_emit_copy(b, table, OL_IN(rows, table->in[1], table->in[2]), OL_NO_ATTRS);
}

/* Likewise for a table that is stored in a narrower type than it is used in. */
static ol_value *gather_narrow(ol_builder *b, const ol_node *gather) {
  const ol_value *table = gather->in[0];
  const ol_node *cast = ol_producer_if(table, &ol_op_cast);
  if (!cast || !table->is_constant || table->constant) return NULL;
  orlop_dtype stored = cast->in[0]->type.dtype;
  if (!ol_dtype_in(stored, OL_PLAIN_TYPES) || !ol_dtype_in(table->type.dtype, OL_FLOAT_TYPES))
    return NULL;
  if (stored == ORLOP_STRING || ol_dtype_size(stored) >= ol_dtype_size(table->type.dtype))
    return NULL;
  ol_value *rows = ol_emit_copy(b, gather, OL_IN(cast->in[0], gather->in[1]), OL_NO_ATTRS);
  return ol_emit_copy(b, cast, OL_IN(rows), OL_NO_ATTRS);
}

const ol_rule ol_quantized_rules[] = {
    {"integer-products", OL_STAGE_SIMPLIFY, &ol_op_product, use_integers},
    {"integer-products", OL_STAGE_SIMPLIFY, &ol_op_convolve, use_integers},
    {"integer-products", OL_STAGE_FUSE, &ol_op_mul, fuse_scale},
    {"integer-products", OL_STAGE_FUSE, &ol_op_quantize_linear, fuse_quantization},
    {"quantized-weights", OL_STAGE_SIMPLIFY, &ol_op_product, use_codes},
    {"quantized-weights", OL_STAGE_FUSE, &ol_op_gather, gather_codes},
    {"quantized-weights", OL_STAGE_FUSE, &ol_op_gather, gather_narrow},
    {0},
};
