/* What the machine and the process offer. */
#ifndef OL_BASE_SYSTEM_H
#define OL_BASE_SYSTEM_H

#include "base/thread.h"

/* OL_CPU_AVX512 stands for its F, BW, DQ, VL and VNNI parts together. */
enum { OL_CPU_AVX2 = 1, OL_CPU_FMA = 2, OL_CPU_F16C = 4, OL_CPU_AVX512 = 8, OL_CPU_DOTPROD = 16 };

/* The OL_CPU_ features that both the CPU and the operating system support. */
unsigned ol_cpu_features(void);

/* How many CPUs the affinity mask and the cgroup quota allow; at least 1. */
int ol_cpu_count(void);

/* The bytes of memory that the machine has and the cgroup or job allows; SIZE_MAX if nothing tells.
 */
size_t ol_memory_size(void);

/* NULL if the variable is unset or empty. */
const char *ol_environment(const char *name);

uint64_t ol_monotonic_nanoseconds(void);
uint64_t ol_nanoseconds_since_1970(void);

/* Monotonic, and right only to some milliseconds, but cheaper to read. */
uint64_t ol_coarse_nanoseconds(void);

/* The numbers by which the system's own tools know this process and this thread. */
uint32_t ol_process_id(void);
uint32_t ol_thread_id(void);

/* Differs from call to call and between processes. It is not for secrets. */
uint64_t ol_entropy(void);

#endif
