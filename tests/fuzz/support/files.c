#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "support/checks.h"

void *fuzz_copy(const void *data, size_t size) {
  void *copy = malloc(size ? size : 1);
  FUZZ_CHECK(copy);
  return size ? memcpy(copy, data, size) : copy;
}

void fuzz_read_file(const char *path, fuzz_seed_fn *take) {
  ol_bytes mapping;
  FUZZ_OK(ol_file_map(path, &mapping));
  take(mapping.data, mapping.size);
  ol_file_unmap(mapping);
}

void fuzz_write_file(const char *path, const void *data, size_t size) {
  FILE *file = fopen(path, "wb");
  FUZZ_CHECK(file);
  FUZZ_CHECK(!size || fwrite(data, 1, size, file) == size);
  FUZZ_CHECK(fclose(file) == 0);
}
