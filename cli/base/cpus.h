/* How many CPUs this process may run on. */
#ifndef CLI_BASE_CPUS_H
#define CLI_BASE_CPUS_H

#include <sched.h>
#include <unistd.h>

static inline int usable_cpus(void) {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  long online = sysconf(_SC_NPROCESSORS_ONLN);
  return online > 1 ? (int)online : 1;
}

#endif
