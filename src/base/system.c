#include "base/system.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/hash.h"

unsigned ol_cpu_features(void) {
  unsigned features = 0;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) features |= OL_CPU_AVX2;
  if (__builtin_cpu_supports("fma")) features |= OL_CPU_FMA;

  /* Older compilers have no name for this one. */
  unsigned eax, ebx, ecx, edx;
  bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  if (has_f16c && __builtin_cpu_supports("avx")) features |= OL_CPU_F16C;
#endif
  return features;
}

#ifdef __linux__

#define CGROUP_ROOT "/sys/fs/cgroup"

/* Reads the first line of a file that starts with `prefix`, and returns what follows the prefix. */
static char *read_line(const char *path, const char *prefix, char *line, int size) {
  FILE *file = fopen(path, "re");
  if (!file) return NULL;
  bool found = false;
  while (!found && fgets(line, size, file)) found = strncmp(line, prefix, strlen(prefix)) == 0;
  fclose(file);
  if (!found) return NULL;
  line[strcspn(line, "\n")] = '\0';
  return line + strlen(prefix);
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

/* The tightest quota of the process's group and the groups above it. */
static long cgroup_v2_limit(void) {
  char line[512];
  char *group = read_line("/proc/self/cgroup", "0::", line, sizeof line);
  long limit = LONG_MAX;
  while (group) {
    char path[sizeof line + 32];
    char setting[64];
    snprintf(path, sizeof path, CGROUP_ROOT "%s/cpu.max", group);
    if (read_line(path, "", setting, sizeof setting)) {
      char *period;
      long quota = strtol(setting, &period, 10); /* "max" reads as 0 */
      long cpus = cpus_in_quota(quota, strtol(period, NULL, 10));
      limit = OL_MIN(limit, cpus);
    }
    char *last_slash = strrchr(group, '/');
    if (!last_slash) break;
    *last_slash = '\0';
  }
  return limit;
}

#endif

int ol_cpu_count(void) {
  long count = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  long v1_limit = cgroup_v1_limit();
  long v2_limit = cgroup_v2_limit();
  count = OL_MIN(count, OL_MIN(v1_limit, v2_limit));
#endif
  return count < 1 ? 1 : (int)count;
}

const char *ol_environment(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

uint64_t ol_monotonic_nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

uint64_t ol_entropy(void) {
  static _Atomic uint64_t calls;
  struct timespec now = {0};
  clock_gettime(CLOCK_REALTIME, &now);
  uint64_t time = ol_mix((uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec);
  return ol_mix(time + ((uint64_t)getpid() << 32) + calls++);
}
