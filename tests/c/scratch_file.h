/* One file for a group of tests to write: make_path is its setup, and remove_path its teardown. */
#ifndef OL_TESTS_SCRATCH_FILE_H
#define OL_TESTS_SCRATCH_FILE_H

#include "scratch_folder.h"

static const char path[] = "file";

static inline int make_path(void **state) {
  return enter_folder(state);
}

/* Fails if any other file was left beside it. */
static inline int remove_path(void **state) {
  unlink(path);
  return leave_folder(state);
}

#endif
