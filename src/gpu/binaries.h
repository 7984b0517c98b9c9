/* Compiled kernels, kept on disk from one process to the next. They lie in the folder that
 * ORLOP_KERNEL_CACHE names, or else in orlop/kernels of the user's cache. The cache only saves
 * time, so nothing here fails: a file that is damaged or cannot be written is as good as absent. */
#ifndef OL_GPU_BINARIES_H
#define OL_GPU_BINARIES_H

#include "base/hash.h"

/* A binary that has been read. It is empty if there was none. */
typedef struct {
  ol_bytes mapping, binary;
} ol_kept_binary;

ol_kept_binary ol_binary_read(ol_hash key);
void ol_binary_release(ol_kept_binary kept);

void ol_binary_write(ol_hash key, ol_bytes binary);

#endif
