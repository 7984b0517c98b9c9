#include "kernels/matrix.h"

#include "kernels/simd/finish.h"

/* Six rows of two vectors take 12 of 16 registers, and leave two for b and two for a. */
#define PANEL (2 * LANES)

/* Below four rows, a tile has too few sums to hide the latency of the multiply-add. */
#define FEWEST_GOOD_ROWS ((size_t)4)

/* Each group of this many steps prefetches one line of a later panel. */
#define DEPTH_GROUP ((size_t)4)

/* A b this small stays in the L1 cache, so the block can be walked row by row, as memory likes. */
#define L1_RESIDENT_ELEMENTS ((size_t)4096)

ALWAYS_INLINE void multiply_step(vtile sums, tile_place place, const float *a, size_t a_stride,
                                 const float *b) {
  vfloat b_row[2];
  UNROLL for (size_t v = 0; v < place.vectors; v++) b_row[v] = vload(b + v * LANES);
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    vfloat factor = vsplat(a[r * a_stride]);
    UNROLL for (size_t v = 0; v < place.vectors; v++) sums[r][v] =
        vfma(factor, b_row[v], sums[r][v]);
  }
}

ALWAYS_INLINE void multiply_tile(const ol_matrix_block *block, tile_place place, const float *a,
                                 const float *b, const float *ahead) {
  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    __builtin_prefetch(block->c + place.offset + r * place.stride, 1);
  }
  if (block->epilogue.addend && block->epilogue.addend != block->c) {
    UNROLL for (size_t r = 0; r < place.rows; r++) {
      __builtin_prefetch(block->epilogue.addend + place.offset + r * place.stride);
    }
  }

  const size_t a_stride = block->a_stride;
  size_t left = block->depth;
  for (; left >= DEPTH_GROUP; left -= DEPTH_GROUP) {
    __builtin_prefetch(ahead, 0, 2);
    UNROLL for (size_t k = 0; k < DEPTH_GROUP; k++) {
      multiply_step(sums, place, a + k, a_stride, b + k * PANEL);
    }
    ahead += PANEL;
    a += DEPTH_GROUP;
    b += DEPTH_GROUP * PANEL;
  }
  for (; left > 0; left--, a++, b += PANEL) multiply_step(sums, place, a, a_stride, b);

  if (block->scale != 1) {
    FOR_EACH_VECTOR(place, r, v) {
      sums[r][v] *= block->scale;
    }
  }
  finish_tile(sums, place, &block->epilogue, block->c);
}

typedef void tile_fn(const ol_matrix_block *block, size_t row, size_t column, const float *b,
                     const float *ahead);

ALWAYS_INLINE void multiply_rows(size_t rows, const ol_matrix_block *block, size_t row,
                                 size_t column, const float *b, const float *ahead) {
  size_t width = block->columns - column;
  size_t offset = row * block->c_stride + column;
  const float *a = block->a + row * block->a_stride;
  if (width >= PANEL) {
    multiply_tile(block, (tile_place){rows, 2, LANES, offset, column, block->c_stride}, a, b,
                  ahead);
  } else if (width > LANES) {
    multiply_tile(block, (tile_place){rows, 2, width - LANES, offset, column, block->c_stride}, a,
                  b, ahead);
  } else {
    multiply_tile(block, (tile_place){rows, 1, width, offset, column, block->c_stride}, a, b,
                  ahead);
  }
}

#define DEFINE_TILE(rows)                                                                          \
  static void tile_##rows(const ol_matrix_block *block, size_t row, size_t column, const float *b, \
                          const float *ahead) {                                                    \
    multiply_rows(rows, block, row, column, b, ahead);                                             \
  }
DEFINE_TILE(1)
DEFINE_TILE(2)
DEFINE_TILE(3)
DEFINE_TILE(4)
DEFINE_TILE(5)
DEFINE_TILE(6)

static tile_fn *const tiles[TILE_ROWS + 1] = {NULL, tile_1, tile_2, tile_3, tile_4, tile_5, tile_6};

