/* JPEG and PNG files as pixels. These may be called from any thread. */
#ifndef CLI_DATA_PICTURES_DECODE_H
#define CLI_DATA_PICTURES_DECODE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define WHITE 65535

typedef struct {
  size_t height, width, channels; /* grey or RGB; what was transparent lies on white */
  uint16_t *samples; /* row by row, a pixel's channels together; the caller frees them */
  int orientation;   /* as EXIF numbers it, from 1 */
} picture;

/* Both return NULL, or what is wrong, which the caller frees. A large JPEG is decoded at a fraction
 * of its size that leaves both sides at least `enough` pixels. */
char *picture_decode(const char *path, size_t enough, picture *p);

/* Reads only the first bytes. */
char *picture_check(const char *path);

/* A PNG file as a "data:" address, which the caller frees. NULL in a build without libpng. */
char *picture_as_address(size_t height, size_t width, size_t channels, const uint8_t *samples);

/* For the decoders, which return NULL or the reason. */
char *decode_jpeg(FILE *file, size_t enough, picture *p);
char *decode_png(FILE *file, picture *p);
char *picture_allocate(picture *p, size_t samples_per_pixel);
int exif_orientation(const uint8_t *tiff, size_t size);

#endif
