#include "base/outputs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"

void check_writable(const char *path) {
  struct stat existing;
  if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
    fail("cannot write '%s': it is %s", path,
         S_ISDIR(existing.st_mode) ? "a folder" : "not a regular file");
  }
  /* The trial's name is as long as that of the library's temporary file can be. */
  char *trial = format_text("%s.orlop-trialXXXXXX", path);
  int descriptor = mkstemp(trial);
  if (descriptor < 0) {
    fail("cannot write '%s': %s", path,
         errno == ENOENT ? "its folder does not exist" : strerror(errno));
  }
  close(descriptor);
  unlink(trial);
  free(trial);
}

/* The library writes NAME as NAME.PID-SERIAL.tmp. A process may have the id of a dead one, as each
 * in a container does. */
static bool is_abandoned(const char *entry, const char *name) {
  size_t length = strlen(name);
  if (strncmp(entry, name, length) != 0 || entry[length] != '.') return false;
  if (!isdigit((unsigned char)entry[length + 1])) return false;
  char *rest;
  long writer = strtol(entry + length + 1, &rest, 10);
  if (*rest++ != '-' || writer <= 0 || writer > INT_MAX) return false;
  size_t digits = strspn(rest, "0123456789");
  if (!digits || strcmp(rest + digits, ".tmp") != 0) return false;
  return writer == getpid() || (kill((pid_t)writer, 0) != 0 && errno == ESRCH);
}

void remove_abandoned_writes(const char *path) {
  char *folder_path = folder_of(path);
  DIR *folder = opendir(folder_path);
  free(folder_path);
  if (!folder) return;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    if (is_abandoned(entry->d_name, file_name_of(path))) unlinkat(dirfd(folder), entry->d_name, 0);
  }
  closedir(folder);
}

typedef struct {
  char *path;
  char *temporary; /* NULL for a file that is to go */
  char *previous;  /* where what `path` held has been set aside, or NULL */
  bool is_placed;
} output;

/* Those that are not published yet, and a folder that was made for them. */
static output *outputs;
static size_t output_count;
static const char *new_folder;

static void take_back_outputs(void) {
  while (output_count) {
    const output *o = &outputs[--output_count];
    if (o->temporary) unlink(o->is_placed ? o->path : o->temporary);
    if (o->previous) rename(o->previous, o->path);
  }
  if (new_folder) rmdir(new_folder);
}

static void add_output(const char *path, char *temporary) {
  outputs = reallocate(outputs, (output_count + 1) * sizeof *outputs);
  outputs[output_count] = (output){format_text("%s", path), temporary};
  if (output_count++ == 0) atexit(take_back_outputs);
}

static _Noreturn void fail_writing(const char *path) {
  fail("cannot write '%s': %s", path, strerror(errno));
}

void output_make_folder(const char *path) {
  if (is_folder(path)) return;
  if (mkdir(path, 0777) != 0) fail_writing(path);
  new_folder = path;
  atexit(take_back_outputs);
}

FILE *output_open(const char *path) {
  remove_abandoned_writes(path);
  char *temporary = format_text("%s.%ld-0.tmp", path, (long)getpid());
  add_output(path, temporary);
  FILE *file = fopen(temporary, "wxe");
  if (!file) fail_writing(path);
  struct stat existing;
  if (stat(path, &existing) == 0) fchmod(fileno(file), existing.st_mode & 0777);
  return file;
}

void output_finish(FILE *file, const char *path) {
  bool is_whole = fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
  if (!is_whole || fclose(file) != 0) fail_writing(path);
}

void output_delete(const char *path) {
  add_output(path, /*temporary=*/NULL);
}

static void set_aside(output *o) {
  if (!file_exists(o->path) || is_folder(o->path)) return;
  char *previous = format_text("%s.%ld-0.tmp.old", o->path, (long)getpid());
  if (rename(o->path, previous) != 0) fail_writing(o->path);
  o->previous = previous;
}

/* Several renames are not one step, so what they replace is kept until the last has succeeded. */
void outputs_publish(void) {
  for (size_t i = 0; i < output_count; i++) {
    output *o = &outputs[i];
    if (!o->temporary || i + 1 < output_count) set_aside(o);
    if (o->temporary && rename(o->temporary, o->path) != 0) fail_writing(o->path);
    o->is_placed = true;
  }
  while (output_count) {
    const output *o = &outputs[--output_count];
    if (o->previous) unlink(o->previous);
    free(o->previous);
    free(o->temporary);
    free(o->path);
  }
  new_folder = NULL;
}

void output_close(FILE *file, const char *path) {
  output_finish(file, path);
  outputs_publish();
}
