#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "data/pictures/decode.h"

#define ADDRESS_PREFIX "data:image/png;base64,"

static void leave(png_structp png, png_const_charp reason) {
  *(char **)png_get_error_ptr(png) = format_text("%s", reason);
  png_longjmp(png, 1);
}

static void pass_over(png_structp png, png_const_charp warning) {}

/* Each pixel ends in its opacity, which goes. */
static void lay_on_white(picture *p) {
  const uint16_t *from = p->samples;
  uint16_t *to = p->samples;
  for (size_t i = 0; i < p->height * p->width; i++, from += p->channels + 1) {
    uint32_t opacity = from[p->channels];
    for (size_t c = 0; c < p->channels; c++) {
      *to++ = (uint16_t)(WHITE - (WHITE - from[c]) * opacity / WHITE);
    }
  }
}

/* Samples keep their 16 bits, and no gamma is applied. */
static char *decode(png_structp png, png_infop info, picture *p) {
  png_read_info(png, info);
  png_set_expand_16(png);
  png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  size_t stored_channels = png_get_channels(png, info);
  p->height = png_get_image_height(png, info);
  p->width = png_get_image_width(png, info);
  p->channels = stored_channels < 3 ? 1 : 3;
  char *reason = picture_allocate(p, stored_channels);
  if (reason) return reason;
  for (size_t row = 0; row < (size_t)passes * p->height; row++) {
    png_read_row(png, (png_bytep)(p->samples + row % p->height * p->width * stored_channels), NULL);
  }
  png_read_end(png, info);
  if (stored_channels > p->channels) lay_on_white(p);
  png_uint_32 size;
  png_bytep exif;
  if (png_get_eXIf_1(png, info, &size, &exif)) p->orientation = exif_orientation(exif, size);
  return NULL;
}

static void decode_or_explain(png_structp png, png_infop info, picture *p, char **reason) {
  if (setjmp(png_jmpbuf(png)) == 0) *reason = decode(png, info, p);
}

char *decode_png(FILE *file, picture *p) {
  char *reason = NULL;
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, (void *)&reason, leave, pass_over);
  png_infop info = png_create_info_struct(png);
  if (!info) fail("out of memory");
  png_init_io(png, file);
  decode_or_explain(png, info, p, &reason);
  png_destroy_read_struct(&png, &info, NULL);
  return reason;
}

static void write_base64(const uint8_t *bytes, size_t size, char *to) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  for (size_t done = 0; done < size; done += 3) {
    size_t count = MIN(size - done, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; i++) bits = bits << 8 | (i < count ? bytes[done + i] : 0);
    for (size_t i = 0; i < 4; i++)
      *to++ = (char)(i <= count ? digits[bits >> (18 - 6 * i) & 63] : '=');
  }
}

char *picture_as_address(size_t height, size_t width, size_t channels, const uint8_t *samples) {
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)width,
                     .height = (png_uint_32)height,
                     .format = channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  uint8_t *file = allocate(size, 1);
  if (!png_image_write_to_memory(&image, file, &size, 0, samples, 0, NULL)) fail("out of memory");
  char *address = allocate(sizeof ADDRESS_PREFIX + (size + 2) / 3 * 4, 1);
  write_base64(file, size, stpcpy(address, ADDRESS_PREFIX));
  free(file);
  return address;
}
