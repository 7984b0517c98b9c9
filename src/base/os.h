/* The system's calls on files and pages, which posix/ and windows/ implement for the rest of this
 * folder. Paths are UTF-8. */
#ifndef OL_BASE_OS_H
#define OL_BASE_OS_H

#include <errno.h>
#include <time.h>

#include "base/common.h"
#include "base/platform.h"

/* 0, an errno value, or the negative of a code of the system's own that has none. */
typedef int ol_os_error;

typedef struct {
  char text[256];
} ol_reason;

ol_reason ol_os_reason(ol_os_error error);

/* ==== Open files ============================================================================== */

/* Does not wait for the writer of a named pipe. */
ol_os_error ol_os_open_to_read(const char *path, int *descriptor);

/* For reading too. Makes the file if need be. */
ol_os_error ol_os_open_to_append(const char *path, int *descriptor);

/* Fails if there is such a file. Gives it the permissions of the file `like`, if there is one. */
ol_os_error ol_os_create(const char *path, const char *like, int *descriptor);

/* A file that goes when it is closed and unmapped. */
ol_os_error ol_os_create_scratch(const char *folder, int *descriptor);

ol_os_error ol_os_close(int descriptor);

/* Reads some of `size` bytes, and none only at the end of the file. */
ol_os_error ol_os_read(int descriptor, uint64_t offset, void *target, size_t size, size_t *count);

/* Writes all the bytes at the end, or fails and leaves the first *count. */
ol_os_error ol_os_append(int descriptor, ol_bytes bytes, size_t *count);

/* Removes the bytes that were last written at the end. */
ol_os_error ol_os_take_back(int descriptor, size_t count);

/* Returns once the file's bytes are on the disk. */
ol_os_error ol_os_sync(int descriptor);

typedef enum { OL_REGULAR_FILE, OL_FOLDER, OL_SPECIAL_FILE } ol_file_kind;

typedef struct {
  ol_file_kind kind;
  uint64_t size;
  uint64_t device, serial;   /* the serial is 0 where these facts may not tell a change */
  uint64_t written, changed; /* in nanoseconds since 1970; the second covers its metadata too */
} ol_file_facts;

ol_os_error ol_os_describe(int descriptor, ol_file_facts *facts);

/* Read-only. The mapping outlives the descriptor. */
ol_os_error ol_os_map(int descriptor, size_t size, const void **data);
void ol_os_unmap(ol_bytes mapping);
void ol_os_evict(ol_bytes part);

/* ==== Names =================================================================================== */

/* The length of what a path that is not relative starts with, such as "/" or "C:\". */
size_t ol_os_root_length(const char *path);

/* Both follow links. A resolved path has forward slashes. */
ol_os_error ol_os_kind(const char *path, ol_file_kind *kind);
ol_os_error ol_os_resolve(const char *path, char resolved[OL_PATH_SIZE]);

/* Either file may be mapped, and the mappings keep their bytes. A file at `to` is replaced. */
ol_os_error ol_os_rename(const char *from, const char *to);
ol_os_error ol_os_remove(const char *path);

ol_os_error ol_os_make_folder(const char *path);
ol_os_error ol_os_remove_folder(const char *path);

/* ==== Memory and time ========================================================================= */

#define OL_HUGE_PAGE ((size_t)2 << 20)

/* Zeroed, and on huge pages where any process may have them. NULL on failure. */
void *ol_os_allocate_pages(size_t size);
void ol_os_free_pages(void *block, size_t size);

/* From the C library's heap, aligned to OL_ALIGNMENT. NULL on failure. */
void *ol_os_allocate_aligned(size_t size);
void ol_os_free_aligned(void *block);

void ol_os_trim_heap(void);

/* Zeroed on failure. */
struct tm ol_os_local_time(time_t seconds);

#endif
