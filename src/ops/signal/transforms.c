#include "ops/signal/transforms.h"

#include "ops/shape/strided.h"

static double load(const ol_fourier_args *a, const void *data, size_t index) {
  return a->wide ? ((const double *)data)[index] : ((const float *)data)[index];
}

static void store(const ol_fourier_args *a, void *data, size_t index, double number) {
  if (a->wide) {
    ((double *)data)[index] = number;
  } else {
    ((float *)data)[index] = (float)number;
  }
}

static size_t start_of(const ol_fourier_args *a, const ol_signal_layout *l, size_t transform) {
  return transform / a->inner * l->outer + transform % a->inner * l->inner;
}

static void read_signal(const ol_run *r, size_t transform, ol_complex *signal) {
  const ol_fourier_args a = *(const ol_fourier_args *)r->args;
  const size_t length = a.fft.length;
  const void *x = r->in[0], *window = a.windowed ? r->in[OL_WINDOW_INPUT] : NULL;
  size_t place = start_of(&a, &a.in, transform);
  for (size_t i = 0; i < a.in.count; i++, place += a.in.step) {
    ol_complex z = {load(&a, x, place), a.in.is_complex ? load(&a, x, place + 1) : 0};
    if (window) z *= load(&a, window, i);
    signal[i] = a.conjugates ? ol_conjugate(z) : z;
  }
  for (size_t i = a.in.count; i < length; i++) signal[i] = (ol_complex){0, 0};
  for (size_t i = 1; a.mirrors && 2 * i < length; i++) signal[length - i] = ol_conjugate(signal[i]);
}

static void write_result(const ol_run *r, size_t transform, const ol_complex *result) {
  const ol_fourier_args a = *(const ol_fourier_args *)r->args;
  const ol_complex scale =
      (ol_complex){1, a.conjugates ? -1 : 1} / (a.divides ? (double)a.fft.length : 1);
  size_t place = start_of(&a, &a.out, transform);
  for (size_t i = 0; i < a.out.count; i++, place += a.out.step) {
    ol_complex z = result[i] * scale;
    if (a.folds && i > 0 && 2 * i < a.fft.length) z *= 2;
    store(&a, r->out[0], place, z[0]);
    if (a.out.is_complex) store(&a, r->out[0], place + 1, z[1]);
  }
}

static void transform_range(const void *context, size_t begin, size_t end, size_t thread) {
  const ol_run *r = context;
  const ol_fft *fft = &((const ol_fourier_args *)r->args)->fft;
  ol_complex *signal = (ol_complex *)r->scratch + thread * 2 * fft->room;
  for (size_t i = begin; i < end; i++) {
    read_signal(r, i, signal);
    write_result(r, i, ol_fft_run(fft, signal, signal + fft->room));
  }
}

ol_status ol_run_transforms(const ol_run *r) {
  const ol_fourier_args *a = r->args;
  if (a->cleared_size) ol_zero_bytes(r->out[0], a->cleared_size, r->pool);
  ol_pool *pool = a->transforms > 1 ? r->pool : NULL;
  ol_parallel_ranges(pool, a->transforms, ol_grain(16 * a->fft.room), transform_range, r);
  return NULL;
}

ol_status ol_bind_transforms(ol_bind *c, int64_t length) {
  ol_fourier_args *a = c->args;
  a->wide = c->out->dtype == ORLOP_FLOAT64;
  OL_TRY(ol_fft_plan((size_t)length, !a->in.is_complex && !a->mirrors, c->arena, &a->fft));
  c->scratch_size = (a->transforms > 1 ? c->threads : 1) * 2 * a->fft.room * sizeof(ol_complex);
  return NULL;
}

ol_signal_layout ol_layout_along(const ol_type *type, int axis) {
  size_t parts = (size_t)type->dims[type->rank - 1];
  return (ol_signal_layout){.outer = ol_type_span(type, axis, type->rank),
                            .inner = parts,
                            .step = ol_type_span(type, axis + 1, type->rank),
                            .count = (size_t)type->dims[axis],
                            .is_complex = parts == 2};
}

ol_status ol_check_signal(const ol_type *x, bool must_be_real) {
  int64_t parts = x->rank < 2 ? 0 : x->dims[x->rank - 1];
  if (parts == 0 || parts > 2) {
    return OL_BAD_INPUT("the signal is %s, but needs a last axis of 1 or 2 after its own",
                        ol_describe(x).text);
  }
  return parts == 2 && must_be_real ? OL_BAD_INPUT("'onesided' needs a real signal") : NULL;
}

int64_t ol_bin_count(int64_t length, bool onesided) {
  if (!onesided) return length;
  return ol_known(length) ? length / 2 + 1 : OL_UNKNOWN;
}
