#include "kernels/matrix.h"

#include "kernels/simd/finish.h"

/* Six rows of a panel take 12 of 16 registers, and leave two for b and two for a. Where there are
 * more, a tile spans two panels, and so needs fewer loads for each multiplication. */
#define PANEL (2 * LANES)
#define TILE_PANELS ((size_t)REGISTERS / 16)

/* Below four rows, a tile has too few sums to hide the latency of the multiply-add. */
#define FEWEST_GOOD_ROWS ((size_t)4)

/* Each group of this many steps fetches one line ahead for each panel. */
#define DEPTH_GROUP ((size_t)4)

/* A tile with fewer steps is over before its own results could be fetched. */
#define SHALLOW_DEPTH ((size_t)64)

/* Where a tile has got to in both operands. A transposed `a` needs only the first row. */
typedef struct {
  const float *a_rows[TILE_ROWS], *b;
  size_t a_stride, b_stride, panel_stride;
} tile_reader;

ALWAYS_INLINE void multiply_steps(vtile sums, tile_place place, bool transposed, size_t steps,
                                  tile_reader *in) {
  UNROLL for (size_t k = 0; k < steps; k++) {
    vfloat b_row[TILE_VECTORS];
    FOR_EACH_OF(place, v) b_row[v] = vload(in->b + v / 2 * in->panel_stride + v % 2 * LANES);
    UNROLL for (size_t r = 0; r < place.rows; r++) {
      vfloat factor = vsplat(transposed ? in->a_rows[0][r] : in->a_rows[r][k]);
      FOR_EACH_OF(place, v) vaccumulate(&sums[r][v], factor, b_row[v]);
    }
    in->b += in->b_stride;
    KEEP_IN_REGISTER(in->b);
    if (transposed) {
      in->a_rows[0] += in->a_stride;
      KEEP_IN_REGISTER(in->a_rows[0]);
    }
  }
  if (transposed) return;
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    in->a_rows[r] += steps;
    KEEP_IN_REGISTER(in->a_rows[r]);
  }
}

ALWAYS_INLINE void prefetch_tile(const float *matrix, tile_place place, size_t rows_ahead) {
  uintptr_t row = (uintptr_t)matrix + (place.offset + rows_ahead * place.stride) * sizeof(float);
  UNROLL for (size_t r = 0; r < place.rows; r++) {
    KEEP_IN_REGISTER(row);
    UNROLL for (size_t at = 0; at < place.vectors * sizeof(vfloat); at += OL_ALIGNMENT) {
      __builtin_prefetch((const void *)(row + at)); /* NOLINT(performance-no-int-to-ptr) */
    }
    row += place.stride * sizeof(float);
  }
}

ALWAYS_INLINE void multiply_tile(ol_matrix_block *block, tile_place place, bool transposed,
                                 size_t row, const float *b) {
  const ol_epilogue *epilogue = &block->epilogue;
  size_t rows_ahead = block->depth < SHALLOW_DEPTH ? TILE_ROWS : 0;
  prefetch_tile(block->c, place, rows_ahead);
  if (epilogue->addend && epilogue->addend != block->c)
    prefetch_tile(epilogue->addend, place, rows_ahead);
  if (epilogue->gate) prefetch_tile(epilogue->gate, place, rows_ahead);

  vtile sums;
  FOR_EACH_VECTOR(place, r, v) {
    sums[r][v] = vzero();
  }
  tile_reader in = {{block->a + row * (transposed ? 1 : block->a_stride)},
                    b,
                    block->a_stride,
                    block->b_stride,
                    block->panel_stride};
  UNROLL for (size_t r = 1; r < place.rows; r++) in.a_rows[r] = in.a_rows[r - 1] + in.a_stride;
  ol_lookahead *ahead = block->soon.rows ? &block->soon : &block->later;
  size_t left = block->depth;
  for (; left >= DEPTH_GROUP; left -= DEPTH_GROUP) {
    UNROLL for (size_t v = 0; v < place.vectors; v += 2) ol_fetch_line(ahead);
    multiply_steps(sums, place, transposed, DEPTH_GROUP, &in);
  }
  _Pragma("GCC unroll 1") for (; left > 0; left--) multiply_steps(sums, place, transposed, 1, &in);

  if (block->scale != 1) {
    FOR_EACH_VECTOR(place, r, v) {
      sums[r][v] *= block->scale;
    }
  }
  KEEP_IN_REGISTER(place.stride);
  finish_tile(sums, place, epilogue, block->c);
}

/* A lone row uses each weight once. Several panels give it enough sums to keep up with the cache,
 * and give the memory several streams to work on. */
