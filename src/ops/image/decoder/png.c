/* PNG, by libpng. Samples come out as they are stored: no gamma is applied, and alpha is dropped.
 */
#include <png.h>
#include <string.h>

#include "base/memory.h"
#include "ops/image/decoder/decoder.h"

typedef struct {
  const uint8_t *next;
  size_t left;
  bool out_of_memory;
} png_source;

static void give_up(png_structp png, png_const_charp message) {
  png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {}

static png_voidp allocate(png_structp png, png_alloc_size_t size) {
  void *block = ol_alloc(1, size);
  if (!block) ((png_source *)png_get_mem_ptr(png))->out_of_memory = true;
  return block;
}

static void release(png_structp png, png_voidp block) {
  ol_free(block);
}

static void read_bytes(png_structp png, png_bytep to, size_t size) {
  png_source *source = png_get_io_ptr(png);
  if (size > source->left) png_error(png, "the file is cut short");
  memcpy(to, source->next, size);
  source->next += size;
  source->left -= size;
}

static ol_status read_pixels(png_structp png, png_infop info, ol_picture *picture) {
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ol_picture_start has the limit */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* skips text and profiles */
  png_read_info(png, info);
  size_t rows = png_get_image_height(png, info);
  size_t columns = png_get_image_width(png, info);
  OL_TRY(ol_picture_start(picture, (int64_t)rows, (int64_t)columns));
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  png_set_gray_to_rgb(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) != columns * 3) return NULL;
  for (int pass = 0; pass < passes; pass++) {
    for (size_t row = 0; row < rows; row++) {
      png_read_row(png, (uint8_t *)picture->pixels->data + row * columns * 3, NULL);
    }
  }
  picture->complete = true;
  return NULL;
}

static ol_status try_reading(png_structp png, png_infop info, ol_picture *picture) {
  if (setjmp(png_jmpbuf(png))) return NULL;
  return read_pixels(png, info, picture);
}

ol_status ol_decode_png(const uint8_t *file, size_t size, ol_picture *picture) {
  png_source source = {file, size};
  png_structp png = png_create_read_struct_2(PNG_LIBPNG_VER_STRING, NULL, give_up, ignore_warning,
                                             &source, allocate, release);
  png_infop info = png ? png_create_info_struct(png) : NULL;
  if (info) png_set_read_fn(png, &source, read_bytes);
  ol_status status = info ? try_reading(png, info, picture) : ol_out_of_memory();
  png_destroy_read_struct(&png, &info, NULL);
  return !status && source.out_of_memory ? ol_out_of_memory() : status;
}
