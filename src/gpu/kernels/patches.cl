/* Convolution by matrix products. Patches are [output pixel, group, tap, channel of the group]. */

/* patches, x */
KERNEL(gather_patches, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t row_length = p.taps * p.channels;
  uint32_t part = i % row_length / p.group_channels;
  uint32_t channel = part / p.taps * p.group_channels + i % p.group_channels;
  int32_t from = read_by(p, output_pixel(p, i / row_length), tap_at(p, part % p.taps));
  BUFFER(float, 0)[i] = from < 0 ? 0.0f : BUFFER(float, 1)[from * p.channels + channel];
}

/* dx, the patches' gradient, -, epilogue */
KERNEL(sum_patches, window_params) {
  uint32_t i = THREAD_ID;
  if (i >= p.count) return;
  uint32_t channel = i % p.channels;
  uint32_t column =
      channel / p.group_channels * p.taps * p.group_channels + channel % p.group_channels;
  pixel own = input_pixel(p, i / p.channels);
  float sum = 0.0f;
  FOR_EACH_TAP(t, p) {
    int32_t row = reader_of(p, own, t);
    if (row >= 0)
      sum += BUFFER(float, 1)[row * p.taps * p.channels + column + t.image * p.group_channels];
  }
  BUFFER(float, 0)[i] = FINISHED(p.finish, sum, i);
}
