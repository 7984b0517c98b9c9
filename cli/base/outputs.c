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
#include "base/text.h"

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

/* The outputs that have only their temporary names yet, and a folder that was made for them. */
static string_list final_paths, temporary_paths;
static const char *new_folder;

static void remove_unpublished(void) {
  for (size_t i = 0; i < temporary_paths.count; i++) unlink(temporary_paths.items[i]);
  if (new_folder) rmdir(new_folder);
}

static _Noreturn void fail_writing(const char *path) {
  fail("cannot write '%s': %s", path, strerror(errno));
}

void output_make_folder(const char *path) {
  if (is_folder(path)) return;
  if (mkdir(path, 0777) != 0) fail_writing(path);
  new_folder = path;
  atexit(remove_unpublished);
}

FILE *output_open(const char *path) {
  remove_abandoned_writes(path);
  char *temporary = format_text("%s.%ld-0.tmp", path, (long)getpid());
  string_list_add(&final_paths, format_text("%s", path));
  string_list_add(&temporary_paths, temporary);
  atexit(remove_unpublished);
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

void outputs_publish(void) {
  for (size_t i = 0; i < final_paths.count; i++) {
    const char *path = final_paths.items[i];
    if (rename(temporary_paths.items[i], path) != 0) fail_writing(path);
  }
  string_list_free(&final_paths);
  string_list_free(&temporary_paths);
  final_paths = temporary_paths = (string_list){0};
  new_folder = NULL;
}

void output_close(FILE *file, const char *path) {
  output_finish(file, path);
  outputs_publish();
}
