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

ALWAYS_INLINE void multiply_steps(vtile sums, tile_place place, size_t steps, const float **a_rows,
                                  const float *b) {
  UNROLL for (size_t k = 0; k < steps; k++) {
    vfloat b_row[2];
    UNROLL for (size_t v = 0; v < place.vectors; v++) b_row[v] = vload(b + k * PANEL + v * LANES);
    UNROLL for (size_t r = 0; r < place.rows; r++) {
      vfloat factor = vsplat(a_rows[r][k]);
      UNROLL for (size_t v = 0; v < place.vectors; v++) vaccumulate(&sums[r][v], factor, b_row[v]);
    }
  }
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    a_rows[r] += steps;
    KEEP_IN_REGISTER(a_rows[r]);
  }
}

ALWAYS_INLINE void prefetch_rows(const float *matrix, tile_place place) {
  const float *row = matrix + place.offset;
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    KEEP_IN_REGISTER(row);
    __builtin_prefetch(row);
    row += place.stride;
  }
}

ALWAYS_INLINE void multiply_tile(const ol_matrix_block *block, tile_place place, size_t row,
                                 const float *b, const float *ahead) {
  const float *addend = block->epilogue.addend;
  prefetch_rows(block->c, place);
  if (addend && addend != block->c) prefetch_rows(addend, place);
  if (block->epilogue.gate) prefetch_rows(block->epilogue.gate, place);

  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  const float *a_rows[TILE_ROWS] = {block->a + row * block->a_stride};
  UNROLL for (size_t r = 1; r < place.rows; r++) a_rows[r] = a_rows[r - 1] + block->a_stride;
  size_t left = block->depth;
  for (; left >= DEPTH_GROUP; left -= DEPTH_GROUP, b += DEPTH_GROUP * PANEL, ahead += PANEL) {
    __builtin_prefetch(ahead, 0, 2);
    multiply_steps(sums, place, DEPTH_GROUP, a_rows, b);
  }
  for (; left > 0; left--, b += PANEL) multiply_steps(sums, place, 1, a_rows, b);

  if (block->scale != 1) {
    FOR_EACH_VECTOR(place, r, v) {
      sums[r][v] *= block->scale;
    }
  }
  KEEP_IN_REGISTER(place.stride);
  finish_tile(sums, place, &block->epilogue, block->c);
}

typedef void tile_fn(const ol_matrix_block *block, size_t row, size_t column, const float *b,
                     const float *ahead);

#define DEFINE_TILE(name, rows, vectors, last_lanes)                                        \
  static void name##_##rows(const ol_matrix_block *block, size_t row, size_t column,        \
                            const float *b, const float *ahead) {                           \
    tile_place place = {rows,   vectors,        last_lanes, row * block->c_stride + column, \
                        column, block->c_stride};                                           \
    multiply_tile(block, place, row, b, ahead);                                             \
  }

#define DEFINE_TILES(rows)                                      \
  DEFINE_TILE(narrow, rows, 1, block->columns - column)         \
  DEFINE_TILE(ragged, rows, 2, block->columns - column - LANES) \
  DEFINE_TILE(whole, rows, 2, LANES)

DEFINE_TILES(1)
DEFINE_TILES(2)
DEFINE_TILES(3)
DEFINE_TILES(4)
DEFINE_TILES(5)
DEFINE_TILES(6)

/* The tiles for the panel that starts at `column`, by their number of rows. */
static tile_fn *const *tiles_for(const ol_matrix_block *block, size_t column) {
  static tile_fn *const narrow[] = {NULL,     narrow_1, narrow_2, narrow_3,
                                    narrow_4, narrow_5, narrow_6};
  static tile_fn *const ragged[] = {NULL,     ragged_1, ragged_2, ragged_3,
                                    ragged_4, ragged_5, ragged_6};
  static tile_fn *const whole[] = {NULL, whole_1, whole_2, whole_3, whole_4, whole_5, whole_6};
  size_t width = block->columns - column;
  if (width >= PANEL) return whole;
  return width > LANES ? ragged : narrow;
}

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
    tile_fn *const *tiles = tiles_for(block, column);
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
      tiles_for(block, panel * PANEL)[rows](block, row, panel * PANEL, b, b);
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
