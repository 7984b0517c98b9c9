#include "base/system.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(__linux__)
#include <sys/syscall.h>
#endif

#include "base/hash.h"
#include "base/os.h"

#ifdef __linux__

#define CGROUP_ROOT "/sys/fs/cgroup"
#define GROUP_LINE_SIZE 512

/* Reads the first line of a file that holds `marker`, and returns what follows the marker. */
static char *read_line(const char *path, const char *marker, char *line, int size) {
  FILE *file = fopen(path, "re");
  if (!file) return NULL;
  char *found = NULL;
  while (!found && fgets(line, size, file)) found = strstr(line, marker);
  fclose(file);
  if (!found) return NULL;
  line[strcspn(line, "\n")] = '\0';
  return found + strlen(marker);
}

static long cpus_in_quota(long quota, long period) {
  return quota > 0 && period > 0 ? (quota + period - 1) / period : LONG_MAX;
}

static long cgroup_v1_limit(void) {
  char quota[32];
  char period[32];
  if (!read_line(CGROUP_ROOT "/cpu/cpu.cfs_quota_us", "", quota, sizeof quota) ||
      !read_line(CGROUP_ROOT "/cpu/cpu.cfs_period_us", "", period, sizeof period)) {
    return LONG_MAX;
  }
  return cpus_in_quota(strtol(quota, NULL, 10), strtol(period, NULL, 10));
}

static uint64_t parse_cpu_quota(const char *setting) {
  char *period;
  long quota = strtol(setting, &period, 10); /* "max" reads as 0 */
  return (uint64_t)cpus_in_quota(quota, strtol(period, NULL, 10));
}

static uint64_t parse_memory_limit(const char *setting) {
  uint64_t bytes = strtoull(setting, NULL, 10);
  return bytes ? bytes : UINT64_MAX;
}

/* The lowest setting in `file` of a group and of the groups above it. `group` is used up. */
static uint64_t tightest_limit(const char *root, char *group, const char *file,
                               uint64_t (*parse)(const char *setting)) {
  uint64_t limit = UINT64_MAX;
  while (group) {
    char path[GROUP_LINE_SIZE + 64];
    char setting[64];
    snprintf(path, sizeof path, "%s%s/%s", root, group, file);
    uint64_t own = read_line(path, "", setting, sizeof setting) ? parse(setting) : UINT64_MAX;
    limit = OL_MIN(limit, own);
    char *last_slash = strrchr(group, '/');
    if (!last_slash) break;
    *last_slash = '\0';
  }
  return limit;
}

static uint64_t cgroup_v2_limit(const char *file, uint64_t (*parse)(const char *setting)) {
  char line[GROUP_LINE_SIZE];
  char *group = read_line("/proc/self/cgroup", "0::", line, sizeof line);
  return tightest_limit(CGROUP_ROOT, group, file, parse);
}

static uint64_t cgroup_v1_memory_limit(void) {
  char line[GROUP_LINE_SIZE];
  char *group = read_line("/proc/self/cgroup", ":memory:", line, sizeof line);
  return tightest_limit(CGROUP_ROOT "/memory", group, "memory.limit_in_bytes", parse_memory_limit);
}

#endif

int ol_cpu_count(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  long v1_limit = cgroup_v1_limit();
  uint64_t v2_limit = cgroup_v2_limit("cpu.max", parse_cpu_quota);
  count = OL_MIN(count, v1_limit);
  if (v2_limit < (uint64_t)count) count = (long)v2_limit;
#endif
  return count < 1 ? 1 : (int)count;
}

size_t ol_memory_size(void) {
  long pages = sysconf(_SC_PHYS_PAGES);
  uint64_t size = pages > 0 ? (uint64_t)pages * (uint64_t)sysconf(_SC_PAGESIZE) : UINT64_MAX;
#ifdef __linux__
  uint64_t v1_limit = cgroup_v1_memory_limit();
  uint64_t v2_limit = cgroup_v2_limit("memory.max", parse_memory_limit);
  size = OL_MIN(size, OL_MIN(v1_limit, v2_limit));
#endif
  return (size_t)OL_MIN(size, SIZE_MAX);
}

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t ol_monotonic_nanoseconds(void) {
  return read_clock(CLOCK_MONOTONIC);
}

uint64_t ol_coarse_nanoseconds(void) {
#ifdef CLOCK_MONOTONIC_COARSE
  return read_clock(CLOCK_MONOTONIC_COARSE);
#else
  return read_clock(CLOCK_MONOTONIC);
#endif
}

uint64_t ol_nanoseconds_since_1970(void) {
  return read_clock(CLOCK_REALTIME);
}

struct tm ol_os_local_time(time_t seconds) {
  struct tm local;
  return localtime_r(&seconds, &local) ? local : (struct tm){0};
}

uint32_t ol_process_id(void) {
  return (uint32_t)getpid();
}

uint32_t ol_thread_id(void) {
#if defined(__linux__)
  return (uint32_t)syscall(SYS_gettid);
#else
  return (uint32_t)ol_mix((uintptr_t)pthread_self());
#endif
}
