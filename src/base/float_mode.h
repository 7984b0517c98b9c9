/* A thread's floating-point controls: its rounding, its traps, and whether denormals count as 0. */
#ifndef OL_BASE_FLOAT_MODE_H
#define OL_BASE_FLOAT_MODE_H

#include "base/common.h"

typedef uint64_t ol_float_mode;

/* OL_FLUSH_DENORMALS is the bits that make them 0, as operands and as results. */
#if defined(__x86_64__)
#define OL_FLUSH_DENORMALS ((ol_float_mode)0x8040)

/* The flags of raised exceptions share the register. */
#define OL_FLOAT_FLAGS 0x3fU

static inline ol_float_mode ol_get_float_mode(void) {
  return __builtin_ia32_stmxcsr() & ~OL_FLOAT_FLAGS;
}

static inline void ol_set_float_mode(ol_float_mode mode) {
  __builtin_ia32_ldmxcsr((unsigned)mode | (__builtin_ia32_stmxcsr() & OL_FLOAT_FLAGS));
}

#elif defined(__aarch64__)
#define OL_FLUSH_DENORMALS ((ol_float_mode)1 << 24)

static inline ol_float_mode ol_get_float_mode(void) {
  ol_float_mode mode;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

static inline void ol_set_float_mode(ol_float_mode mode) {
  __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#define OL_FLUSH_DENORMALS ((ol_float_mode)0)

static inline ol_float_mode ol_get_float_mode(void) {
  return 0;
}

static inline void ol_set_float_mode(ol_float_mode mode) {}
#endif

#endif
