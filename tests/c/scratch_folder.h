/* An empty folder for tests to work in, and a disk that fills. */
#ifndef OL_TESTS_SCRATCH_FOLDER_H
#define OL_TESTS_SCRATCH_FOLDER_H

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "support.h"

#define SCRATCH_PATTERN "/tmp/orlop-test-XXXXXX"

static char scratch_folder[sizeof SCRATCH_PATTERN];

/* A setup, which makes it the current folder. */
static inline int enter_folder(void **state) {
  memcpy(scratch_folder, SCRATCH_PATTERN, sizeof scratch_folder);
  return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

/* Its teardown, which fails if anything was left there. */
static inline int leave_folder(void **state) {
  return chdir("/") || rmdir(scratch_folder);
}

/* Without the hidden ones. */
static inline int count_entries(const char *folder) {
  DIR *entries = opendir(folder);
  assert_non_null(entries);
  int count = 0;
  for (const struct dirent *entry; entries && (entry = readdir(entries));)
    count += entry->d_name[0] != '.';
  if (entries) closedir(entries);
  return count;
}

static inline void write_bytes(const char *path, const void *bytes, size_t size) {
  FILE *stream = fopen(path, "wb");
  assert_non_null(stream);
  assert_int_equal(fwrite(bytes, 1, size, stream), size);
  assert_int_equal(fclose(stream), 0);
}

/* No file can grow past `size`. That holds for the tests' own output too, so lift the limit before
 * checking anything. Returns the previous limit, which does that. */
static inline rlim_t limit_file_size(rlim_t size) {
  struct rlimit usual;
  assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &usual), 0);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size, usual.rlim_max}), 0);
  return usual.rlim_cur;
}

#endif
