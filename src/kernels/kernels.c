#include "kernels/kernels.h"

#include <string.h>

#include "base/system.h"
#include "base/text.h"

#define DECLARE(family)                                                                 \
  extern const struct ol_##family##_kernels ol_##family##_baseline, ol_##family##_avx2, \
      ol_##family##_avx512, ol_##family##_neon;
OL_KERNEL_FAMILIES(DECLARE)

#define BASELINE(family) &ol_##family##_baseline,
#define AVX2(family) &ol_##family##_avx2,
#define AVX512(family) &ol_##family##_avx512,
#define NEON(family) &ol_##family##_neon,

static const ol_kernels sets[] = {
#if defined(OL_WITH_AVX512)
    {"avx512", OL_CPU_AVX512 | OL_CPU_AVX2 | OL_CPU_FMA | OL_CPU_F16C, OL_KERNEL_FAMILIES(AVX512)},
#endif
#if defined(OL_WITH_AVX2)
    {"avx2", OL_CPU_AVX2 | OL_CPU_FMA | OL_CPU_F16C, OL_KERNEL_FAMILIES(AVX2)},
#endif
#if defined(OL_WITH_NEON)
    {"neon", OL_CPU_DOTPROD, OL_KERNEL_FAMILIES(NEON)},
#endif
    {"baseline", 0, OL_KERNEL_FAMILIES(BASELINE)},
#if defined(OL_WITH_SIMDE)
    {"avx512", 0, OL_KERNEL_FAMILIES(AVX512)}, /* emulated, so it is the slowest */
#endif
};

const ol_kernels *ol_available_kernels(size_t index) {
  unsigned features = ol_cpu_features();
  for (size_t i = 0; i < OL_COUNT(sets); i++) {
    if ((sets[i].needs & ~features) == 0 && index-- == 0) return &sets[i];
  }
  return NULL;
}

ol_status ol_choose_kernels(const ol_kernels **kernels) {
  const char *wanted = ol_environment("ORLOP_ISA");
  for (size_t i = 0; (*kernels = ol_available_kernels(i)) != NULL; i++) {
    if (!wanted || strcmp(wanted, (*kernels)->name) == 0) return NULL;
  }
  ol_text message = {0};
  ol_text_add(&message, "ORLOP_ISA is '%s', but this CPU offers:", wanted);
  for (size_t i = 0; ol_available_kernels(i); i++) {
    ol_text_add(&message, "%s %s", i ? "," : "", ol_available_kernels(i)->name);
  }
  return ol_text_to_error(&message, ORLOP_INVALID_ARGUMENT);
}
