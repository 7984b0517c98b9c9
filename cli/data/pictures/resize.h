/* A picture file in a model's format: upright, cut, resized and with its number of channels. */
#ifndef CLI_DATA_PICTURES_RESIZE_H
#define CLI_DATA_PICTURES_RESIZE_H

#include "data/preparation.h"

/* How training varies pictures. Zeroed, it does not. */
typedef struct {
  bool flips;
  double least_area; /* of a random part, as a share of the whole */
  uint64_t seed;
} variation;

/* Writes samples from 0 to 255. Returns NULL, or what is wrong, which the caller frees. */
char *picture_load(const char *path, const picture_format *format, variation v, float *to);

#endif
