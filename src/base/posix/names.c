/* The names of base/os.h. */
#include <assert.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"

size_t ol_os_root_length(const char *path) {
  return strspn(path, "/");
}

ol_os_error ol_os_resolve(const char *path, char resolved[OL_PATH_SIZE]) {
  static_assert(OL_PATH_SIZE >= PATH_MAX, "realpath needs that much");
  return realpath(path, resolved) ? 0 : errno;
}

ol_os_error ol_os_rename(const char *from, const char *to) {
  return rename(from, to) == 0 ? 0 : errno;
}

ol_os_error ol_os_remove(const char *path) {
  return unlink(path) == 0 ? 0 : errno;
}

ol_os_error ol_os_make_folder(const char *path) {
  return mkdir(path, 0777) == 0 ? 0 : errno;
}

ol_os_error ol_os_remove_folder(const char *path) {
  return rmdir(path) == 0 ? 0 : errno;
}
