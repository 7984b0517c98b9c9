/* Files and bytes for fuzz targets. Each function aborts if it fails. */
#ifndef FUZZ_SUPPORT_FILES_H
#define FUZZ_SUPPORT_FILES_H

#include "driver/target.h"

/* For free(). */
void *fuzz_copy(const void *data, size_t size);

void fuzz_read_file(const char *path, fuzz_seed_fn *take);
void fuzz_write_file(const char *path, const void *data, size_t size);

#endif
