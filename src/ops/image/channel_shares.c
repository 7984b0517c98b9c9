#include "ops/image/channel_shares.h"

/* Each task weighs all of its image's places again, so there are no more than the threads need. A
 * channel's sums do not depend on which task has it. */
ol_channel_shares ol_share_channels(size_t images, size_t channels, size_t threads) {
  size_t width = ol_round_up(ol_ceil_div(channels, ol_ceil_div(threads, images)), OL_LINE_FLOATS);
  return (ol_channel_shares){images * ol_ceil_div(channels, width), channels, width};
}

ol_channel_share ol_share_of(const ol_channel_shares *shares, size_t task) {
  size_t parts = ol_ceil_div(shares->channels, shares->width);
  size_t first = task % parts * shares->width;
  return (ol_channel_share){task / parts, first, OL_MIN(shares->width, shares->channels - first)};
}

void ol_clear_share(const ol_channel_shares *shares, ol_channel_share share, size_t pixels,
                    const ol_blender *blender, void *images) {
  for (size_t pixel = share.image * pixels; pixel < (share.image + 1) * pixels; pixel++) {
    size_t at = pixel * shares->channels + share.first;
    blender->fill(0, share.count, (char *)images + at * blender->element_size);
  }
}
