/* The kernels' source code, which the build embeds. */
#ifndef OL_GPU_SOURCES_H
#define OL_GPU_SOURCES_H

#include "base/text.h"
#include "gpu/driver.h"

typedef struct {
  const char *name; /* of its file in kernels/ */
  const char *text;
} ol_source_file;

/* Ends with one that has no name. */
extern const ol_source_file ol_source_files[];

/* Adds what all kernels share to `source`, and then `files`: names with spaces between them. */
void ol_assemble_source(const ol_dialect *dialect, const char *files, ol_text *source);

#endif
