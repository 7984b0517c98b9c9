/* Files and bytes for fuzz targets. Each function aborts if it fails. */
#ifndef FUZZ_SUPPORT_FILES_H
#define FUZZ_SUPPORT_FILES_H

#include <stdbool.h>

#include "driver/target.h"

/* For free(). */
void *fuzz_copy(const void *data, size_t size);

void fuzz_read_file(const char *path, fuzz_seed_fn *take);
void fuzz_write_file(const char *path, const void *data, size_t size);

/* Bytes that the library wrote, and that the holder frees with orlop_free. */
typedef struct {
  void *data;
  size_t size;
} fuzz_saved;

bool fuzz_are_same(fuzz_saved a, fuzz_saved b);

/* Hands them to `add`, and frees them. */
void fuzz_add_saved(fuzz_seed_fn *add, fuzz_saved saved);

/* An empty folder of this process's own, which goes when it exits. */
const char *fuzz_scratch_folder(void);

/* Writes a file there, and returns its path, which lasts until the next call. */
const char *fuzz_scratch_file(const char *name, const void *data, size_t size);

#endif
