/* A limit on the size of files, past which WriteFile reports a full disk, and the peak of memory.
 */
#ifndef OL_TESTS_WINDOWS_SYS_RESOURCE_H
#define OL_TESTS_WINDOWS_SYS_RESOURCE_H

#include <stdint.h>

typedef uint64_t rlim_t;

struct rlimit {
  rlim_t rlim_cur, rlim_max;
};

enum { RLIMIT_FSIZE };

int getrlimit(int resource, struct rlimit *limit);
int setrlimit(int resource, const struct rlimit *limit);

struct rusage {
  long ru_maxrss;
};

enum { RUSAGE_SELF };

/* Skips the test under Wine, which never takes pages out of the working set. */
int getrusage(int whose, struct rusage *usage);

#endif
