/* One file for a group of tests to write: make_path is its setup, and remove_path its teardown. */
#ifndef OL_TESTS_SCRATCH_FILE_H
#define OL_TESTS_SCRATCH_FILE_H

#include <stdlib.h>
#include <unistd.h>

static char path[] = "/tmp/orlop-test-XXXXXX";

static inline int make_path(void **state) {
  int descriptor = mkstemp(path);
  return descriptor < 0 ? -1 : close(descriptor);
}

static inline int remove_path(void **state) {
  return unlink(path);
}

#endif
