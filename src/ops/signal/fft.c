/* Stockham's passes need no reordering, and serve lengths whose prime factors are small. Any other
 * length becomes a convolution of such a length, by Bluestein's identity. */
#include "ops/signal/fft.h"

#include <math.h>

enum { LARGEST_RADIX = 31 };

static ol_complex times_minus_i(ol_complex z) {
  return (ol_complex){z[1], -z[0]};
}

static ol_complex multiply(ol_complex a, ol_complex b) {
  return a * b[0] - times_minus_i(a) * b[1];
}

/* exp(-2 pi i k / n), exact at the quarter turns. */
static ol_complex unit_root(size_t k, size_t n) {
  double angle = M_PI_2 * (double)(4 * k % n) / (double)n;
  ol_complex root = {cos(angle), -sin(angle)};
  for (size_t turns = 4 * k / n; turns > 0; turns--) root = times_minus_i(root);
  return root;
}

/* The radix of the next pass over `length` points, or 0 if there is none. */
static size_t next_radix(size_t length) {
  if (length % 4 == 0) return 4;
  for (size_t radix = 2; radix <= LARGEST_RADIX; radix++) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

static bool is_smooth(size_t length) {
  for (size_t radix; (radix = next_radix(length)) != 0;) length /= radix;
  return length == 1;
}

/* Terms j and radix - j share their cosines, and have opposite sines. */
static inline __attribute__((always_inline)) void odd_butterfly(size_t radix,
                                                                const ol_complex *roots,
                                                                const ol_complex *x,
                                                                ol_complex *y) {
  y[0] = x[0];
  for (size_t k = 1; 2 * k < radix; k++) {
    ol_complex even = x[0], odd = {0, 0};
    for (size_t j = 1; 2 * j < radix; j++) {
      ol_complex root = roots[j * k % radix];
      even += (x[j] + x[radix - j]) * root[0];
      odd += (x[j] - x[radix - j]) * root[1];
    }
    y[0] += x[k] + x[radix - k];
    y[k] = even - times_minus_i(odd);
    y[radix - k] = even + times_minus_i(odd);
  }
}

static inline __attribute__((always_inline)) void butterfly(size_t radix, const ol_complex *roots,
                                                            const ol_complex *x, ol_complex *y) {
  if (radix == 2) {
    y[0] = x[0] + x[1];
    y[1] = x[0] - x[1];
  } else if (radix == 4) {
    ol_complex turned = times_minus_i(x[1] - x[3]);
    y[0] = (x[0] + x[2]) + (x[1] + x[3]);
    y[1] = (x[0] - x[2]) + turned;
    y[2] = (x[0] + x[2]) - (x[1] + x[3]);
    y[3] = (x[0] - x[2]) - turned;
  } else {
    odd_butterfly(radix, roots, x, y);
  }
}

/* Splits each of `count` interleaved transforms into `radix` shorter ones. It is inlined so that
 * the common radices unroll. */
static inline __attribute__((always_inline)) void split(const ol_fft *fft, size_t radix,
                                                        size_t count, const ol_complex *from,
                                                        ol_complex *to) {
  const size_t gap = fft->size / radix;
  ol_complex roots[LARGEST_RADIX], twiddles[LARGEST_RADIX], x[LARGEST_RADIX], y[LARGEST_RADIX];
  for (size_t j = 0; j < radix; j++) roots[j] = fft->roots[j * gap];
  for (size_t start = 0; start < gap; start += count) {
    for (size_t j = 1; j < radix; j++) twiddles[j] = fft->roots[j * start];
    for (size_t i = 0; i < count; i++) {
      for (size_t j = 0; j < radix; j++) x[j] = from[j * gap + start + i];
      butterfly(radix, roots, x, y);
      ol_complex *first = to + start * radix + i;
      first[0] = y[0];
      for (size_t j = 1; j < radix; j++) first[j * count] = multiply(y[j], twiddles[j]);
    }
  }
}

static ol_complex *run_passes(const ol_fft *fft, ol_complex *from, ol_complex *to) {
  for (size_t count = 1, radix; (radix = next_radix(fft->size / count)) != 0; count *= radix) {
    switch (radix) {
      case 2:
        split(fft, 2, count, from, to);
        break;
      case 3:
        split(fft, 3, count, from, to);
        break;
      case 4:
        split(fft, 4, count, from, to);
        break;
      case 5:
        split(fft, 5, count, from, to);
        break;
      default:
        split(fft, radix, count, from, to);
    }
    ol_complex *done = to;
    to = from;
    from = done;
  }
  return from;
}

/* The convolution's inverse transform is a forward one between two conjugations. */
static ol_complex *transform(const ol_fft *fft, ol_complex *signal, ol_complex *spare) {
  if (!fft->chirp) return run_passes(fft, signal, spare);
  for (size_t i = 0; i < fft->points; i++) signal[i] = multiply(signal[i], fft->chirp[i]);
  for (size_t i = fft->points; i < fft->size; i++) signal[i] = (ol_complex){0, 0};
  ol_complex *z = run_passes(fft, signal, spare);
  for (size_t i = 0; i < fft->size; i++) z[i] = ol_conjugate(multiply(z[i], fft->filter[i]));
  z = run_passes(fft, z, z == signal ? spare : signal);
  for (size_t i = 0; i < fft->points; i++) z[i] = multiply(ol_conjugate(z[i]), fft->chirp[i]);
  return z;
}

/* An even real signal is transformed at half the length, with its odd samples as imaginary parts.
 */
ol_complex *ol_fft_run(const ol_fft *fft, ol_complex *signal, ol_complex *spare) {
  if (!fft->unpacks) return transform(fft, signal, spare);
  const size_t half = fft->points;
  for (size_t i = 0; i < half; i++)
    signal[i] = (ol_complex){signal[2 * i][0], signal[2 * i + 1][0]};
  const ol_complex *z = transform(fft, signal, spare);
  ol_complex *spectrum = z == signal ? spare : signal;
  for (size_t k = 0; k < half; k++) {
    ol_complex mirrored = ol_conjugate(z[k ? half - k : 0]);
    ol_complex even = 0.5 * (z[k] + mirrored);
    ol_complex odd = multiply(times_minus_i(0.5 * (z[k] - mirrored)), fft->unpacks[k]);
    spectrum[k] = even + odd;
    spectrum[k + half] = even - odd;
  }
  return spectrum;
}

/* The first `count` of the nth roots of unity, or NULL if memory runs out. */
static ol_complex *make_roots(ol_arena *arena, size_t count, size_t n) {
  ol_complex *roots = OL_NEW(arena, ol_complex, count);
  for (size_t k = 0; roots && k < count; k++) roots[k] = unit_root(k, n);
  return roots;
}

static ol_status plan_convolution(ol_arena *arena, ol_fft *fft) {
  ol_complex *chirp = OL_NEW(arena, ol_complex, fft->points);
  ol_complex *filter = OL_NEW(arena, ol_complex, 2 * fft->size);
  if (!chirp || !filter) return ol_out_of_memory();
  for (size_t k = 0, square = 0; k < fft->points; k++) {
    chirp[k] = unit_root(square, 2 * fft->points);
    filter[k] = filter[k ? fft->size - k : 0] = ol_conjugate(chirp[k]) / (double)fft->size;
    square = (square + 2 * k + 1) % (2 * fft->points);
  }
  fft->chirp = chirp;
  fft->filter = run_passes(fft, filter, filter + fft->size);
  return NULL;
}

ol_status ol_fft_plan(size_t length, bool real, ol_arena *arena, ol_fft *fft) {
  bool packs = real && length % 2 == 0;
  size_t points = packs ? length / 2 : length, size = points;
  if (!is_smooth(points)) {
    for (size = 1; size < 2 * points - 1;) size *= 2;
  }
  *fft = (ol_fft){.length = length, .room = OL_MAX(length, size), .points = points, .size = size};
  fft->roots = make_roots(arena, size, size);
  if (packs && fft->roots) fft->unpacks = make_roots(arena, points, length);
  if (!fft->roots || (packs && !fft->unpacks)) return ol_out_of_memory();
  return size == points ? NULL : plan_convolution(arena, fft);
}
