#include "ops/index/combine.h"

#include <math.h>

#define NEVER_NAN(number) false

/* Sums and products are taken in the type `Wide`, which for integers is one that may wrap. */
#define DEFINE_COMBINER(name, T, Wide, is_nan)                                             \
  static void name(ol_combination how, size_t count, const void *left, const void *right,  \
                   void *out) {                                                            \
    typedef T element;                                                                     \
    const element *a = left;                                                               \
    const element *b = right;                                                              \
    element *y = out;                                                                      \
    if (how == OL_COMBINE_ADD) {                                                           \
      for (size_t i = 0; i < count; i++) y[i] = (element)((Wide)a[i] + (Wide)b[i]);        \
    } else if (how == OL_COMBINE_MUL) {                                                    \
      for (size_t i = 0; i < count; i++) y[i] = (element)((Wide)a[i] * (Wide)b[i]);        \
    } else if (how == OL_COMBINE_MAX) {                                                    \
      for (size_t i = 0; i < count; i++) y[i] = b[i] > a[i] || is_nan(b[i]) ? b[i] : a[i]; \
    } else {                                                                               \
      for (size_t i = 0; i < count; i++) y[i] = b[i] < a[i] || is_nan(b[i]) ? b[i] : a[i]; \
    }                                                                                      \
  }

DEFINE_COMBINER(combine_f32, float, float, isnan)
DEFINE_COMBINER(combine_f64, double, double, isnan)
DEFINE_COMBINER(combine_i8, int8_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_i16, int16_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_i32, int32_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_i64, int64_t, uint64_t, NEVER_NAN)
DEFINE_COMBINER(combine_u8, uint8_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_u16, uint16_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_u32, uint32_t, uint32_t, NEVER_NAN)
DEFINE_COMBINER(combine_u64, uint64_t, uint64_t, NEVER_NAN)

/* Sums are "or", and products "and". */
static void combine_bool(ol_combination how, size_t count, const void *a, const void *b, void *y) {
  bool either = how == OL_COMBINE_ADD || how == OL_COMBINE_MAX;
  combine_u8(either ? OL_COMBINE_MAX : OL_COMBINE_MIN, count, a, b, y);
}

ol_combine_fn *ol_combiner(orlop_dtype dtype) {
  static ol_combine_fn *const combiners[OL_DTYPE_COUNT] = {
      [ORLOP_FLOAT32] = combine_f32, [ORLOP_FLOAT64] = combine_f64, [ORLOP_INT8] = combine_i8,
      [ORLOP_INT16] = combine_i16,   [ORLOP_INT32] = combine_i32,   [ORLOP_INT64] = combine_i64,
      [ORLOP_UINT8] = combine_u8,    [ORLOP_UINT16] = combine_u16,  [ORLOP_UINT32] = combine_u32,
      [ORLOP_UINT64] = combine_u64,  [ORLOP_BOOL] = combine_bool};
  return combiners[dtype];
}
