/* Forward Fourier transforms in float64, in O(n log n) for every length. */
#ifndef OL_OPS_SIGNAL_FFT_H
#define OL_OPS_SIGNAL_FFT_H

#include "base/arena.h"
#include "base/status.h"

/* The real part and the imaginary part. */
typedef double ol_complex __attribute__((vector_size(2 * sizeof(double)), aligned(sizeof(double))));

static inline ol_complex ol_conjugate(ol_complex z) {
  return z * (ol_complex){1, -1};
}

typedef struct {
  size_t length;
  size_t room; /* how many numbers each of the two buffers of a run must hold */

  size_t points;             /* of the complex transform: half the length for an even real signal */
  size_t size;               /* of the passes: `points`, or Bluestein's convolution */
  const ol_complex *roots;   /* of unity, `size` of them */
  const ol_complex *chirp;   /* NULL unless `points` has a large prime factor */
  const ol_complex *filter;  /* the spectrum that the convolution multiplies by */
  const ol_complex *unpacks; /* the roots that join the spectra of the even and the odd samples */
} ol_fft;

/* `length` is positive. `real` promises that the imaginary parts will be zero. */
ol_status ol_fft_plan(size_t length, bool real, ol_arena *arena, ol_fft *fft);

/* Overwrites both buffers, and returns the one that holds the spectrum. */
ol_complex *ol_fft_run(const ol_fft *fft, ol_complex *signal, ol_complex *spare);

#endif
