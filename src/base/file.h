/* Reading files by mapping them. */
#ifndef OL_BASE_FILE_H
#define OL_BASE_FILE_H

#include "base/hash.h"
#include "base/status.h"

/* Maps a whole regular file, read-only. An empty file gives a size of zero. */
ol_status ol_file_map(const char *path, ol_bytes *mapping);

/* The same. Mappings with one identity are of the same file, unchanged. It is zero where that
 * cannot be promised. */
ol_status ol_file_map_identified(const char *path, ol_bytes *mapping, ol_hash *identity);

void ol_file_unmap(ol_bytes mapping);

/* Gives the pages of part of a mapping back to the system. They come back if they are read. */
void ol_file_evict(ol_bytes part);

#endif
