#include "kernels/norm.h"

#include "kernels/simd/finish.h"

#define WIDE (TILE_VECTORS * LANES)

/* The tiles here are one row of vectors, which moves down the matrix. */
ALWAYS_INLINE tile_place wide_tile(ol_norm_block block, size_t column) {
  return (tile_place){1, TILE_VECTORS, LANES, column, column, block.stride};
}

ALWAYS_INLINE tile_place narrow_tile(ol_norm_block block, size_t column) {
  return (tile_place){1, 1, block.columns - column, column, column, block.stride};
}

ALWAYS_INLINE vfloat load_columns(const float *vector, tile_place place, size_t v) {
  return vload_upto(vector + place.column + v * LANES, lanes_of(place, v));
}

ALWAYS_INLINE void store_columns(float *vector, tile_place place, size_t v, vfloat value) {
  vstore_upto(vector + place.column + v * LANES, value, lanes_of(place, v));
}

ALWAYS_INLINE void moments_tile(tile_place place, size_t rows, const float *x, float *means,
                                float *squares) {
  vfloat mean[TILE_VECTORS] = {0};
  vfloat square[TILE_VECTORS] = {0};
  for (size_t r = 0; r < rows; r++) {
    FOR_EACH_OF(place, v) mean[v] += load_tile_vector(x, place, r, v);
  }
  FOR_EACH_OF(place, v) mean[v] /= (float)rows;
  for (size_t r = 0; r < rows; r++) {
    FOR_EACH_OF(place, v) {
      vfloat distance = load_tile_vector(x, place, r, v) - mean[v];
      square[v] = vfma(distance, distance, square[v]);
    }
  }
  FOR_EACH_OF(place, v) {
    store_columns(means, place, v, mean[v]);
    store_columns(squares, place, v, square[v]);
  }
}

static void column_moments(ol_norm_block block, const float *x, float *means, float *squares) {
  size_t c = 0;
  for (; c + WIDE <= block.columns; c += WIDE) {
    moments_tile(wide_tile(block, c), block.rows, x, means, squares);
  }
  for (; c < block.columns; c += LANES) {
    moments_tile(narrow_tile(block, c), block.rows, x, means, squares);
  }
}

ALWAYS_INLINE void normalize_tile(tile_place place, size_t row, const float *x, const float *mean,
                                  const float *scale, const ol_epilogue *epilogue, float *y) {
  vtile tile;
  place.offset += row * place.stride;
  FOR_EACH_OF(place, v) {
    vfloat centred = load_tile_vector(x, place, 0, v) - load_columns(mean, place, v);
    tile[0][v] = centred * load_columns(scale, place, v);
  }
  finish_tile(tile, place, epilogue, y);
}

static void normalize_columns(ol_norm_block block, const float *x, const float *mean,
                              const float *scale, const ol_epilogue *given, float *y) {
  const ol_epilogue epilogue = *given;
  for (size_t r = 0; r < block.rows; r++) {
    size_t c = 0;
    for (; c + WIDE <= block.columns; c += WIDE) {
      normalize_tile(wide_tile(block, c), r, x, mean, scale, &epilogue, y);
    }
    for (; c < block.columns; c += LANES) {
      normalize_tile(narrow_tile(block, c), r, x, mean, scale, &epilogue, y);
    }
  }
  activate(&epilogue, y, block.rows, block.columns, block.stride);
}

/* Computing y again, with the forward pass's roundings, is cheaper than reading it. */
ALWAYS_INLINE vfloat gated_gradient(const ol_column_norm *norm, tile_place place, size_t v,
                                    vfloat centred, vfloat dy) {
  if (!norm->gated) return dy;
  vfloat y = centred * load_columns(norm->scale, place, v) + load_columns(norm->shift, place, v);
  return vgate(dy, y, vsplat(norm->bounds.min), vsplat(norm->bounds.max));
}

ALWAYS_INLINE void grad_sums_tile(tile_place place, size_t rows, const ol_column_norm *norm,
                                  const float *x, const float *dy, float *sums, float *products) {
  vfloat sum[TILE_VECTORS] = {0};
  vfloat product[TILE_VECTORS] = {0};
  for (size_t r = 0; r < rows; r++) {
    FOR_EACH_OF(place, v) {
      vfloat centred = load_tile_vector(x, place, r, v) - load_columns(norm->mean, place, v);
      vfloat gradient = gated_gradient(norm, place, v, centred, load_tile_vector(dy, place, r, v));
      sum[v] += gradient;
      product[v] = vfma(gradient, centred, product[v]);
    }
  }
  FOR_EACH_OF(place, v) {
    store_columns(sums, place, v, sum[v]);
    store_columns(products, place, v, product[v]);
  }
}

