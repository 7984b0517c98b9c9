/* Reading files by mapping them, and scratch files that are then read alike. */
#ifndef OL_BASE_FILE_H
#define OL_BASE_FILE_H

#include "base/hash.h"
#include "base/status.h"

/* Maps a whole regular file, read-only. An empty file gives a size of zero. */
ol_status ol_file_map(const char *path, ol_bytes *mapping);

/* The same. Mappings with one identity are of the same file, unchanged. It is zero where that
 * cannot be promised. */
ol_status ol_file_map_identified(const char *path, ol_bytes *mapping, ol_hash *identity);

/* The same as ol_file_map, but the file stays open for ol_file_read_at, unless this fails. */
ol_status ol_file_open_mapped(const char *path, int *descriptor, ol_bytes *mapping);

ol_status ol_file_read_at(int descriptor, uint64_t offset, size_t size, void *target);
void ol_file_close(int descriptor);

/* A scratch file goes when it is closed and unmapped. `folder` is for messages
 * in the last two. */
ol_status ol_scratch_create(const char *folder, int *descriptor);
ol_status ol_scratch_append(int descriptor, const char *folder, ol_bytes bytes);
ol_status ol_scratch_map(int descriptor, const char *folder, ol_bytes *mapping);

void ol_file_unmap(ol_bytes mapping);

/* Gives the pages of part of a mapping back to the system. They come back if they are read. */
void ol_file_evict(ol_bytes part);

#endif
