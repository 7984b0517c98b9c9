/* Each transform is one along the rows and one along the columns. They evaluate polynomials at 0,
 * +-NEAR, +-FAR and infinity, points which keep the rounding errors smallest. Tiles of side 3 do
 * without the last. */
#include "kernels/winograd.h"

#include "kernels/simd/finish.h"

#define PANEL (2 * LANES)
#define WIDEST ((size_t)6)

#define NEAR 0.70710678f
#define FAR 1.41421356f
#define NEAR_SQUARED 0.5f
#define FAR_SQUARED 2.0f

/* One over the product of a point's distances to the others. */
#define NEAR_WEIGHT (-2.0f / 3)
#define FAR_WEIGHT (1.0f / 6)

typedef vfloat line[WIDEST];

/* `side` is always a constant, so that what it does not need folds away. */
#define BY_SIDE(tiling, function, ...) \
  ((tiling)->side == 4 ? function(4, __VA_ARGS__) : function(3, __VA_ARGS__))

/* NOLINTBEGIN(bugprone-macro-parentheses): i is a name being declared. */
#define EACH(i, count) UNROLL for (size_t i = 0; i < (count); i++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* a + factor * b */
ALWAYS_INLINE vfloat plus(vfloat a, float factor, vfloat b) {
  return vfma(vsplat(factor), b, a);
}

/* The values at a point and at its negative, from the even and odd parts. */
ALWAYS_INLINE void at_both(vfloat even, float point, vfloat odd, vfloat *to) {
  to[0] = plus(even, point, odd);
  to[1] = plus(even, -point, odd);
}

ALWAYS_INLINE void input_line(size_t side, const line d, line to) {
  const float both = NEAR_SQUARED + FAR_SQUARED;
  to[0] = plus(d[0] + d[4], -both, d[2]);
  at_both(plus(d[4], -FAR_SQUARED, d[2]), NEAR, plus(d[3], -FAR_SQUARED, d[1]), to + 1);
  at_both(plus(d[4], -NEAR_SQUARED, d[2]), FAR, plus(d[3], -NEAR_SQUARED, d[1]), to + 3);
  if (side == 4) to[5] = plus(d[1] + d[5], -both, d[3]);
}

ALWAYS_INLINE void filter_line(const line g, line to) {
  to[0] = g[0];
  at_both(plus(g[0], NEAR_SQUARED, g[2]) * NEAR_WEIGHT, NEAR * NEAR_WEIGHT, g[1], to + 1);
  at_both(plus(g[0], FAR_SQUARED, g[2]) * FAR_WEIGHT, FAR * FAR_WEIGHT, g[1], to + 3);
  to[5] = g[2];
}

ALWAYS_INLINE void output_line(size_t side, const line m, line to) {
  vfloat near_sum = m[1] + m[2], near_difference = m[1] - m[2];
  vfloat far_sum = m[3] + m[4], far_difference = m[3] - m[4];
  to[0] = m[0] + near_sum + far_sum;
  to[1] = plus(near_difference * NEAR, FAR, far_difference);
  to[2] = plus(near_sum * NEAR_SQUARED, FAR_SQUARED, far_sum);
  if (side == 4) {
    to[3] =
        plus(plus(m[5], NEAR * NEAR_SQUARED, near_difference), FAR * FAR_SQUARED, far_difference);
  }
}

ALWAYS_INLINE void output_gradient_line(size_t side, const line y, line to) {
  to[0] = y[0];
  vfloat near_odd = side == 4 ? plus(y[1], NEAR_SQUARED, y[3]) : y[1];
  vfloat far_odd = side == 4 ? plus(y[1], FAR_SQUARED, y[3]) : y[1];
  at_both(plus(y[0], NEAR_SQUARED, y[2]), NEAR, near_odd, to + 1);
  at_both(plus(y[0], FAR_SQUARED, y[2]), FAR, far_odd, to + 3);
  if (side == 4) to[5] = y[3];
}

ALWAYS_INLINE void filter_gradient_line(size_t side, const line u, line to) {
  vfloat near_sum = (u[1] + u[2]) * NEAR_WEIGHT;
  vfloat far_sum = (u[3] + u[4]) * FAR_WEIGHT;
  to[0] = u[0] + near_sum + far_sum;
  to[1] = plus((u[1] - u[2]) * (NEAR * NEAR_WEIGHT), FAR * FAR_WEIGHT, u[3] - u[4]);
  to[2] = plus(near_sum * NEAR_SQUARED, FAR_SQUARED, far_sum);
  if (side == 4) to[2] += u[5];
}