/* Shares the last rows out evenly, instead of leaving a thin tile at the end. */
static size_t next_tile_rows(size_t left) {
  if (left <= TILE_ROWS) return left;
  bool thin_end = left % TILE_ROWS != 0 && left % TILE_ROWS < FEWEST_GOOD_ROWS;
  return thin_end && left < 3 * TILE_ROWS ? FEWEST_GOOD_ROWS : TILE_ROWS;
}

/* A panel stays in the L1 cache while the rows of a pass it. The first tiles each prefetch their
 * share of the next panel, which may have to come from memory. */
static void multiply_by_panels(const ol_matrix_block *block) {
  const size_t panel_size = block->depth * PANEL;
  const size_t share = block->depth / DEPTH_GROUP * PANEL;
  const float *b = block->b;
  for (size_t column = 0; column < block->columns; column += PANEL) {
    const float *next = column + PANEL < block->columns ? b + block->panel_stride : block->next_b;
    size_t fetched = 0;
    for (size_t row = 0; row < block->rows; fetched += share) {
      size_t rows = next_tile_rows(block->rows - row);
      tiles[rows](block, row, column, b, fetched + share <= panel_size ? next + fetched : b);
      row += rows;
    }
    b = next;
  }
}

static void multiply_by_rows(const ol_matrix_block *block) {
  for (size_t row = 0; row < block->rows;) {
    size_t rows = next_tile_rows(block->rows - row);
    for (size_t panel = 0; panel * PANEL < block->columns; panel++) {
      const float *b = block->b + panel * block->panel_stride;
      tiles[rows](block, row, panel * PANEL, b, b);
    }
    row += rows;
  }
}

static void multiply(const ol_matrix_block *block) {
  if (block->depth * block->columns <= L1_RESIDENT_ELEMENTS) {
    multiply_by_rows(block);
  } else {
    multiply_by_panels(block);
  }
  activate(&block->epilogue, block->c, block->rows, block->columns, block->c_stride);
}

static void copy(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
                 size_t to_stride) {
  for (size_t r = 0; r < rows; r++) vcopy(to + r * to_stride, from + r * from_stride, columns);
}

static void pack(size_t rows, size_t columns, const float *from, size_t from_stride, float *panels,
                 size_t panel_stride) {
  const size_t whole = columns / PANEL;
  const size_t rest = columns % PANEL;
  for (size_t r = 0; r < rows; r++) {
    const float *source = from + r * from_stride;
    float *target = panels + r * PANEL;
    for (size_t p = 0; p < whole; p++) {
      vstore(target + p * panel_stride, vload(source + p * PANEL));
      vstore(target + p * panel_stride + LANES, vload(source + p * PANEL + LANES));
    }
    if (rest == 0) continue;
    source += whole * PANEL;
    target += whole * panel_stride;
    vstore(target, vload_upto(source, rest));
    vstore(target + LANES, rest > LANES ? vload_part(source + LANES, rest - LANES) : vzero());
  }
}

ALWAYS_INLINE void sum_tile(tile_place place, size_t terms, const float *from,
                            const ol_epilogue *epilogue, float *row) {
  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  for (size_t t = 0; t < terms; t++) {
    UNROLL for (size_t v = 0; v < place.vectors; v++) sums[0][v] +=
        load_tile_vector(from, place, t, v);
  }
  finish_tile(sums, place, epilogue, row);
}

static void sum_rows(size_t columns, size_t terms, const float *from, size_t term_stride,
                     const ol_epilogue *epilogue, float *row) {
  size_t c = 0;
  for (; c + TILE_VECTORS * LANES <= columns; c += TILE_VECTORS * LANES) {
    sum_tile((tile_place){1, TILE_VECTORS, LANES, c, c, term_stride}, terms, from, epilogue, row);
  }
  for (; c < columns; c += LANES) {
    sum_tile((tile_place){1, 1, columns - c, c, c, term_stride}, terms, from, epilogue, row);
  }
  activate(epilogue, row, 1, columns, 0);
}

const ol_matrix_kernels ISA_NAME(ol_matrix) = {TILE_ROWS, PANEL, multiply, copy, pack, sum_rows};
