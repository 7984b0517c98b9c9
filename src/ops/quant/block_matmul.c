/* The products with weights that are quantized in blocks, as compositions of CodedProduct. */
#include <inttypes.h>

#include "ops/contrib/contrib.h"
#include "ops/quant/coded.h"

/* With this, no product of two sizes overflows. */
#define LARGEST_SIZE (INT64_C(1) << 29)

#define FROZEN (OL_NOT_WEIGHT | OL_NO_GRADIENT)

static int64_t size_attr(ol_attr_reader *reader, const char *name) {
  ol_attr_require(reader, name);
  int64_t size = ol_attr_int(reader, name, 1);
  if (size < 1 || size > LARGEST_SIZE) {
    ol_attr_reject(reader, "attribute '%s' is %" PRId64 ", but must lie from 1 to %" PRId64, name,
                   size, LARGEST_SIZE);
  }
  return size;
}

static void parse_sizes(ol_attr_reader *reader, ol_coded_weights *weights) {
  weights->k = size_attr(reader, "K");
  weights->n = size_attr(reader, "N");
  weights->block_size = size_attr(reader, "block_size");
}

static int64_t ceil_div(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}

/* Exporters differ in the shapes that they give these inputs, so only their sizes count. */
static ol_value *input_matrix(ol_builder *b, const ol_node *node, size_t index, int64_t rows,
                              int64_t columns) {
  const ol_type *type = &node->in[index]->type;
  if (ol_type_concrete(type) && (int64_t)ol_type_count(type) != rows * columns) {
    return ol_builder_fail(
        b,
        OL_BAD_INPUT("'%s' is %s, but the attributes call for %" PRId64 " elements",
                     ol_op_input(node->op, index)->name, ol_describe(type).text, rows * columns));
  }
  return ol_reshape(b, node->in[index], (int64_t[]){rows, columns}, 2);
}

static ol_value *first_columns(ol_builder *b, ol_value *matrix, int64_t count) {
  return ol_slice_axis(b, matrix, 1, 0, count);
}

/* The codes in each row of bytes, as floats. */
static ol_value *unpack_rows(ol_builder *b, ol_value *bytes, int64_t bits) {
  int32_t places[4];
  ol_type type = {ORLOP_INT32, 1, {8 / bits}};
  for (int64_t i = 0; i < type.dims[0]; i++) places[i] = 1 << (i * bits);
  ol_value *numbers = ol_cast(b, ol_reshape(b, bytes, (int64_t[]){0, 0, 1}, 3), ORLOP_INT32);
  ol_value *shifted = ol_div(b, numbers, ol_emit_data(b, &type, places));
  ol_value *codes = ol_binary(b, &ol_op_mod, shifted, ol_scalar(b, ORLOP_INT32, 1 << bits));
  return ol_cast(b, ol_flatten(b, codes, 1), ORLOP_FLOAT32);
}

static void nbits_parse(ol_attr_reader *reader, void *params) {
  ol_coded_weights *w = params;
  parse_sizes(reader, w);
  w->bits = ol_attr_code_bits(reader);
  if (w->block_size % 8) ol_attr_reject(reader, "attribute 'block_size' must be a multiple of 8");
  if (ol_attr_int(reader, "weight_prepacked", 0)) {
    ol_attr_reject(reader, "its weights were packed for a GPU");
  }
}

static void nbits_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  enum { A, B, SCALES, ZEROS, BLOCK_OF, BIAS };
  ol_value *const *in = node->in;
  ol_coded_weights w = *(const ol_coded_weights *)node->params;
  int64_t blocks = ceil_div(w.k, w.block_size);
  w.row_stride = 1;
  w.column_stride = blocks * w.block_size;
  w.codes = input_matrix(b, node, B, w.n, w.column_stride * w.bits / 8);
  w.scales = input_matrix(b, node, SCALES, w.n, blocks);
  w.zero = (float)(1 << (w.bits - 1));
  w.block_of = in[BLOCK_OF];
  if (in[ZEROS] && in[ZEROS]->type.dtype == ORLOP_UINT8) {
    ol_value *bytes = input_matrix(b, node, ZEROS, w.n, ceil_div(blocks * w.bits, 8));
    w.zeros = first_columns(b, unpack_rows(b, bytes, w.bits), blocks);
  } else if (in[ZEROS]) {
    w.zeros = input_matrix(b, node, ZEROS, w.n, blocks);
  }
  out[0] = ol_coded_product(b, in[A], &w);
  if (!in[BIAS]) return;
  ol_builder_fail(b, ol_check_vector("bias", &in[BIAS]->type, w.n));
  out[0] = ol_add(b, out[0], in[BIAS]);
}

