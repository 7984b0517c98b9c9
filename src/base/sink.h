/* A place to write bytes: a file that appears whole or not at all, a callback, or growing memory.
 * A sink keeps its first error, so writes need no checks. */
#ifndef OL_BASE_SINK_H
#define OL_BASE_SINK_H

#include <stdio.h>

#include "base/status.h"

/* A zeroed sink writes to memory. */
typedef struct {
  ol_status status;
  uint64_t size; /* bytes written so far */
  char *bytes;
  size_t capacity;
  size_t pending; /* for a file or a callback, `bytes` gather small writes */

  /* Of a file's sink. */
  char *path;
  char *temporary_path;
  int descriptor;
  bool is_open;

  /* Of a callback's sink. */
  orlop_write_fn *write;
  void *user;
  const char *name;
} ol_sink;

/* Starts a temporary file beside `path`. */
void ol_sink_open_file(ol_sink *sink, const char *path);

/* `name` is handed to the callback. It may be NULL, and is not copied. */
void ol_sink_open_callback(ol_sink *sink, orlop_write_fn *write, void *user, const char *name);

/* Makes room in a memory sink for `more` bytes. */
void ol_sink_reserve(ol_sink *sink, size_t more);

void ol_sink_write(ol_sink *sink, const void *bytes, size_t size);

/* Makes the sink fail with `status`, unless that is NULL or the sink has failed already. */
void ol_sink_fail(ol_sink *sink, ol_status status);

/* Gets a file's bytes onto the disk, so that only the rename is left to fail. */
void ol_sink_flush(ol_sink *sink);

/* Ends a file sink: renames the file into place, or after an error, removes it. */
ol_status ol_sink_finish_file(ol_sink *sink);

/* Ends two file sinks, of which `file` refers to `companion`. After an error in either, both paths
 * hold what they held before. */
ol_status ol_sink_finish_pair(ol_sink *file, ol_sink *companion);

ol_status ol_sink_finish_callback(ol_sink *sink);

/* Ends a memory sink. The caller frees *bytes with ol_free. */
ol_status ol_sink_finish_memory(ol_sink *sink, void **bytes, size_t *size);

#endif