ALWAYS_INLINE void column_of(line *rows, size_t count, size_t column, line to) {
  EACH(r, count) to[r] = rows[r][column];
}

ALWAYS_INLINE float *vector_at(ol_points points, size_t row, size_t column) {
  return points.data + row * points.row_stride + column / PANEL * points.panel_stride +
         column % PANEL;
}

/* The points of a line are neighbours. Each of these moves on past them. */
ALWAYS_INLINE void store_line(size_t side, const line values, float **to, size_t point_stride) {
  EACH(i, side + 2) {
    vstore(*to, values[i]);
    *to += point_stride;
    KEEP_IN_REGISTER(*to);
  }
}

ALWAYS_INLINE void load_line(size_t side, const float **from, size_t point_stride, line values) {
  EACH(i, side + 2) {
    values[i] = vload(*from);
    *from += point_stride;
    KEEP_IN_REGISTER(*from);
  }
}

/* A square of pixels, of which those from `first` to before `end` lie inside their image. */
typedef struct {
  int64_t origin; /* the element of its corner, which may lie outside */
  int64_t row_stride, pixel_stride;
  size_t first_row, end_row, first_column, end_column;
} square;

static inline size_t clamp_to(int64_t value, size_t largest) {
  return (size_t)OL_MIN(OL_MAX(value, 0), (int64_t)largest);
}

ALWAYS_INLINE square square_of(const ol_tiling *t, size_t tile, size_t side, bool is_patch) {
  size_t row = tile / t->across;
  int64_t height = is_patch ? t->input_height : t->output_height;
  int64_t width = is_patch ? t->input_width : t->output_width;
  int64_t depth = (int64_t)(is_patch ? t->channels : t->filters);
  int64_t y = (int64_t)(row % t->down * side) - (is_patch ? t->pad_top : 0);
  int64_t x = (int64_t)(tile % t->across * side) - (is_patch ? t->pad_left : 0);
  size_t size = is_patch ? side + 2 : side;
  return (square){(((int64_t)(row / t->down) * height + y) * width + x) * depth,
                  width * depth,
                  depth,
                  clamp_to(-y, size),
                  clamp_to(height - y, size),
                  clamp_to(-x, size),
                  clamp_to(width - x, size)};
}

/* Zeros stand in for what lies outside. */
ALWAYS_INLINE void load_pixels(const square *s, size_t size, size_t row, const float *channels,
                               size_t lanes, line to) {
  int64_t start = s->origin + (int64_t)row * s->row_stride;
  bool has_row = row >= s->first_row && row < s->end_row;
  if (has_row && s->first_column == 0 && s->end_column == size && lanes >= LANES) {
    EACH(i, size) to[i] = vload(channels + (start + (int64_t)i * s->pixel_stride));
    return;
  }
  EACH(i, size) {
    bool is_inside = has_row && i >= s->first_column && i < s->end_column;
    to[i] =
        is_inside ? vload_upto(channels + (start + (int64_t)i * s->pixel_stride), lanes) : vzero();
  }
}

/* Patches and gradients of tiles differ only in their size and their transform. */
ALWAYS_INLINE void spread_line(size_t side, bool is_patch, const line from, line to) {
  if (is_patch) {
    input_line(side, from, to);
  } else {
    output_gradient_line(side, from, to);
  }
}

ALWAYS_INLINE void spread(size_t side, bool is_patch, const ol_tiling *t, const float *image,
                          ol_tile_range range, ol_points to) {
  const size_t size = is_patch ? side + 2 : side;
  for (size_t tile = 0; tile < range.tiles; tile++) {
    const square s = square_of(t, range.tile + tile, side, is_patch);
    for (size_t c = 0; c < range.columns; c += LANES) {
      line rows[WIDEST], pixels, points;
      EACH(r, size) {
        load_pixels(&s, size, r, image + range.column + c, range.columns - c, pixels);
        spread_line(side, is_patch, pixels, rows[r]);
      }
      float *next = vector_at(to, tile, c);
      EACH(i, side + 2) {
        column_of(rows, size, i, pixels);
        spread_line(side, is_patch, pixels, points);
        store_line(side, points, &next, to.point_stride);
      }
    }
  }
}

static void input(const ol_tiling *tiling, const float *x, ol_tile_range range, ol_points to) {
  BY_SIDE(tiling, spread, /*is_patch=*/true, tiling, x, range, to);
}

