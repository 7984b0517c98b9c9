#include <setjmp.h>
#include <string.h>

#include "base/common.h"
#include "base/format.h"
#include "data/pictures/decode.h"

/* These need stdio.h before them, and the second needs the first. */
#include <jpeglib.h>
/* clang-format off */
#include <jerror.h>
/* clang-format on */

#define EXIF_MARKER (JPEG_APP0 + 1)
#define EXIF_PREFIX "Exif\0"

typedef struct {
  struct jpeg_decompress_struct info;
  struct jpeg_error_mgr errors;
  jmp_buf on_error;
} decoder;

static void leave(j_common_ptr info) {
  longjmp(((decoder *)info)->on_error, 1);
}

/* Other warnings are common in pictures that are fine, but with these the library invents pixels.
 */
static void heed_warning(j_common_ptr info, int level) {
  if (info->err->msg_code == JWRN_JPEG_EOF || info->err->msg_code == JWRN_HIT_MARKER) leave(info);
}

static int orientation_of(const struct jpeg_decompress_struct *info) {
  const size_t prefix = sizeof EXIF_PREFIX;
  for (jpeg_saved_marker_ptr m = info->marker_list; m; m = m->next) {
    if (m->data_length < prefix || memcmp(m->data, EXIF_PREFIX, prefix) != 0) continue;
    return exif_orientation(m->data + prefix, m->data_length - prefix);
  }
  return 1;
}

/* Of four channels, each tells how much light its ink leaves, and the last is black's. */
static void widen_row(const JSAMPLE *from, size_t from_channels, const picture *p, uint16_t *to) {
  for (size_t x = 0; x < p->width; x++, from += from_channels) {
    unsigned light = from_channels == 4 ? from[3] : MAXJSAMPLE;
    for (size_t c = 0; c < p->channels; c++) {
      *to++ = (uint16_t)(from[c] * light * (WHITE / MAXJSAMPLE) / MAXJSAMPLE);
    }
  }
}

static char *decode(struct jpeg_decompress_struct *info, FILE *file, size_t enough, picture *p) {
  jpeg_create_decompress(info);
  jpeg_stdio_src(info, file);
  jpeg_save_markers(info, EXIF_MARKER, UINT16_MAX);
  jpeg_read_header(info, TRUE);
  *p = (picture){info->image_height, info->image_width, info->num_components == 1 ? 1 : 3,
                 .orientation = orientation_of(info)};
  char *reason =
      picture_allocate(p, p->channels); /* pages that a smaller one leaves cost nothing */
  if (reason) return reason;

  info->out_color_space = p->channels == 1            ? JCS_GRAYSCALE
                          : info->num_components == 4 ? JCS_CMYK
                                                      : JCS_RGB;
  while (info->scale_denom < 8 && MIN(p->height, p->width) / info->scale_denom >= 2 * enough) {
    info->scale_denom *= 2;
  }
  jpeg_start_decompress(info);
  p->height = info->output_height;
  p->width = info->output_width;
  size_t stored_channels = (size_t)info->output_components;
  JSAMPARRAY row = info->mem->alloc_sarray((j_common_ptr)info, JPOOL_IMAGE,
                                           (JDIMENSION)(p->width * stored_channels), 1);
  for (size_t y = 0; y < p->height; y++) {
    jpeg_read_scanlines(info, row, 1);
    widen_row(row[0], stored_channels, p, p->samples + y * p->width * p->channels);
  }
  return NULL;
}

static char *decode_or_explain(decoder *d, FILE *file, size_t enough, picture *p) {
  if (setjmp(d->on_error) == 0) return decode(&d->info, file, enough, p);
  char reason[JMSG_LENGTH_MAX];
  d->errors.format_message((j_common_ptr)&d->info, reason);
  return format_text("%s", reason);
}

char *decode_jpeg(FILE *file, size_t enough, picture *p) {
  decoder d = {0};
  d.info.err = jpeg_std_error(&d.errors);
  d.errors.error_exit = leave;
  d.errors.emit_message = heed_warning;
  char *reason = decode_or_explain(&d, file, enough, p);
  jpeg_destroy_decompress(&d.info);
  return reason;
}
