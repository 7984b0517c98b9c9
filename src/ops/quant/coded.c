#include "ops/quant/coded.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/codes.h"
#include "ops/common.h"
#include "ops/epilogue.h"

/* Up to this many rows, decoding in registers beats decoding into the float product's panels. */
#define MOST_DIRECT_ROWS (3 * OL_CODES_FEW_ROWS)

/* The code books of bitsandbytes. */
static const float fp4_values[16] = {0,         1.0f / 192, 2.0f / 3,  1,           1.0f / 3,  0.5f,
                                     1.0f / 6,  0.25f,      -0.0f,     -1.0f / 192, -2.0f / 3, -1,
                                     -1.0f / 3, -0.5f,      -1.0f / 6, -0.25f};
static const float nf4_values[16] = {-1,
                                     -0.696192801f,
                                     -0.525073051f,
                                     -0.394917488f,
                                     -0.284441382f,
                                     -0.184773430f,
                                     -0.0910500363f,
                                     0,
                                     0.0795802996f,
                                     0.160930201f,
                                     0.246112302f,
                                     0.337915242f,
                                     0.440709829f,
                                     0.562617004f,
                                     0.722956836f,
                                     1};

int64_t ol_attr_code_bits(ol_attr_reader *reader) {
  int64_t bits = ol_attr_int(reader, "bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) {
    ol_attr_reject(reader, "attribute 'bits' is %" PRId64 ", but must be 2, 4 or 8", bits);
  }
  return bits;
}

/* Of both operators here. */
typedef struct {
  ol_epilogue_params epilogue;
  size_t k, n, bits, block_size;
  ol_codebook codebook;
  size_t row_stride, column_stride, panel_width;
  float zero;
  bool transposed;
} coded_params;

static void coded_parse(ol_attr_reader *reader, void *params) {
  coded_params *p = params;
  p->epilogue = ol_attr_epilogue(reader);
  p->k = (size_t)ol_attr_int(reader, "k", 1);
  p->n = (size_t)ol_attr_int(reader, "n", 1);
  p->bits = (size_t)ol_attr_int(reader, "bits", 4);
  p->block_size = (size_t)ol_attr_int(reader, "block_size", 1);
  p->codebook = (ol_codebook)ol_attr_int(reader, "codebook", OL_LINEAR_CODES);
  p->row_stride = (size_t)ol_attr_int(reader, "row_stride", 1);
  p->column_stride = (size_t)ol_attr_int(reader, "column_stride", 1);
  p->panel_width = (size_t)ol_attr_int(reader, "panel_width", 1);
  p->zero = ol_attr_float(reader, "zero", 0);
  p->transposed = ol_attr_bool(reader, "transposed", false);
}

static size_t word_rows(const coded_params *p) {
  return ol_ceil_div(p->k, ol_codes_in_word(p->bits));
}

static ol_status pack_types(ol_infer *c) {
  const coded_params *p = c->params;
  int64_t panels = (int64_t)ol_ceil_div(p->n, p->panel_width);
  c->out[0] = (ol_type){ORLOP_UINT32, 3, {panels, (int64_t)word_rows(p), (int64_t)p->panel_width}};
  return NULL;
}

typedef struct {
  coded_params params;
  uint32_t flips; /* for all the codes of a word */
} pack_args;

static ol_status pack_bind(ol_bind *c) {
  pack_args *a = c->args;
  a->params = *(const coded_params *)c->params;
  a->flips = UINT32_MAX / ((1U << a->params.bits) - 1) * ol_code_flip(c->in[0]->dtype);
  return NULL;
}

static uint32_t gather_word(const coded_params *p, const uint8_t *codes, size_t row,
                            size_t column) {
  size_t count = OL_MIN(ol_codes_in_word(p->bits), p->k - row);
  size_t first = row * p->row_stride + column * p->column_stride;
  size_t swap = p->codebook != OL_LINEAR_CODES;
  uint32_t word = 0;
  if (p->row_stride == 1 && count * p->bits == 32 && first * p->bits % 8 == 0) {
    memcpy(&word, codes + first * p->bits / 8, sizeof word);
    return swap ? (word >> 4 & 0x0f0f0f0f) | (word << 4 & 0xf0f0f0f0) : word;
  }
  for (size_t i = 0; i < count; i++) {
    word |= ol_code_at(codes, (first + i * p->row_stride) ^ swap, p->bits) << (i * p->bits);
  }
  return word;
}

