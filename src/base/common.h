/* Small helpers that every layer uses. */
#ifndef OL_BASE_COMMON_H
#define OL_BASE_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define OL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define OL_MIN(a, b) ((a) < (b) ? (a) : (b))
#define OL_MAX(a, b) ((a) > (b) ? (a) : (b))
#define OL_BIT(index) (UINT64_C(1) << (index))

/* To MinGW's GCC, "printf" means Microsoft's, which lacks %zu. Orlop links MinGW's own. */
#ifdef __clang__
#define OL_PRINTF(index) __attribute__((format(printf, index, (index) + 1)))
#else
#define OL_PRINTF(index) __attribute__((format(gnu_printf, index, (index) + 1)))
#endif

/* The alignment of every buffer that Orlop allocates: a cache line, and the widest vector. */
#define OL_ALIGNMENT ((size_t)64)

#define OL_LINE_FLOATS (OL_ALIGNMENT / sizeof(float))

/* Bytes that something else owns. */
typedef struct {
  const void *data;
  size_t size;
} ol_bytes;

static inline size_t ol_ceil_div(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

static inline size_t ol_round_up(size_t value, size_t multiple) {
  return ol_ceil_div(value, multiple) * multiple;
}

/* The size of each of the fewest equal parts that are at most `largest`, rounded up. */
static inline size_t ol_even_part(size_t total, size_t largest, size_t multiple) {
  size_t parts = total > largest ? ol_ceil_div(total, largest) : 1;
  return ol_round_up(ol_ceil_div(total, parts), multiple);
}

/* These return false if the result does not fit. */
#define OL_CHECKED_ADD(a, b, result) (!__builtin_add_overflow(a, b, result))
#define OL_CHECKED_MUL(a, b, result) (!__builtin_mul_overflow(a, b, result))

#endif