ALWAYS_INLINE void multiply_lone_row(ol_matrix_block *block, const float *a, size_t a_step,
                                     const float *b, size_t offset, size_t column) {
  const tile_place panels = {OL_LONE_ROW_PANELS, 2};
  const size_t b_stride = block->b_stride, panel_stride = block->panel_stride;
  vtile sums;
  FOR_EACH_VECTOR(panels, p, v) {
    sums[p][v] = vzero();
  }
  for (size_t k = 0; k < block->depth; k++, b += b_stride) {
    vfloat factor = vsplat(a[k * a_step]);
    FOR_EACH_VECTOR(panels, p, v) {
      vaccumulate(&sums[p][v], factor, vload(b + p * panel_stride + v * LANES));
    }
  }
  UNROLL for (size_t p = 0; p < panels.rows; p++) {
    vtile panel = {{sums[p][0] * block->scale, sums[p][1] * block->scale}};
    tile_place place = {1, 2, LANES, offset + p * PANEL, column + p * PANEL};
    finish_tile(panel, place, &block->epilogue, block->c);
  }
}

/* A strip is one row of tiles. */
ALWAYS_INLINE void multiply_strip(ol_matrix_block *block, size_t rows, bool transposed,
                                  size_t row) {
  const size_t stride = block->c_stride;
  const float *b = block->b;
  size_t column = 0;
  const size_t lone_width = OL_LONE_ROW_PANELS * PANEL;
  for (; rows == 1 && column + lone_width <= block->columns; column += lone_width) {
    multiply_lone_row(block, block->a + row * (transposed ? 1 : block->a_stride),
                      transposed ? block->a_stride : 1, b, row * stride + column, column);
    b += OL_LONE_ROW_PANELS * block->panel_stride;
  }
  const bool fits_two_panels = TILE_PANELS == 2 || rows <= 2;
  for (; fits_two_panels && column + 2 * PANEL <= block->columns; column += 2 * PANEL) {
    tile_place wide = {rows, 4, LANES, row * stride + column, column, stride};
    multiply_tile(block, wide, transposed, row, b);
    b += 2 * block->panel_stride;
  }
  for (; column + PANEL <= block->columns; column += PANEL, b += block->panel_stride) {
    tile_place whole = {rows, 2, LANES, row * stride + column, column, stride};
    multiply_tile(block, whole, transposed, row, b);
  }
  size_t left = block->columns - column;
  if (left > LANES) {
    tile_place ragged = {rows, 2, left - LANES, row * stride + column, column, stride};
    multiply_tile(block, ragged, transposed, row, b);
  } else if (left > 0) {
    tile_place narrow = {rows, 1, left, row * stride + column, column, stride};
    multiply_tile(block, narrow, transposed, row, b);
  }
}

typedef void strip_fn(ol_matrix_block *block, size_t row);

#define DEFINE_STRIPS(rows)                                           \
  static void plain_##rows(ol_matrix_block *block, size_t row) {      \
    multiply_strip(block, rows, /*transposed=*/false, row);           \
  }                                                                   \
  static void transposed_##rows(ol_matrix_block *block, size_t row) { \
    multiply_strip(block, rows, /*transposed=*/true, row);            \
  }

DEFINE_STRIPS(1)
DEFINE_STRIPS(2)
DEFINE_STRIPS(3)
DEFINE_STRIPS(4)
DEFINE_STRIPS(5)
DEFINE_STRIPS(6)

/* Shares the last rows out evenly, instead of leaving a thin tile at the end. */
static size_t next_tile_rows(size_t left) {
  if (left <= TILE_ROWS) return left;
  bool thin_end = left % TILE_ROWS != 0 && left % TILE_ROWS < FEWEST_GOOD_ROWS;
  return thin_end && left < 3 * TILE_ROWS ? FEWEST_GOOD_ROWS : TILE_ROWS;
}

static void multiply(ol_matrix_block *block) {
  static strip_fn *const strips[2][TILE_ROWS] = {
      {plain_1, plain_2, plain_3, plain_4, plain_5, plain_6},
      {transposed_1, transposed_2, transposed_3, transposed_4, transposed_5, transposed_6}};
  for (size_t row = 0; row < block->rows;) {
    size_t rows = next_tile_rows(block->rows - row);
    strips[block->a_is_transposed][rows - 1](block, row);
    row += rows;
  }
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

const ol_matrix_kernels ISA_NAME(ol_matrix) = {
    TILE_ROWS, TILE_PANELS * PANEL, PANEL, multiply, copy, pack, sum_rows};
