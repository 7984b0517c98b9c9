#include "base/sink.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

/* Smaller writes are gathered, since a callback may be slow to enter. */
#define CALLBACK_BLOCK_SIZE ((size_t)64 << 10)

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

static bool name_files(ol_sink *sink, const char *path) {
  static atomic_uint serial;
  ol_text final = {0};
  ol_text temporary = {0};
  ol_text_add(&final, "%s", path);
  ol_text_add(&temporary, "%s.%ld-%u.tmp", path, (long)getpid(), atomic_fetch_add(&serial, 1));
  sink->path = final.chars;
  sink->temporary_path = temporary.chars;
  return !final.failed && !temporary.failed;
}

void ol_sink_open_file(ol_sink *sink, const char *path) {
  *sink = (ol_sink){0};
  if (!name_files(sink, path)) {
    sink->status = ol_out_of_memory();
    return;
  }
  struct stat existing;
  bool exists = stat(path, &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    cannot_write(sink, S_ISDIR(existing.st_mode) ? "it is a folder" : "it is not a regular file");
    return;
  }
  sink->file = fopen(sink->temporary_path, "wbxe");
  if (!sink->file) {
    cannot_write(sink, strerror(errno));
  } else if (exists) {
    fchmod(fileno(sink->file), existing.st_mode & 0777); /* a private file stays private */
  }
}

void ol_sink_open_callback(ol_sink *sink, orlop_write_fn *write, void *user, const char *name) {
  *sink = (ol_sink){.write = write, .user = user, .name = name};
  sink->bytes = ol_alloc(CALLBACK_BLOCK_SIZE, 1);
  if (!sink->bytes) sink->status = ol_out_of_memory();
}

static void call_back(ol_sink *sink, const void *bytes, size_t size) {
  if (sink->status || size == 0) return;
  int result = sink->write(sink->user, sink->name, bytes, size);
  if (result == 0) return;
  sink->status = ol_error(ORLOP_IO_ERROR, "cannot write %s: the callback returned %d",
                          sink->name ? sink->name : "the model", result);
}

static void write_to_callback(ol_sink *sink, const void *bytes, size_t size) {
  if (size >= CALLBACK_BLOCK_SIZE - sink->pending) {
    call_back(sink, sink->bytes, sink->pending);
    sink->pending = 0;
  }
  if (size >= CALLBACK_BLOCK_SIZE) {
    call_back(sink, bytes, size);
  } else {
    memcpy(sink->bytes + sink->pending, bytes, size);
    sink->pending += size;
  }
}

ol_status ol_sink_finish_callback(ol_sink *sink) {
  call_back(sink, sink->bytes, sink->pending);
  ol_status status = sink->status;
  ol_free(sink->bytes);
  *sink = (ol_sink){0};
  return status;
}

void ol_sink_reserve(ol_sink *sink, size_t more) {
  if (sink->file || sink->write) return;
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
  if (sink->write) {
    write_to_callback(sink, bytes, size);
  } else if (!sink->file) {
    memcpy(sink->bytes + sink->size, bytes, size);
  } else if (fwrite(bytes, 1, size, sink->file) != size) {
    cannot_write(sink, strerror(errno));
  }
  sink->size += size;
}

void ol_sink_flush(ol_sink *sink) {
  if (sink->status || !sink->file) return;
  if (fflush(sink->file) != 0 || fsync(fileno(sink->file)) != 0) {
    cannot_write(sink, strerror(errno));
  }
}

ol_status ol_sink_finish_file(ol_sink *sink) {
  if (sink->file) {
    ol_sink_flush(sink);
    if (fclose(sink->file) != 0) cannot_write(sink, strerror(errno));
    if (!sink->status && rename(sink->temporary_path, sink->path) != 0) {
      cannot_write(sink, strerror(errno));
    }
    if (sink->status) unlink(sink->temporary_path);
  }
  ol_status status = sink->status;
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
    backed_up = rename(path.chars, backup.chars) == 0;
    if (!backed_up && errno != ENOENT) cannot_write(companion, strerror(errno));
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
    rename(backup.chars, path.chars);
  } else if (backed_up) {
    unlink(backup.chars);
  } else if (placed && status) {
    unlink(path.chars);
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
