#include "kernels/stored_matrix.h"

#include <string.h>

#include "kernels/convert.h"
#include "kernels/transpose.h"

/* In elements. A tile, in both of its forms, stays in the L1 cache. */
#define TILE_SIZE ((size_t)4096)
#define LONGEST_LINE ((size_t)256)

/* A part of the matrix as memory has it: `count` contiguous lines, `stride` elements apart. */
typedef struct {
  size_t first, stride, count, length;
} lines;

static void read_tile(const ol_stored_matrix *matrix, lines part, float *tile) {
  uint16_t halves[TILE_SIZE];
  bool is_half = matrix->dtype != ORLOP_FLOAT32;
  size_t size = is_half ? sizeof halves[0] : sizeof(float);
  char *to = is_half ? (char *)halves : (char *)tile;
  for (size_t i = 0; i < part.count; i++) {
    memcpy(to + i * part.length * size, matrix->data + (part.first + i * part.stride) * size,
           part.length * size);
  }
  ol_conversion widening = {matrix->dtype, ORLOP_FLOAT32, matrix->kernels->convert};
  if (is_half) ol_convert_with(&widening, part.count * part.length, halves, tile);
}

void ol_gather_stored(const void *view, const float *data, ol_region region, float *to,
                      size_t to_stride) {
  const ol_stored_matrix *matrix = view;
  bool by_rows = matrix->column_stride == 1;
  size_t first = region.row * matrix->row_stride + region.column * matrix->column_stride;
  lines all = by_rows ? (lines){first, matrix->row_stride, region.rows, region.columns}
                      : (lines){first, matrix->column_stride, region.columns, region.rows};
  float tile[TILE_SIZE];
  for (size_t along = 0; along < all.length; along += LONGEST_LINE) {
    size_t length = OL_MIN(LONGEST_LINE, all.length - along);
    for (size_t line = 0; line < all.count; line += TILE_SIZE / length) {
      size_t count = OL_MIN(TILE_SIZE / length, all.count - line);
      read_tile(matrix, (lines){first + line * all.stride + along, all.stride, count, length},
                tile);
      if (by_rows) {
        matrix->kernels->matrix->copy(count, length, tile, length, to + line * to_stride + along,
                                      to_stride);
      } else {
        matrix->kernels->transpose->matrix(count, length, tile, length,
                                           to + along * to_stride + line, to_stride);
      }
    }
  }
}
