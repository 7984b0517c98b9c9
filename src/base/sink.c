#include "base/sink.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/os.h"
#include "base/system.h"
#include "base/text.h"

/* Smaller writes are gathered, since the system or a callback may be slow to enter. */
#define BLOCK_SIZE ((size_t)64 << 10)

void ol_sink_fail(ol_sink *sink, ol_status status) {
  if (sink->status) {
    ol_status_free(status);
  } else {
    sink->status = status;
  }
}

static void cannot_write(ol_sink *sink, const char *reason) {
  ol_sink_fail(sink, ol_error(ORLOP_IO_ERROR, "cannot write '%s': %s", sink->path, reason));
}

static void check(ol_sink *sink, ol_os_error error) {
  if (error) cannot_write(sink, ol_os_reason(error).text);
}

static bool name_files(ol_sink *sink, const char *path) {
  static atomic_uint serial;
  ol_text final = {0};
  ol_text temporary = {0};
  ol_text_add(&final, "%s", path);
  ol_text_add(&temporary, "%s.%" PRIu32 "-%u.tmp", path, ol_process_id(),
              atomic_fetch_add(&serial, 1));
  sink->path = final.chars;
  sink->temporary_path = temporary.chars;
  return !final.failed && !temporary.failed;
}

void ol_sink_open_file(ol_sink *sink, const char *path) {
  *sink = (ol_sink){.bytes = ol_realloc(NULL, BLOCK_SIZE)};
  if (!name_files(sink, path) || !sink->bytes) {
    sink->status = ol_out_of_memory();
    return;
  }
  ol_file_kind kind;
  if (!ol_os_kind(path, &kind) && kind != OL_REGULAR_FILE) {
    cannot_write(sink, kind == OL_FOLDER ? "it is a folder" : "it is not a regular file");
    return;
  }
  /* A private file stays private. */
  check(sink, ol_os_create(sink->temporary_path, /*like=*/path, &sink->descriptor));
  sink->is_open = !sink->status;
}

void ol_sink_open_callback(ol_sink *sink, orlop_write_fn *write, void *user, const char *name) {
  *sink = (ol_sink){.write = write, .user = user, .name = name};
  sink->bytes = ol_alloc(BLOCK_SIZE, 1);
  if (!sink->bytes) sink->status = ol_out_of_memory();
}

/* To the file or the callback. */
static void deliver(ol_sink *sink, const void *bytes, size_t size) {
  if (sink->status || size == 0) return;
  if (sink->is_open) {
    size_t count;
    check(sink, ol_os_append(sink->descriptor, (ol_bytes){bytes, size}, &count));
    return;
  }
  int result = sink->write(sink->user, sink->name, bytes, size);
  if (result == 0) return;
  sink->status = ol_error(ORLOP_IO_ERROR, "cannot write %s: the callback returned %d",
                          sink->name ? sink->name : "the model", result);
}

static void deliver_pending(ol_sink *sink) {
  deliver(sink, sink->bytes, sink->pending);
  sink->pending = 0;
}

static void gather(ol_sink *sink, const void *bytes, size_t size) {
  if (size >= BLOCK_SIZE - sink->pending) deliver_pending(sink);
  if (size >= BLOCK_SIZE) {
    deliver(sink, bytes, size);
  } else {
    memcpy(sink->bytes + sink->pending, bytes, size);
    sink->pending += size;
  }
}

ol_status ol_sink_finish_callback(ol_sink *sink) {
  deliver_pending(sink);
  ol_status status = sink->status;
  ol_free(sink->bytes);
  *sink = (ol_sink){0};
  return status;
}

void ol_sink_reserve(ol_sink *sink, size_t more) {
  if (sink->is_open || sink->write) return;
  if (sink->status || (sink->bytes && more <= sink->capacity - sink->size)) return;
  size_t capacity;
  char *bytes = NULL;
  if (OL_CHECKED_ADD(sink->size, more, &capacity)) {
    capacity = OL_MAX(capacity, sink->capacity * 2);
    bytes = ol_realloc(sink->bytes, capacity);
  }
  if (!bytes) {
    sink->status = ol_out_of_memory();
    return;
  }
  sink->bytes = bytes;
  sink->capacity = capacity;
}

void ol_sink_write(ol_sink *sink, const void *bytes, size_t size) {
  ol_sink_reserve(sink, size);
  if (sink->status || size == 0) return;
  if (sink->is_open || sink->write) {
    gather(sink, bytes, size);
  } else {
    memcpy(sink->bytes + sink->size, bytes, size);
  }
  sink->size += size;
}

void ol_sink_flush(ol_sink *sink) {
  if (!sink->is_open) return;
  deliver_pending(sink);
  if (!sink->status) check(sink, ol_os_sync(sink->descriptor));
}

ol_status ol_sink_finish_file(ol_sink *sink) {
  if (sink->is_open) {
    ol_sink_flush(sink);
    check(sink, ol_os_close(sink->descriptor));
    if (!sink->status) check(sink, ol_os_rename(sink->temporary_path, sink->path));
    if (sink->status) ol_os_remove(sink->temporary_path);
  }
  ol_status status = sink->status;
  ol_free(sink->bytes);
  ol_free(sink->path);
  ol_free(sink->temporary_path);
  *sink = (ol_sink){0};
  return status;
}

/* Makes `sink` give up its file because of an error elsewhere. */
static void abandon(ol_sink *sink) {
  ol_sink_fail(sink, ol_error(ORLOP_IO_ERROR, "abandoned"));
  ol_status_free(ol_sink_finish_file(sink));
}

ol_status ol_sink_finish_pair(ol_sink *file, ol_sink *companion) {
  ol_sink_flush(file);
  ol_sink_flush(companion);
  ol_text path = {0};
  ol_text backup = {0};
  if (!companion->status) {
    ol_text_add(&path, "%s", companion->path);
    ol_text_add(&backup, "%s.old", companion->temporary_path);
    if (path.failed || backup.failed) ol_sink_fail(companion, ol_out_of_memory());
  }

  /* Two renames are not one step, so the old companion is kept until both have succeeded. */
  bool backed_up = false;
  if (!file->status && !companion->status) {
    ol_os_error error = ol_os_rename(path.chars, backup.chars);
    backed_up = !error;
    if (error != ENOENT) check(companion, error);
  }
  bool placed = false;
  if (file->status) {
    abandon(companion);
  } else {
    file->status = ol_sink_finish_file(companion);
    placed = !file->status;
  }
  ol_status status = ol_sink_finish_file(file);
  if (backed_up && status) {
    ol_os_rename(backup.chars, path.chars);
  } else if (backed_up) {
    ol_os_remove(backup.chars);
  } else if (placed && status) {
    ol_os_remove(path.chars);
  }
  ol_text_release(&path);
  ol_text_release(&backup);
  return status;
}

ol_status ol_sink_finish_memory(ol_sink *sink, void **bytes, size_t *size) {
  ol_sink_reserve(sink, 0);
  ol_status status = sink->status;
  if (status) ol_free(sink->bytes);
  *bytes = status ? NULL : sink->bytes;
  *size = status ? 0 : (size_t)sink->size;
  *sink = (ol_sink){0};
  return status;
}