const ol_op ol_op_matmul_nbits = {
    .name = "MatMulNBits",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"A", OL_F32_TYPE}, {"B", OL_BIT(ORLOP_UINT8)}, {"scales", OL_F32_TYPE, FROZEN},
                  {"zero_points", OL_BIT(ORLOP_UINT8) | OL_F32_TYPE, OL_OPTIONAL | FROZEN},
                  {"g_idx", OL_BIT(ORLOP_INT32), OL_OPTIONAL},
                  {"bias", OL_F32_TYPE, OL_OPTIONAL | OL_WEIGHT}),
    .params_size = sizeof(ol_coded_weights),
    .parse = nbits_parse,
    .expand = nbits_expand,
};

typedef struct {
  ol_coded_weights weights;
  bool transposes;
} bnb4_params;

static void bnb4_parse(ol_attr_reader *reader, void *params) {
  bnb4_params *p = params;
  parse_sizes(reader, &p->weights);
  ol_attr_require(reader, "quant_type");
  int64_t kind = ol_attr_int(reader, "quant_type", 0);
  if (kind != 0 && kind != 1) ol_attr_reject(reader, "attribute 'quant_type' must be 0 or 1");
  p->weights.codebook = kind ? OL_NF4_CODES : OL_FP4_CODES;
  p->weights.bits = 4;
  p->transposes = ol_attr_bool(reader, "transB", true);
}

static int64_t greatest_common_divisor(int64_t a, int64_t b) {
  return b ? greatest_common_divisor(b, a % b) : a;
}

/* The blocks run on through the whole N x K matrix, so they are cut into pieces that each lie
 * within one column of the product's operand. */
static void bnb4_expand(ol_builder *b, const ol_node *node, ol_value **out) {
  const bnb4_params *p = node->params;
  const ol_coded_weights *stored = &p->weights;
  ol_coded_weights w = *stored;
  int64_t count = w.n * w.k;
  w.block_size = p->transposes ? greatest_common_divisor(w.k, w.block_size) : 1;
  w.codes = input_matrix(b, node, 1, 1, ceil_div(count, 2));
  ol_value *scales = input_matrix(b, node, 2, ceil_div(count, stored->block_size), 1);
  ol_value *pieces = ol_int_vector(b, (int64_t[]){1, stored->block_size / w.block_size}, 2);
  scales = ol_flatten(b, ol_binary(b, &ol_op_expand, scales, pieces), 0);
  w.scales = ol_reshape(b, first_columns(b, scales, count / w.block_size), (int64_t[]){w.n, -1}, 2);
  w.row_stride = p->transposes ? 1 : stored->k;
  w.column_stride = p->transposes ? stored->k : 1;
  if (!p->transposes) {
    w.k = stored->n;
    w.n = stored->k;
    w.scales = ol_move_axis(b, w.scales, 0, 1);
  }
  out[0] = ol_coded_product(b, node->in[0], &w);
}

const ol_op ol_op_matmul_bnb4 = {
    .name = "MatMulBnb4",
    .domain = OL_CONTRIB_DOMAIN,
    .since = 1,
    .inputs =
        OL_INPUTS({"A", OL_F32_TYPE}, {"B", OL_BIT(ORLOP_UINT8)}, {"absmax", OL_F32_TYPE, FROZEN}),
    .params_size = sizeof(bnb4_params),
    .parse = bnb4_parse,
    .expand = bnb4_expand,
};
