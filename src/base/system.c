#include "base/system.h"

#include <stdlib.h>

#if defined(__linux__)
#include <sys/auxv.h>
#endif
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/hash.h"

unsigned ol_cpu_features(void) {
  unsigned features = 0;
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2")) features |= OL_CPU_AVX2;
  if (__builtin_cpu_supports("fma")) features |= OL_CPU_FMA;
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512vnni")) {
    features |= OL_CPU_AVX512;
  }

  /* Older compilers have no name for this one. */
  unsigned eax, ebx, ecx, edx;
  bool has_f16c = __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_F16C);
  if (has_f16c && __builtin_cpu_supports("avx")) features |= OL_CPU_F16C;
#elif defined(__ARM_FEATURE_DOTPROD)
  features |= OL_CPU_DOTPROD; /* the whole build assumes it, as on macOS */
#elif defined(__aarch64__) && defined(__linux__)
  if (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) features |= OL_CPU_DOTPROD;
#endif
  return features;
}

const char *ol_environment(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

uint64_t ol_entropy(void) {
  static _Atomic uint64_t calls;
  uint64_t time = ol_mix(ol_nanoseconds_since_1970());
  return ol_mix(time + ((uint64_t)ol_process_id() << 32) + calls++);
}