static void column_grad_sums(ol_norm_block block, const ol_column_norm *given, const float *x,
                             const float *dy, float *sums, float *products) {
  const ol_column_norm norm = *given;
  size_t c = 0;
  for (; c + WIDE <= block.columns; c += WIDE) {
    grad_sums_tile(wide_tile(block, c), block.rows, &norm, x, dy, sums, products);
  }
  for (; c < block.columns; c += LANES) {
    grad_sums_tile(narrow_tile(block, c), block.rows, &norm, x, dy, sums, products);
  }
}

ALWAYS_INLINE void grad_tile(tile_place place, size_t row, const ol_column_norm *norm,
                             const float *offset, const float *slope, const float *x,
                             const float *dy, float *dx) {
  FOR_EACH_OF(place, v) {
    vfloat centred = load_tile_vector(x, place, row, v) - load_columns(norm->mean, place, v);
    vfloat gradient = gated_gradient(norm, place, v, centred, load_tile_vector(dy, place, row, v));
    gradient -= vfma(centred, load_columns(slope, place, v), load_columns(offset, place, v));
    store_columns(dx + row * place.stride, place, v,
                  gradient * load_columns(norm->scale, place, v));
  }
}

static void column_grad(ol_norm_block block, const ol_column_norm *given, const float *offset,
                        const float *slope, const float *x, const float *dy, float *dx) {
  const ol_column_norm norm = *given;
  for (size_t r = 0; r < block.rows; r++) {
    size_t c = 0;
    for (; c + WIDE <= block.columns; c += WIDE) {
      grad_tile(wide_tile(block, c), r, &norm, offset, slope, x, dy, dx);
    }
    for (; c < block.columns; c += LANES) {
      grad_tile(narrow_tile(block, c), r, &norm, offset, slope, x, dy, dx);
    }
  }
}

typedef struct {
  float mean, inverse_deviation;
} row_moments;

static row_moments moments_of_row(size_t length, float epsilon, const float *x) {
  vfloat sums = vzero();
  for (size_t i = 0; i < length; i += LANES) sums += vload_upto(x + i, length - i);
  float mean = vsum(sums) / (float)length;
  vfloat squares = vzero();
  for (size_t i = 0; i < length; i += LANES) {
    vfloat distance = vfirst(vload_upto(x + i, length - i) - mean, length - i, vzero());
    squares = vfma(distance, distance, squares);
  }
  return (row_moments){mean, 1.0f / sqrtf(vsum(squares) / (float)length + epsilon)};
}

static void normalize_row(size_t length, float epsilon, const float *x, const float *gamma,
                          const float *beta, float *y) {
  row_moments m = moments_of_row(length, epsilon, x);
  for (size_t i = 0; i < length; i += LANES) {
    size_t left = length - i;
    vfloat value = (vload_upto(x + i, left) - m.mean) * m.inverse_deviation;
    if (gamma) value *= vload_upto(gamma + i, left);
    if (beta) value += vload_upto(beta + i, left);
    vstore_upto(y + i, value, left);
  }
}

static void row_grad(size_t length, float epsilon, const float *x, const float *gamma,
                     const float *dy, float *dx, float *d_gamma, float *d_beta) {
  row_moments m = moments_of_row(length, epsilon, x);
  vfloat sums = vzero();
  vfloat products = vzero();
  for (size_t i = 0; i < length; i += LANES) {
    size_t left = length - i;
    vfloat normal = vfirst((vload_upto(x + i, left) - m.mean) * m.inverse_deviation, left, vzero());
    vfloat gradient = vload_upto(dy + i, left);
    vstore_upto(d_gamma + i, vfma(gradient, normal, vload_upto(d_gamma + i, left)), left);
    vstore_upto(d_beta + i, gradient + vload_upto(d_beta + i, left), left);
    if (gamma) gradient *= vload_upto(gamma + i, left);
    vstore_upto(dx + i, gradient, left);
    sums += gradient;
    products = vfma(gradient, normal, products);
  }

  float offset = vsum(sums) / (float)length;
  float slope = vsum(products) / (float)length;
  for (size_t i = 0; i < length; i += LANES) {
    size_t left = length - i;
    vfloat normal = (vload_upto(x + i, left) - m.mean) * m.inverse_deviation;
    vfloat gradient = vload_upto(dx + i, left) - vfma(normal, vsplat(slope), vsplat(offset));
    vstore_upto(dx + i, gradient * m.inverse_deviation, left);
  }
}

const ol_norm_kernels ISA_NAME(ol_norm) = {column_moments, normalize_columns, column_grad_sums,
                                           column_grad,    normalize_row,     row_grad};
