/* Applying an epilogue to a tile of vectors. Each step tests once whether it is needed. */
#ifndef OL_KERNELS_SIMD_FINISH_H
#define OL_KERNELS_SIMD_FINISH_H

#include "kernels/epilogue.h"
#include "kernels/simd/simd.h"

#define TILE_ROWS ((size_t)6)
#define TILE_VECTORS ((size_t)4)

typedef vfloat vtile[TILE_ROWS][TILE_VECTORS];

/* Where a tile goes. `rows` and `vectors` must be constants, so that it stays in registers. */
typedef struct {
  size_t rows, vectors;
  size_t last_lanes; /* in use in the last vector of each row */
  size_t offset, column, stride;
} tile_place;

/* NOLINTBEGIN(bugprone-macro-parentheses): r and v are names being declared. */
#define FOR_EACH_VECTOR(place, r, v)               \
  UNROLL for (size_t r = 0; r < (place).rows; r++) \
      UNROLL for (size_t v = 0; v < (place).vectors; v++)
#define FOR_EACH_OF(place, v) UNROLL for (size_t v = 0; v < (place).vectors; v++)
/* NOLINTEND(bugprone-macro-parentheses) */

ALWAYS_INLINE size_t lanes_of(tile_place place, size_t v) {
  return v + 1 == place.vectors ? place.last_lanes : LANES;
}

ALWAYS_INLINE vfloat load_tile_vector(const float *matrix, tile_place place, size_t r, size_t v) {
  return vload_upto(matrix + place.offset + r * place.stride + v * LANES, lanes_of(place, v));
}

/* Leaves the activation to the caller: see activate. */
ALWAYS_INLINE void finish_tile(vtile tile, tile_place place, const ol_epilogue *ep, float *result) {
  if (ep->bias) {
    FOR_EACH_VECTOR(place, r, v) {
      tile[r][v] += vload_upto(ep->bias + place.column + v * LANES, lanes_of(place, v));
    }
  }
  if (ep->addend) {
    FOR_EACH_VECTOR(place, r, v) {
      tile[r][v] += load_tile_vector(ep->addend, place, r, v);
    }
  }
  if (ep->clamps) {
    FOR_EACH_VECTOR(place, r, v) {
      tile[r][v] = vclamp(tile[r][v], vsplat(ep->bounds.min), vsplat(ep->bounds.max));
    }
  }
  if (ep->gate) {
    FOR_EACH_VECTOR(place, r, v) {
      tile[r][v] = vgate(tile[r][v], load_tile_vector(ep->gate, place, r, v),
                         vsplat(ep->gate_bounds.min), vsplat(ep->gate_bounds.max));
    }
  }
  FOR_EACH_VECTOR(place, r, v) {
    vstore_upto(result + place.offset + r * place.stride + v * LANES, tile[r][v],
                lanes_of(place, v));
  }
}

/* For rows that have just been stored, and are still in the cache. */
static inline void activate(const ol_epilogue *ep, float *result, size_t rows, size_t columns,
                            size_t stride) {
  for (size_t r = 0; ep->activation && r < rows; r++) {
    ep->activation(columns, result + r * stride, result + r * stride);
  }
}

#endif
