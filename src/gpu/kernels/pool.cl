/* Pooling. */

FUNCTION int32_t counted_taps(const axis_params a, int32_t output, int with_padding) {
  int32_t low = with_padding ? -a.pad : 0;
  int32_t high = with_padding ? a.input + a.end_pad : a.input;
  int32_t count = 0;
  for (int32_t t = 0; t < a.taps; t++) {
    int32_t at = output * a.stride + t * a.dilation - a.pad;
    count += at >= low && at < high;
  }
  return count;
}

FUNCTION float share_of_each_tap(const window_params w, const pixel output) {
  if (w.pool == POOL_SUM) return 1.0f;
  int with_padding = w.pool == POOL_AVERAGE_WITH_PADDING;
  int32_t count = counted_taps(w.axes[0], output.z, with_padding) *
                  counted_taps(w.axes[1], output.y, with_padding) *
                  counted_taps(w.axes[2], output.x, with_padding);
  return count ? 1.0f / (float)count : 0.0f;
}

/* y, x */
KERNEL(pool, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t channel = i % p.channels;
  pixel own = output_pixel(p, i / p.channels);
  uint32_t kind = p.pool == POOL_MAX ? REDUCE_MAX : REDUCE_SUM;
  float total = p.pool == POOL_MAX ? -INFINITY : 0.0f;
  FOR_EACH_TAP(t, p) {
    int32_t from = read_by(p, own, t);
    if (from >= 0) total = combined(kind, total, BUFFER(float, 1)[from * p.channels + channel]);
  }
  BUFFER(float, 0)[i] = p.pool == POOL_MAX ? total : total * share_of_each_tap(p, own);
}

/* The first tap of a window that reads `largest`; `x` starts at the channel. */
FUNCTION int32_t winning_tap(const window_params w, const pixel output, const GLOBAL float *x,
                             float largest) {
  FOR_EACH_TAP(t, w) {
    int32_t from = read_by(w, output, t);
    if (from >= 0 && x[from * w.channels] == largest) return t.image;
  }
  return -1;
}

/* dx, dy, and for maxima x and y */
KERNEL(pool_grad, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  const GLOBAL float *x = BUFFER(float, 2);
  uint32_t channel = i % p.channels;
  pixel own = input_pixel(p, i / p.channels);
  float sum = 0.0f;
  FOR_EACH_TAP(t, p) {
    int32_t reader = reader_of(p, own, t);
    if (reader < 0) continue;
    uint32_t at = reader * p.channels + channel;
    if (p.pool != POOL_MAX) {
      sum += BUFFER(float, 1)[at] * share_of_each_tap(p, output_pixel(p, reader));
    } else if (x[i] == BUFFER(float, 3)[at] &&
               winning_tap(p, output_pixel(p, reader), x + channel, x[i]) == t.image) {
      sum += BUFFER(float, 1)[at];
    }
  }
  BUFFER(float, 0)[i] = sum;
}