static void pack_panels(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const pack_args *a = r->args;
  const coded_params p = a->params;
  uint32_t *to = (uint32_t *)r->out[0] + begin * word_rows(&p) * p.panel_width;
  for (size_t first = begin * p.panel_width; first < end * p.panel_width; first += p.panel_width) {
    for (size_t row = 0; row < p.k; row += ol_codes_in_word(p.bits)) {
      for (size_t column = first; column < first + p.panel_width; column++) {
        *to++ = column < p.n ? gather_word(&p, r->in[0], row, column) ^ a->flips : 0;
      }
    }
  }
}

static ol_status pack_run(const ol_run *r) {
  const coded_params *p = &((const pack_args *)r->args)->params;
  ol_parallel_ranges(r->pool, ol_ceil_div(p->n, p->panel_width), ol_grain(p->k * p->panel_width),
                     pack_panels, r);
  return NULL;
}

const ol_op ol_op_pack_words = {
    .name = "PackWords",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"codes", OL_CODE_TYPES}),
    .params_size = sizeof(coded_params),
    .parse = coded_parse,
    .types = pack_types,
    .args_size = sizeof(pack_args),
    .bind = pack_bind,
    .run = pack_run,
};

enum { A, WORDS, SCALES, ZEROS, BLOCK_OF };

static ol_status product_infer(ol_infer *c) {
  const coded_params *p = c->params;
  const ol_type *a = c->in[A];
  size_t depth = p->transposed ? p->n : p->k;
  if (a->rank < 1 || ol_dims_differ(a->dims[a->rank - 1], (int64_t)depth)) {
    return OL_BAD_INPUT("%s cannot be multiplied by a matrix of %zu rows", ol_describe(a).text,
                        depth);
  }
  const ol_type *block_of = c->in[BLOCK_OF];
  if (block_of && ol_type_concrete(block_of) && ol_type_count(block_of) < p->k) {
    return OL_BAD_INPUT("'g_idx' is %s, but needs %zu elements", ol_describe(block_of).text, p->k);
  }
  c->out[0] = *a;
  c->out[0].dims[a->rank - 1] = (int64_t)(p->transposed ? p->k : p->n);
  return NULL;
}

typedef struct {
  ol_coded_matrix matrix; /* without its arrays */
  size_t rows;
  bool is_direct;
  ol_gemm gemm; /* unless it is direct */
  ol_bound_epilogue epilogue;
  const ol_kernels *kernels;
} product_args;

/* How many results of one row a task computes before it finishes them. */
#define DIRECT_COLUMNS ((size_t)64)

static ol_status product_bind(ol_bind *c) {
  static const float *const tables[] = {[OL_FP4_CODES] = fp4_values, [OL_NF4_CODES] = nf4_values};
  const coded_params *p = c->params;
  product_args *a = c->args;
  a->matrix = (ol_coded_matrix){p->k,
                                p->n,
                                p->bits,
                                p->block_size,
                                ol_ceil_div(p->k, p->block_size),
                                .zero = p->zero,
                                .table = tables[p->codebook]};
  size_t depth = p->transposed ? p->n : p->k, columns = p->transposed ? p->k : p->n;
  a->rows = ol_type_count(&c->out[0]) / columns;
  a->epilogue = ol_bind_epilogue(c);
  a->kernels = c->kernels;
  bool starts_on_words = a->matrix.blocks == 1 || p->block_size % ol_codes_in_word(p->bits) == 0;
  a->is_direct =
      a->rows <= MOST_DIRECT_ROWS && starts_on_words && !c->in[BLOCK_OF] && !p->transposed;
  c->multiplications = (double)ol_type_count(c->out) * (double)depth;
  if (a->is_direct) return NULL;
  const ol_codes_kernels *codes = c->kernels->codes;
  a->gemm = (ol_gemm){a->rows, columns, depth, .a = {depth, 1}, .c_stride = columns, .scale = 1};
  a->gemm.b.gather = p->transposed ? codes->decode_transposed : codes->decode;
  ol_gemm_plan(&a->gemm, c->kernels, c->threads);
  c->scratch_size = a->gemm.scratch_size;
  return NULL;
}

typedef struct {
  const product_args *args;
  ol_coded_matrix matrix;
  ol_epilogue epilogue;
  const float *a;
  float *y;
} job;

