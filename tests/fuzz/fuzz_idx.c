/* IDX files, plain and gzipped. */
#include "base/common.h"
#include "support/arrays.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fuzz_try_array(data, size);
  return 0;
}

void fuzz_make_seeds(fuzz_seed_fn *add) {
  static const struct {
    uint8_t code, width;
  } types[] = {{0x08, 1}, {0x09, 1}, {0x0b, 2}, {0x0c, 4}, {0x0d, 4}, {0x0e, 8}};
  for (size_t i = 0; i < OL_COUNT(types); i++) {
    uint8_t rank = i % 4;
    uint8_t file[128] = {0, 0, types[i].code, rank};
    size_t size = 4;
    for (int axis = 0; axis < rank; axis++, size += 4) file[size + 3] = 2;
    for (int left = types[i].width << rank; left; left--) file[size++] = (uint8_t)left;
    fuzz_add_array(add, file, size);
  }
}
