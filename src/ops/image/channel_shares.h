/* Where the data decide which pixels are read, any pixel's gradient may come from any output. So a
 * task owns some channels of one image, and adds their terms in the order of the outputs. */
#ifndef OL_OPS_IMAGE_CHANNEL_SHARES_H
#define OL_OPS_IMAGE_CHANNEL_SHARES_H

#include "ops/image/blend.h"

typedef struct {
  size_t count;           /* of tasks */
  size_t channels, width; /* of an image, and of a task */
} ol_channel_shares;

typedef struct {
  size_t image, first, count;
} ol_channel_share;

/* For at least one image and one channel. */
ol_channel_shares ol_share_channels(size_t images, size_t channels, size_t threads);
ol_channel_share ol_share_of(const ol_channel_shares *shares, size_t task);

/* Sets a share to zero, in channels-last images of `pixels` each. */
void ol_clear_share(const ol_channel_shares *shares, ol_channel_share share, size_t pixels,
                    const ol_blender *blender, void *images);

#endif
