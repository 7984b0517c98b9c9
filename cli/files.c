#include "files.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"

bool is_same_file(const char *a, const char *b) {
  struct stat first;
  struct stat second;
  return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool has_extension(const char *path, const char *extension) {
  const char *dot = strrchr(path, '.');
  return dot && strcasecmp(dot, extension) == 0;
}

void check_writable(const char *path) {
  struct stat existing;
  if (stat(path, &existing) == 0 && !S_ISREG(existing.st_mode)) {
    fail("cannot write '%s': it is %s", path,
         S_ISDIR(existing.st_mode) ? "a folder" : "not a regular file");
  }
  /* The trial's name is as long as that of the library's temporary file can be. */
  char *trial;
  if (asprintf(&trial, "%s.orlop-trialXXXXXX", path) < 0) fail("out of memory");
  int descriptor = mkstemp(trial);
  if (descriptor < 0) {
    fail("cannot write '%s': %s", path,
         errno == ENOENT ? "its folder does not exist" : strerror(errno));
  }
  close(descriptor);
  unlink(trial);
  free(trial);
}

void ignore_interrupts(void) {
  signal(SIGINT, SIG_IGN);
}
