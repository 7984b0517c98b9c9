/* Depthwise convolution. The weights are [tap, channel]. */

/* y, x, weights, epilogue */
KERNEL(depthwise, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t channel = i % p.channels;
  pixel own = output_pixel(p, i / p.channels);
  float sum = 0.0f;
  FOR_EACH_TAP(t, p) {
    int32_t from = read_by(p, own, t);
    if (from < 0) continue;
    sum += BUFFER(float, 1)[from * p.channels + channel] *
           BUFFER(float, 2)[t.image * p.channels + channel];
  }
  BUFFER(float, 0)[i] = FINISHED(p.finish, sum, i);
}

/* dx, dy, weights, epilogue */
KERNEL(depthwise_input_grad, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t channel = i % p.channels;
  pixel own = input_pixel(p, i / p.channels);
  float sum = 0.0f;
  FOR_EACH_TAP(t, p) {
    int32_t from = reader_of(p, own, t);
    if (from < 0) continue;
    sum += BUFFER(float, 1)[from * p.channels + channel] *
           BUFFER(float, 2)[t.image * p.channels + channel];
  }
  BUFFER(float, 0)[i] = FINISHED(p.finish, sum, i);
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
