#include "kernels/codes.h"

#include "kernels/simd/integers.h"
#include "kernels/transpose.h"

extern const ol_transpose_kernels ISA_NAME(ol_transpose);

#define PANEL (2 * LANES)

/* In words: far enough ahead to hide the memory's latency. */
#define PREFETCH_DISTANCE ((size_t)512)

/* What the compiler must know to make a tight loop. */
typedef struct {
  size_t bits;
  bool has_table;
} format;

typedef struct {
  vfloat scale[2], zero[2];
} block;

ALWAYS_INLINE block load_block(const ol_coded_matrix *b, size_t panel, size_t index) {
  block result;
  UNROLL for (size_t v = 0; v < 2; v++) {
    size_t at = (panel * b->blocks + index) * PANEL + v * LANES;
    result.scale[v] = vload(b->scales + at);
    result.zero[v] = b->zeros ? vload(b->zeros + at) : vsplat(b->zero);
  }
  return result;
}

ALWAYS_INLINE const uint32_t *panel_words(const ol_coded_matrix *b, format f, size_t panel) {
  return b->words + panel * ol_ceil_div(b->k, ol_codes_in_word(f.bits)) * PANEL;
}

/* The weights of code `index` of the words, before their scale. */
ALWAYS_INLINE vfloat unscaled(const ol_coded_matrix *b, format f, const uint32_t *words,
                              size_t index, vfloat zero) {
  vuint codes = (vload_words(words, LANES) >> (uint32_t)(index * f.bits)) & ((1U << f.bits) - 1);
  return f.has_table ? vlookup(b->table, codes) : vto_float(codes) - zero;
}

ALWAYS_INLINE void decode_as(const ol_coded_matrix *b, format f, ol_region region, float *to,
                             size_t to_stride) {
  const size_t in_word = ol_codes_in_word(f.bits);
  const size_t panel = region.column / PANEL;
  const uint32_t *words = panel_words(b, f, panel);
  for (size_t row = region.row, end = row + region.rows; row < end;) {
    size_t index = b->block_of ? (size_t)b->block_of[row] : row / b->block_size;
    size_t stop = b->block_of ? row + 1 : OL_MIN((index + 1) * b->block_size, end);
    block current = load_block(b, panel, index);
    for (; row < stop; row++, to += to_stride) {
      UNROLL for (size_t v = 0; v < 2; v++) {
        if (v * LANES >= region.columns) break;
        const uint32_t *from = words + row / in_word * PANEL + v * LANES;
        vfloat weights = unscaled(b, f, from, row % in_word, current.zero[v]) * current.scale[v];
        vstore_upto(to + v * LANES, weights, region.columns - v * LANES);
      }
    }
  }
}

static void decode(const void *view, const float *data, ol_region region, float *to,
                   size_t to_stride) {
  const ol_coded_matrix b = *(const ol_coded_matrix *)view;
  if (b.table) {
    decode_as(&b, (format){4, true}, region, to, to_stride);
  } else if (b.bits == 2) {
    decode_as(&b, (format){2}, region, to, to_stride);
  } else if (b.bits == 4) {
    decode_as(&b, (format){4}, region, to, to_stride);
  } else {
    decode_as(&b, (format){8}, region, to, to_stride);
  }
}

static void decode_transposed(const void *view, const float *data, ol_region region, float *to,
                              size_t to_stride) {
  float tile[PANEL * PANEL];
  for (size_t row = region.row, end = row + region.rows; row < end;) {
    size_t skipped = row % PANEL, count = OL_MIN(PANEL - skipped, end - row);
    decode(view, data, (ol_region){region.column, region.columns, row - skipped, PANEL}, tile,
           PANEL);
    ISA_NAME(ol_transpose).matrix(region.columns, count, tile + skipped, PANEL, to, to_stride);
    row += count;
    to += count * to_stride;
  }
}

/* A lone row keeps two sums, for even and odd codes, to hide the latency of the multiply-add. */
ALWAYS_INLINE void add_code(const ol_coded_matrix *b, format f, size_t rows, const block *current,
                            const uint32_t *words, size_t index, const float *a, vfloat sums[][2]) {
  UNROLL for (size_t v = 0; v < 2; v++) {
    vfloat weights = unscaled(b, f, words + v * LANES, index, current->zero[v]);
    UNROLL for (size_t r = 0; r < rows; r++) {
      size_t sum = rows == 1 ? index % 2 : r;
      vaccumulate(&sums[sum][v], vsplat(a[r * b->k + index]), weights);
    }
  }
}

ALWAYS_INLINE void multiply_as(const ol_coded_matrix *b, format f, size_t rows, size_t panel,
                               const float *a, float *c, size_t c_stride) {
  const size_t in_word = ol_codes_in_word(f.bits);
  const uint32_t *words = panel_words(b, f, panel);
  UNROLL for (size_t r = 0; r < rows; r++) vclear(c + r * c_stride, PANEL);
  for (size_t index = 0, k = 0; index < b->blocks; index++) {
    block current = load_block(b, panel, index);
    vfloat sums[OL_CODES_FEW_ROWS][2] = {0};
    size_t end = OL_MIN(k + b->block_size, b->k);
    for (; k + in_word <= end; k += in_word, words += PANEL) {
      __builtin_prefetch(words + PREFETCH_DISTANCE);
      UNROLL for (size_t i = 0; i < in_word; i++)
          add_code(b, f, rows, &current, words, i, a + k, sums);
    }
    for (size_t i = 0; k + i < end; i++) {
      UNROLL for (size_t v = 0; v < 2; v++) {
        vfloat weights = unscaled(b, f, words + v * LANES, i, current.zero[v]);
        UNROLL for (size_t r = 0; r < rows; r++) sums[r][v] += a[r * b->k + k + i] * weights;
      }
    }
    UNROLL for (size_t v = 0; v < 2; v++) {
      if (rows == 1) sums[0][v] += sums[1][v];
      UNROLL for (size_t r = 0; r < rows; r++) {
        float *total = c + r * c_stride + v * LANES;
        vstore(total, vfma(sums[r][v], current.scale[v], vload(total)));
      }
    }
  }
}

ALWAYS_INLINE void multiply_rows(const ol_coded_matrix *b, format f, size_t rows, size_t panel,
                                 const float *a, float *c, size_t c_stride) {
  if (rows == OL_CODES_FEW_ROWS) {
    multiply_as(b, f, OL_CODES_FEW_ROWS, panel, a, c, c_stride);
    return;
  }
  if (rows >= 2) multiply_as(b, f, 2, panel, a, c, c_stride);
  size_t last = rows - 1;
  if (rows % 2) multiply_as(b, f, 1, panel, a + last * b->k, c + last * c_stride, c_stride);
}

static void multiply(const ol_coded_matrix *matrix, size_t panel, size_t rows, const float *a,
                     float *c, size_t c_stride) {
  const ol_coded_matrix b = *matrix;
  if (b.table) {
    multiply_rows(&b, (format){4, true}, rows, panel, a, c, c_stride);
  } else if (b.bits == 2) {
    multiply_rows(&b, (format){2}, rows, panel, a, c, c_stride);
  } else if (b.bits == 4) {
    multiply_rows(&b, (format){4}, rows, panel, a, c, c_stride);
  } else {
    multiply_rows(&b, (format){8}, rows, panel, a, c, c_stride);
  }
}

const ol_codes_kernels ISA_NAME(ol_codes) = {decode, decode_transposed, multiply};
