/* PBM, PGM and PPM, as text (P1 to P3) and as bytes (P4 to P6). */
#include "ops/image/decoder/decoder.h"

typedef struct {
  const uint8_t *next, *end;
  bool is_text, is_bitmap;
  int64_t white;
} pnm_reader;

static void skip_blanks(pnm_reader *r) {
  for (bool in_comment = false; r->next < r->end; r->next++) {
    in_comment = *r->next == '#' || (in_comment && *r->next != '\n' && *r->next != '\r');
    if (!in_comment && *r->next > ' ') return;
  }
}

/* -1 if there is none. */
static int64_t read_number(pnm_reader *r, int most_digits) {
  int64_t number = -1;
  skip_blanks(r);
  for (; most_digits-- && r->next < r->end && *r->next >= '0' && *r->next <= '9'; r->next++) {
    number = OL_MAX(number, 0) * 10 + (*r->next - '0');
  }
  return number;
}

enum { MOST_DIGITS = 18 };

/* -1 if there is none. In a bitmap, 1 is black. */
static int64_t read_sample(pnm_reader *r, int64_t column, int64_t columns) {
  if (r->is_text) return read_number(r, r->is_bitmap ? 1 : MOST_DIGITS);
  if (r->end - r->next < (r->white > UINT8_MAX ? 2 : 1)) return -1;
  int64_t sample = *r->next;
  if (r->is_bitmap) {
    if (column % 8 == 7 || column == columns - 1) r->next++;
    return sample >> (7 - column % 8) & 1;
  }
  r->next++;
  return r->white > UINT8_MAX ? sample << 8 | *r->next++ : sample;
}

static bool read_row(pnm_reader *r, int64_t columns, bool coloured, uint8_t *rgb) {
  for (int64_t column = 0; column < columns; column++, rgb += 3) {
    for (size_t i = 0; i < (coloured ? 3U : 1U); i++) {
      int64_t sample = read_sample(r, column, columns);
      if (sample < 0 || sample > r->white) return false;
      if (r->is_bitmap) sample = !sample;
      rgb[i] = (uint8_t)(r->white == UINT8_MAX ? sample
                                               : (sample * UINT8_MAX + r->white / 2) / r->white);
    }
    if (!coloured) rgb[1] = rgb[2] = rgb[0];
  }
  return true;
}

ol_status ol_decode_pnm(const uint8_t *file, size_t size, ol_picture *picture) {
  if (size < 2 || file[1] < '1' || file[1] > '6') return NULL;
  int kind = file[1] - '0';
  pnm_reader r = {file + 2, file + size, .is_text = kind <= 3, .is_bitmap = kind % 3 == 1};
  int64_t columns = read_number(&r, MOST_DIGITS);
  int64_t rows = read_number(&r, MOST_DIGITS);
  r.white = r.is_bitmap ? 1 : read_number(&r, MOST_DIGITS);
  if (columns < 1 || rows < 1 || r.white < 1 || r.white > UINT16_MAX || r.next == r.end)
    return NULL;
  r.next++; /* one blank ends the header */
  OL_TRY(ol_picture_check_size(rows, columns));
  /* A pixel takes at least a bit, so that a header alone cannot claim memory. */
  if (r.end - r.next < (rows * columns + 7) / 8) return NULL;
  OL_TRY(ol_picture_start(picture, rows, columns));
  for (int64_t row = 0; row < rows; row++) {
    if (!read_row(&r, columns, kind % 3 == 0, (uint8_t *)picture->pixels->data + row * columns * 3))
      return NULL;
  }
  picture->complete = true;
  return NULL;
}