static void output_gradient(const ol_tiling *tiling, const float *dy, ol_tile_range range,
                            ol_points to) {
  BY_SIDE(tiling, spread, /*is_patch=*/false, tiling, dy, range, to);
}

ALWAYS_INLINE void spread_filters(size_t side, const float *taps, size_t tap_stride,
                                  size_t channels, ol_points to) {
  for (size_t at = 0; at < channels * PANEL; at += LANES) {
    line rows[3], weights, points;
    EACH(r, 3) {
      EACH(i, 3) weights[i] = vload(taps + (3 * r + i) * tap_stride + at);
      filter_line(weights, rows[r]);
    }
    float *next = to.data + at;
    EACH(i, side + 2) {
      column_of(rows, 3, i, weights);
      filter_line(weights, points);
      store_line(side, points, &next, to.point_stride);
    }
  }
}

static void filters(const ol_tiling *tiling, const float *taps, size_t tap_stride, size_t channels,
                    ol_points to) {
  BY_SIDE(tiling, spread_filters, taps, tap_stride, channels, to);
}

ALWAYS_INLINE void store_pixels(size_t side, const square *s, size_t row, const line pixels,
                                size_t column, size_t lanes, const ol_epilogue *epilogue,
                                float *y) {
  size_t stride = (size_t)s->pixel_stride;
  size_t offset = (size_t)(s->origin + (int64_t)row * s->row_stride) + column;
  vtile tile;
  if (s->end_column == side && lanes >= LANES) {
    EACH(i, side) tile[i][0] = pixels[i];
    finish_tile(tile, (tile_place){side, 1, LANES, offset, column, stride}, epilogue, y);
    return;
  }
  line copy;
  EACH(i, side) copy[i] = pixels[i];
  for (size_t i = 0; i < s->end_column; i++) {
    tile[0][0] = copy[i];
    finish_tile(tile, (tile_place){1, 1, lanes, offset + i * stride, column, stride}, epilogue, y);
  }
}

ALWAYS_INLINE void gather(size_t side, const ol_tiling *t, ol_points from, ol_tile_range range,
                          const ol_epilogue *epilogue, float *y) {
  for (size_t tile = 0; tile < range.tiles; tile++) {
    const square s = square_of(t, range.tile + tile, side, /*is_patch=*/false);
    for (size_t c = 0; c < range.columns; c += LANES) {
      line columns[WIDEST], points, pixels;
      const float *next = vector_at(from, tile, c);
      EACH(i, side + 2) {
        load_line(side, &next, from.point_stride, points);
        output_line(side, points, columns[i]);
      }
      for (size_t r = 0; r < s.end_row; r++) {
        column_of(columns, side + 2, r, points);
        output_line(side, points, pixels);
        store_pixels(side, &s, r, pixels, range.column + c, range.columns - c, epilogue, y);
      }
    }
    for (int64_t r = 0; r < (int64_t)s.end_row; r++) {
      activate(epilogue, y + s.origin + r * s.row_stride + range.column, s.end_column,
               range.columns, t->filters);
    }
  }
}

static void output(const ol_tiling *tiling, ol_points from, ol_tile_range range,
                   const ol_epilogue *given, float *y) {
  const ol_epilogue epilogue = *given; /* a copy, which the stores cannot alias */
  BY_SIDE(tiling, gather, tiling, from, range, &epilogue, y);
}

ALWAYS_INLINE void gather_filters(size_t side, size_t tap_stride, ol_points from, size_t count,
                                  size_t channels, float *d_weights) {
  for (size_t filter = 0; filter < count; filter++) {
    for (size_t c = 0; c < channels; c += LANES) {
      line columns[WIDEST], points, taps;
      const float *next = vector_at(from, filter, c);
      EACH(i, side + 2) {
        load_line(side, &next, from.point_stride, points);
        filter_gradient_line(side, points, columns[i]);
      }
      float *to = d_weights + filter * OL_WINOGRAD_TAPS * tap_stride + c;
      EACH(r, 3) {
        column_of(columns, side + 2, r, points);
        filter_gradient_line(side, points, taps);
        EACH(i, 3) vstore_upto(to + (3 * r + i) * tap_stride, taps[i], channels - c);
      }
    }
  }
}

static void filter_gradient(const ol_tiling *tiling, ol_points from, size_t count, size_t channels,
                            float *d_weights) {
  BY_SIDE(tiling, gather_filters, tiling->channels, from, count, channels, d_weights);
}

const ol_winograd_kernels ISA_NAME(ol_winograd) = {input, filters, output, output_gradient,
                                                   filter_gradient};
