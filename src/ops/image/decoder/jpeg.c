/* JPEG, by libjpeg-turbo. */
#include <setjmp.h>
#include <stdio.h>

#include "ops/image/decoder/decoder.h"

/* This needs stdio.h before it. */
#include <jpeglib.h>

/* And this needs its version number. */
#include <jerror.h>

/* Each scan of a progressive file costs a pass over the image, and real ones have about ten. */
#define MOST_SCANS 500

typedef struct {
  struct jpeg_decompress_struct info;
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  jmp_buf escape;
} jpeg_reader;

static void give_up(j_common_ptr info) {
  longjmp(((jpeg_reader *)info->client_data)->escape, 1);
}

/* The library would print its warnings, and make up the rest of a file that is cut short. */
static void on_message(j_common_ptr info, int level) {
  if (info->err->msg_code == JWRN_JPEG_EOF) give_up(info);
}

static void on_progress(j_common_ptr info) {
  if (((jpeg_reader *)info->client_data)->info.input_scan_number > MOST_SCANS) give_up(info);
}

/* JPEG stores inks inverted, as Adobe's programs do. */
static void inks_to_rgb(const uint8_t *inks, size_t pixels, uint8_t *rgb) {
  for (size_t i = 0; i < pixels; i++, inks += 4) {
    for (size_t k = 0; k < 3; k++) *rgb++ = (uint8_t)((inks[k] * inks[3] + 127) / 255);
  }
}

static ol_status read_pixels(jpeg_reader *reader, const uint8_t *file, size_t size,
                             ol_picture *picture) {
  struct jpeg_decompress_struct *info = &reader->info;
  jpeg_create_decompress(info);
  info->progress = &reader->progress;
  jpeg_mem_src(info, file, size);
  jpeg_read_header(info, TRUE);
  OL_TRY(ol_picture_start(picture, info->image_height, info->image_width));
  bool has_inks = info->num_components == 4;
  info->out_color_space = has_inks ? JCS_CMYK : JCS_RGB;
  jpeg_start_decompress(info);
  JSAMPARRAY inks =
      info->mem->alloc_sarray((j_common_ptr)info, JPOOL_IMAGE, info->output_width * 4, 1);
  while (info->output_scanline < info->output_height) {
    JSAMPROW row =
        (uint8_t *)picture->pixels->data + (size_t)info->output_scanline * info->output_width * 3;
    if (jpeg_read_scanlines(info, has_inks ? inks : &row, 1) != 1) return NULL;
    if (has_inks) inks_to_rgb(inks[0], info->output_width, row);
  }
  picture->complete = true;
  return NULL;
}

static ol_status try_reading(jpeg_reader *reader, const uint8_t *file, size_t size,
                             ol_picture *picture) {
  if (setjmp(reader->escape) == 0) return read_pixels(reader, file, size, picture);
  switch (reader->errors.msg_code) {
    case JERR_OUT_OF_MEMORY:
      return ol_out_of_memory();
    case JERR_BAD_PRECISION:
    case JERR_SOF_UNSUPPORTED:
      return ol_error(ORLOP_UNSUPPORTED, "Orlop decodes only lossy JPEG of 8 bits");
    default:
      return NULL;
  }
}

ol_status ol_decode_jpeg(const uint8_t *file, size_t size, ol_picture *picture) {
  jpeg_reader reader = {.progress = {.progress_monitor = on_progress}};
  reader.info.client_data = &reader;
  reader.info.err = jpeg_std_error(&reader.errors);
  reader.errors.error_exit = give_up;
  reader.errors.emit_message = on_message;
  ol_status status = try_reading(&reader, file, size, picture);
  jpeg_destroy_decompress(&reader.info);
  return status;
}