static void multiply_directly(const void *context, size_t begin, size_t end, size_t thread) {
  const job *j = context;
  const ol_kernels *kernels = j->args->kernels;
  const ol_coded_matrix *b = &j->matrix;
  const size_t rows = j->args->rows;
  float sums[MOST_DIRECT_ROWS][DIRECT_COLUMNS];
  for (size_t done = 0; begin + done < end; done += kernels->matrix->panel_width) {
    size_t panel = (begin + done) / kernels->matrix->panel_width;
    for (size_t row = 0; row < rows; row += OL_CODES_FEW_ROWS) {
      kernels->codes->multiply(b, panel, OL_MIN(OL_CODES_FEW_ROWS, rows - row), j->a + row * b->k,
                               &sums[row][done], DIRECT_COLUMNS);
    }
  }
  for (size_t row = 0; row < rows; row++) {
    ol_epilogue epilogue = ol_epilogue_at(&j->epilogue, row * b->n + begin, begin);
    kernels->matrix->sum_rows(end - begin, 1, sums[row], 0, &epilogue, j->y + row * b->n + begin);
  }
}

static ol_status check_blocks(const ol_coded_matrix *matrix) {
  for (size_t row = 0; matrix->block_of && row < matrix->k; row++) {
    int32_t block = matrix->block_of[row];
    if (block >= 0 && (size_t)block < matrix->blocks) continue;
    return OL_BAD_INPUT("'g_idx' holds %" PRId32 ", but there are %zu blocks", block,
                        matrix->blocks);
  }
  return NULL;
}

static ol_status product_run(const ol_run *r) {
  const product_args *a = r->args;
  job j = {a, a->matrix, ol_run_epilogue(&a->epilogue, r), r->in[A], r->out[0]};
  j.matrix.words = r->in[WORDS];
  j.matrix.scales = r->in[SCALES];
  j.matrix.zeros = r->in[ZEROS];
  j.matrix.block_of = r->in[BLOCK_OF];
  OL_TRY(check_blocks(&j.matrix));
  if (a->is_direct) {
    ol_parallel_ranges(r->pool, j.matrix.n, DIRECT_COLUMNS, multiply_directly, &j);
    return NULL;
  }
  ol_gemm gemm = a->gemm;
  gemm.b.view = &j.matrix;
  ol_gemm_run(&gemm, j.a, j.matrix.scales, j.y, &j.epilogue, r->scratch, r->pool);
  return NULL;
}

/* Both directions read the same words. */
static void product_grad(ol_builder *b, ol_grad *g) {
  const coded_params *p = g->params;
  ol_value *const *in = g->in;
  g->d_in[A] =
      ol_emit_copy(b, g->node, OL_IN(g->d_out[0], in[WORDS], in[SCALES], in[ZEROS], in[BLOCK_OF]),
                   OL_ATTRS(OL_INT("transposed", !p->transposed)));
}

const ol_op ol_op_coded_product = {
    .name = "CodedProduct",
    .domain = OL_INTERNAL,
    .inputs = OL_INPUTS({"A", OL_F32_TYPE}, {"words", OL_BIT(ORLOP_UINT32)},
                        {"scales", OL_F32_TYPE, OL_NO_GRADIENT},
                        {"zeros", OL_F32_TYPE, OL_OPTIONAL | OL_NO_GRADIENT},
                        {"block_of", OL_BIT(ORLOP_INT32), OL_OPTIONAL}, OL_EPILOGUE_INPUTS),
    .flags = OL_PARTIAL_SHAPES | OL_HAS_EPILOGUE,
    .params_size = sizeof(coded_params),
    .parse = coded_parse,
    .infer = product_infer,
    .args_size = sizeof(product_args),
    .bind = product_bind,
    .run = product_run,
    .grad = product_grad,
};

ol_value *ol_coded_product(ol_builder *b, ol_value *a, const ol_coded_weights *weights) {
  const ol_coded_weights *w = weights;
  ol_attr width = OL_INT("panel_width", (int64_t)b->kernels->matrix->panel_width);
  ol_attrs attrs =
      OL_ATTRS(OL_INT("k", w->k), OL_INT("n", w->n), OL_INT("bits", w->bits),
               OL_INT("block_size", w->block_size), OL_INT("codebook", w->codebook),
               OL_INT("row_stride", w->row_stride), OL_INT("column_stride", w->column_stride),
               OL_FLOAT("zero", w->zero), OL_INT("transposed", w->transposed), width);
  ol_attrs by_column = OL_ATTRS(OL_INT("transposed", true), width);
  ol_value *words = ol_emit(b, &ol_op_pack_words, OL_IN(w->codes), attrs);
  ol_value *scales = ol_emit(b, &ol_op_pack_matrix, OL_IN(w->scales), by_column);
  ol_value *zeros = w->zeros ? ol_emit(b, &ol_op_pack_matrix, OL_IN(w->zeros), by_column) : NULL;
  return ol_emit(b, &ol_op_coded_product, OL_IN(a, words, scales, zeros, w->block_of), attrs);
}
