/* Uncompressed BMP, with a palette or with bit fields. */
#include "ops/image/decoder/decoder.h"

/* Places in the file. The oldest header is shorter, and has 16-bit sizes. */
enum {
  DATA_OFFSET = 10,
  HEADER = 14,
  WIDTH = 18,
  HEIGHT = 22,
  BITS = 28,
  COMPRESSION = 30,
  MASKS = 54
};
enum { OLD_HEIGHT = 20, OLD_BITS = 24, OLD_HEADER_SIZE = 12, HEADER_SIZE = 40 };
enum { UNCOMPRESSED = 0, BIT_FIELDS = 3 };

typedef struct {
  int64_t columns, rows; /* rows are stored from the bottom, unless this is negative */
  size_t bits, compression;
  size_t data, palette, entry_size, colours;
  uint32_t masks[3];
} bmp_header;

static uint32_t little_endian(const uint8_t *bytes, size_t count) {
  uint32_t number = 0;
  while (count--) number = number << 8 | bytes[count];
  return number;
}

static bool read_header(const uint8_t *file, size_t size, bmp_header *h) {
  if (size < HEADER + OLD_HEADER_SIZE) return false;
  size_t header_size = little_endian(file + HEADER, 4);
  bool old = header_size == OLD_HEADER_SIZE;
  h->data = little_endian(file + DATA_OFFSET, 4);
  h->palette = HEADER + header_size;
  if ((!old && header_size < HEADER_SIZE) || h->palette > h->data || h->data > size) return false;
  h->columns = (int32_t)little_endian(file + WIDTH, old ? 2 : 4);
  h->rows = (int32_t)little_endian(file + (old ? OLD_HEIGHT : HEIGHT), old ? 2 : 4);
  h->bits = little_endian(file + (old ? OLD_BITS : BITS), 2);
  h->compression = old ? UNCOMPRESSED : little_endian(file + COMPRESSION, 4);
  h->entry_size = old ? 3 : 4;
  h->colours = (h->data - h->palette) / h->entry_size;
  if (h->compression == BIT_FIELDS && h->data < MASKS + sizeof h->masks) return false;
  for (size_t i = 0; i < 3; i++) {
    uint32_t usual = h->bits == 16 ? 0x7c00U >> 5 * i : 0xff0000U >> 8 * i;
    h->masks[i] = h->compression == BIT_FIELDS ? little_endian(file + MASKS + 4 * i, 4) : usual;
  }
  return h->columns > 0 && h->rows != 0;
}

static uint8_t field_of(uint32_t pixel, uint32_t mask) {
  if (!mask) return 0;
  int shift = __builtin_ctz(mask);
  uint64_t field = (pixel & mask) >> shift;
  return (uint8_t)(mask >> shift == UINT8_MAX ? field : field * UINT8_MAX / (mask >> shift));
}

static bool read_row(const bmp_header *h, const uint8_t *file, const uint8_t *row, uint8_t *rgb) {
  for (size_t bit = 0; bit < (size_t)h->columns * h->bits; bit += h->bits) {
    uint32_t pixel = little_endian(row + bit / 8, ol_ceil_div(h->bits, 8));
    if (h->bits <= 8) {
      size_t index = pixel >> (8 - h->bits - bit % 8) & ((1U << h->bits) - 1);
      if (index >= h->colours) return false;
      const uint8_t *bgr = file + h->palette + index * h->entry_size;
      for (size_t i = 0; i < 3; i++) *rgb++ = bgr[2 - i];
    } else {
      for (size_t i = 0; i < 3; i++) *rgb++ = field_of(pixel, h->masks[i]);
    }
  }
  return true;
}

ol_status ol_decode_bmp(const uint8_t *file, size_t size, ol_picture *picture) {
  bmp_header h;
  if (!read_header(file, size, &h)) return NULL;
  if (h.compression != UNCOMPRESSED && h.compression != BIT_FIELDS) {
    return ol_error(ORLOP_UNSUPPORTED, "Orlop decodes only uncompressed BMP");
  }
  if (h.bits == 0 || h.bits > 32 || (h.bits < 8 ? 8 % h.bits : h.bits % 8)) return NULL;
  size_t rows = (size_t)(h.rows < 0 ? -h.rows : h.rows);
  size_t stride = ol_ceil_div((size_t)h.columns * h.bits, 32) * 4;
  if ((size - h.data) / stride < rows) return NULL;
  OL_TRY(ol_picture_start(picture, (int64_t)rows, h.columns));
  for (size_t i = 0; i < rows; i++) {
    const uint8_t *row = file + h.data + (h.rows < 0 ? i : rows - 1 - i) * stride;
    if (!read_row(&h, file, row, (uint8_t *)picture->pixels->data + i * (size_t)h.columns * 3))
      return NULL;
  }
  picture->complete = true;
  return NULL;
}
