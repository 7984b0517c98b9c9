/* The decoders of BMP and PNM. JPEG and PNG are other libraries' work. */
#include <string.h>

#include "ops/image/decoder/decoder.h"
#include "support/checks.h"
#include "support/tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  ol_decode_fn *decode = data[0] == 'B' ? ol_decode_bmp : ol_decode_pnm;
  ol_picture picture = {0};
  if (fuzz_succeeded(decode(data, size, &picture)) && picture.complete) {
    fuzz_read_whole(picture.pixels);
  }
  /* Neither format has less than a bit for a pixel. */
  FUZZ_CHECK(!picture.pixels || orlop_tensor_size(picture.pixels) <= size * 8 * 3);
  orlop_tensor_release(picture.pixels);
  return 0;
}

static void put_number(uint8_t *at, uint32_t number) {
  memcpy(at, &number, sizeof number);
}

/* Three columns and two rows. What follows the header serves as its masks or its palette. */
static void add_bmp(fuzz_seed_fn *add, uint32_t header_size, uint8_t bits, uint8_t compression) {
  enum { DATA = 118, SIZE = DATA + 24, OLD_HEADER_SIZE = 12 };
  uint8_t file[SIZE] = "BM";
  for (size_t i = 14 + header_size; i < SIZE; i++) file[i] = i % 4;
  put_number(file + 10, DATA);
  put_number(file + 14, header_size);
  file[18] = 3;
  file[header_size == OLD_HEADER_SIZE ? 20 : 22] = 2;
  file[header_size == OLD_HEADER_SIZE ? 24 : 28] = bits;
  file[30] = compression;
  add(file, sizeof file);
}

void fuzz_make_seeds(fuzz_seed_fn *add) {
  static const char *const files[] = {
      "P1 3 2\n010\n1 1 0\n", "P2\n# a comment\n2 1 15\n3 15\n", "P3 1 2 255\n1 2 3 4 5 6\n",
      "P4 9 2\nabcd",         "P5 2 2 65535\nabcdefgh",          "P6 2 1 255\nabcdef"};
  static const char header_alone[] = "P6 11000 11000 255\n";
  add(header_alone, strlen(header_alone));
  for (size_t i = 0; i < OL_COUNT(files); i++) add(files[i], strlen(files[i]));
  static const uint8_t depths[] = {1, 4, 8, 16, 24, 32};
  for (size_t i = 0; i < OL_COUNT(depths); i++) add_bmp(add, 40, depths[i], 0);
  add_bmp(add, 12, 8, 0);
  add_bmp(add, 40, 16, 3);
}
