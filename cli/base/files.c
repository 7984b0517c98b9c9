#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/console.h"
#include "base/format.h"

bool file_exists(const char *path) {
  return access(path, F_OK) == 0;
}

bool is_folder(const char *path) {
  struct stat status;
  return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool is_same_file(const char *a, const char *b) {
  struct stat first;
  struct stat second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

const char *file_name_of(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

char *folder_of(const char *path) {
  return format_text("%.*s.", (int)(file_name_of(path) - path), path);
}

bool is_same_place(const char *a, const char *b) {
  char *first = folder_of(a);
  char *second = folder_of(b);
  bool has_same_name = is_same_file(first, second) && strcmp(file_name_of(a), file_name_of(b)) == 0;
  free(first);
  free(second);
  return has_same_name || is_same_file(a, b);
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

const char *scratch_folder(void) {
  const char *chosen = getenv("TMPDIR");
  if (chosen && *chosen) return chosen;
  return access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
}

static _Noreturn void fail_scratch(void) {
  fail("cannot write a scratch file in '%s': %s; TMPDIR chooses another folder", scratch_folder(),
       strerror(errno));
}

FILE *scratch_open(void) {
  char *path = format_text("%s/orlop-XXXXXX", scratch_folder());
  int descriptor = mkstemp(path);
  FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w+");
  if (!file) fail_scratch();
  unlink(path);
  free(path);
  return file;
}

void scratch_flush(FILE *file) {
  if (fflush(file) != 0 || ferror(file)) fail_scratch();
}
