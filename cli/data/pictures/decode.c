#include "data/pictures/decode.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"

#define MOST_PIXELS ((size_t)1 << 28)
#define ORIENTATION_TAG 0x112
#define ENTRY_SIZE 12

char *picture_allocate(picture *p, size_t samples_per_pixel) {
  if (p->width == 0 || p->height > MOST_PIXELS / p->width) {
    return format_text("at %zux%zu pixels it is too large", p->width, p->height);
  }
  p->samples = malloc(p->height * p->width * samples_per_pixel * sizeof *p->samples);
  return p->samples ? NULL : format_text("out of memory");
}

/* 0 past the end. */
static size_t read_tiff(const uint8_t *tiff, size_t size, size_t offset, size_t width) {
  size_t number = 0;
  for (size_t i = 0; offset <= size && width <= size - offset && i < width; i++) {
    number = number << 8 | tiff[offset + (tiff[0] == 'I' ? width - 1 - i : i)];
  }
  return number;
}

int exif_orientation(const uint8_t *tiff, size_t size) {
  size_t directory = read_tiff(tiff, size, 4, 4);
  for (size_t i = 0; i < read_tiff(tiff, size, directory, 2); i++) {
    size_t entry = directory + 2 + i * ENTRY_SIZE;
    if (read_tiff(tiff, size, entry, 2) != ORIENTATION_TAG) continue;
    size_t orientation = read_tiff(tiff, size, entry + 8, 2);
    return orientation >= 1 && orientation <= 8 ? (int)orientation : 1;
  }
  return 1;
}

/* The content tells the format, since a file's extension is often wrong. With no `p`, it stops
 * there.
 */
static char *read_picture(FILE *file, size_t enough, picture *p) {
  uint8_t start[4] = {0};
  if (fread(start, 1, sizeof start, file) == 0) return format_text("it is empty");
  bool is_png = memcmp(start, "\x89PNG", 4) == 0;
  if (!is_png && memcmp(start, "\xff\xd8", 2) != 0)
    return format_text("it is neither JPEG nor PNG");
  if (!p) return NULL;
#ifdef CLI_WITH_PICTURES
  fseek(file, 0, SEEK_SET);
  return is_png ? decode_png(file, p) : decode_jpeg(file, enough, p);
#else
  return format_text("this build of Orlop has no libjpeg and libpng");
#endif
}

static char *read_path(const char *path, size_t enough, picture *p) {
  FILE *file = fopen(path, "rbe");
  char *reason = file ? read_picture(file, enough, p) : format_text("%s", strerror(errno));
  if (file) fclose(file);
  char *problem = reason ? format_text("cannot read the picture '%s': %s", path, reason) : NULL;
  free(reason);
  return problem;
}

char *picture_decode(const char *path, size_t enough, picture *p) {
  *p = (picture){.orientation = 1};
  return read_path(path, enough, p);
}

char *picture_check(const char *path) {
  return read_path(path, 0, NULL);
}

#ifndef CLI_WITH_PICTURES
char *picture_as_address(size_t height, size_t width, size_t channels, const uint8_t *samples) {
  return NULL;
}
#endif
