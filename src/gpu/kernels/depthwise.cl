/* Depthwise convolution. The weights are [tap, channel]. */

/* Element `i` of y from x, or going `backward`, of dx from dy. */
FUNCTION float weighted_sum(const window_params w, uint32_t i, const GLOBAL float *image,
                            const GLOBAL float *weights, int backward) {
  uint32_t channel = i % w.channels;
  pixel own = backward ? input_pixel(w, i / w.channels) : output_pixel(w, i / w.channels);
  float sum = 0.0f;
  FOR_EACH_TAP(t, w) {
    int32_t other = backward ? reader_of(w, own, t) : read_by(w, own, t);
    if (other >= 0)
      sum += image[other * w.channels + channel] * weights[t.image * w.channels + channel];
  }
  return sum;
}

/* y, x, weights, epilogue */
KERNEL(depthwise, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  BUFFER(float, 0)
  [i] = FINISHED(p.finish, weighted_sum(p, i, BUFFER(float, 1), BUFFER(float, 2), 0), i);
}

/* dx, dy, weights, epilogue */
KERNEL(depthwise_input_grad, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  BUFFER(float, 0)
  [i] = FINISHED(p.finish, weighted_sum(p, i, BUFFER(float, 1), BUFFER(float, 2), 1), i);
}

/* The weights' gradient from each chunk of pixels, dy, x */
KERNEL(depthwise_weight_grad, window_params) {
  SHARED float room[GROUP_SIZE];
  team crew = join_team(p.teams);
  uint32_t channel = crew.item % p.channels;
  uint32_t part = crew.item / p.channels;
  tap t = tap_at(p, part % p.taps);
  uint32_t first = part / p.taps * p.chunk;
  float sum = 0.0f;
  FOR_OWN(i, crew, first, lesser(first + p.chunk, p.pixels)) {
    int32_t from = read_by(p, output_pixel(p, i), t);
    if (from < 0) continue;
    sum +=
        BUFFER(float, 1)[i * p.channels + channel] * BUFFER(float, 2)[from * p.channels + channel];
  }
  sum = team_sum(room, crew, sum);
  if (crew.works && crew.lane == 0) BUFFER(float, 0)[crew.item] = sum;
}
