/* The error bounds that kernels/unary.h and kernels/binary.h state, against double precision, for
 * each instruction set. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "kernels/binary.h"
#include "kernels/kernels.h"
#include "kernels/unary.h"
#include "support.h"

/* Every SWEEP_STEP-th bit pattern is tried. With -DSWEEP_STEP=1 that is every float. */
#ifndef SWEEP_STEP
#define SWEEP_STEP 4099
#endif

#define BATCH ((size_t)1021)

static double negate(double x) {
  return -x;
}

static double sign(double x) {
  return isnan(x) ? x : (x > 0) - (x < 0);
}

static double reciprocal(double x) {
  return 1 / x;
}

static double sigmoid(double x) {
  return 1 / (1 + exp(-x));
}

static double softplus(double x) {
  return x > 100 ? x : log1p(exp(x));
}

static double gelu(double x) {
  return x == -INFINITY ? 0 : x * erfc(-x / sqrt(2)) / 2;
}

static double gelu_tanh(double x) {
  return x == -INFINITY ? 0 : x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
}

static double hard_swish(double x) {
  return x < -3 ? 0 : x * fmin(1, x / 6 + 0.5);
}

typedef double exact_fn(double);

/* By central differences. Far out, both forms of Gelu are straight. */
static double slope(exact_fn *function, double x) {
  return fabs(x) > 20 ? x > 0 : (function(x + 1e-5) - function(x - 1e-5)) / 2e-5;
}

static double gelu_slope(double x) {
  return slope(gelu, x);
}

static double gelu_tanh_slope(double x) {
  return slope(gelu_tanh, x);
}

/* The allowed error is the sum of three terms. With none, the result is correctly rounded. */
typedef struct {
  const char *name;
  bool is_gradient;
  size_t offset; /* in the table of kernels */
  exact_fn *exact;
  double ulps, absolute, of_input;
} row;

#define UNARY(member) #member, false, offsetof(ol_unary_kernels, member)
#define GRADIENT(member) #member, true, offsetof(ol_binary_kernels, member)

static const row rows[] = {
    {UNARY(neg), negate},
    {UNARY(abs), fabs},
    {UNARY(sign), sign},
    {UNARY(reciprocal), reciprocal},
    {UNARY(sqrt), sqrt},
    {UNARY(floor), floor},
    {UNARY(ceil), ceil},
    {UNARY(round), rint},
    {UNARY(exp), exp, .ulps = 2},
    {UNARY(log), log, .ulps = 2},
    {UNARY(erf), erf, .ulps = 2},
    {UNARY(tanh), tanh, .ulps = 2},
    {UNARY(sin), sin, .ulps = 3},
    {UNARY(cos), cos, .ulps = 3},
    {UNARY(expm1), expm1, .ulps = 3},
    {UNARY(log1p), log1p, .ulps = 3},
    {UNARY(sigmoid), sigmoid, .ulps = 3, .absolute = 2e-38},
    {UNARY(softplus), softplus, .ulps = 3, .absolute = 2e-38},
    {UNARY(gelu), gelu, .of_input = 1e-6},
    {UNARY(gelu_tanh), gelu_tanh, .of_input = 1e-6},
    {UNARY(hard_swish), hard_swish, .of_input = 1e-6},
    {GRADIENT(gelu_grad), gelu_slope, .absolute = 1e-6},
    {GRADIENT(gelu_tanh_grad), gelu_tanh_slope, .absolute = 1e-6},
};

static void apply(const ol_kernels *kernels, const row *r, size_t n, const float *x, float *y) {
  if (r->is_gradient) {
    float ones[BATCH];
    for (size_t i = 0; i < BATCH; i++) ones[i] = 1;
    ol_loop_fn *const *loop = (const void *)((const char *)kernels->binary + r->offset);
    (*loop)(n, (const void *[]){ones, x}, y, NULL);
  } else {
    ol_unary_fn *const *kernel = (const void *)((const char *)kernels->unary + r->offset);
    (*kernel)(n, x, y);
  }
}

static bool acceptable(const row *r, float x, float y) {
  double exact = r->exact(x);
  float rounded = (float)exact;
  if (isnan(rounded)) return isnan(y);
  if (y == rounded) return true;
  if (isinf(rounded) || isinf(x)) return false;
  double ulp = ldexp(FLT_EPSILON, ilogbf(fmaxf(fabsf(rounded), FLT_MIN)));
  return fabs(y - exact) <= r->ulps * ulp + r->absolute + r->of_input * fmaxf(1, fabsf(x));
}

static void check(size_t n, const float *x) {
  const ol_kernels *kernels;
  for (size_t isa = 0; (kernels = ol_available_kernels(isa)) != NULL; isa++) {
    for (const row *r = rows; r < rows + OL_COUNT(rows); r++) {
      float y[BATCH];
      apply(kernels, r, n, x, y);
      for (size_t i = 0; i < n; i++) {
        if (acceptable(r, x[i], y[i])) continue;
        fail_msg("%s: %s(%.9g) is %.9g, but should be %.9g", kernels->name, r->name, x[i], y[i],
                 r->exact(x[i]));
      }
    }
  }
}

static void test_every_magnitude(void **state) {
  float x[BATCH];
  for (uint64_t next = 0; next <= UINT32_MAX;) {
    for (size_t i = 0; i < BATCH; i++, next += SWEEP_STEP) {
      uint32_t bits = (uint32_t)next;
      memcpy(&x[i], &bits, sizeof bits);
    }
    check(BATCH, x);
  }
}

static void test_special_values(void **state) {
  static const float sizes[] = {0,       FLT_TRUE_MIN, FLT_MIN,   0.49999997f, 0.5f,   0.625f,
                                1,       1.5f,         2.5f,      3,           4,      6.5f,
                                10,      87,           88.72283f, 88.72284f,   103.9f, 8388607.5f,
                                0x1p23f, FLT_MAX,      INFINITY,  NAN};
  for (size_t i = 0; i < OL_COUNT(sizes); i++) check(2, (float[]){sizes[i], -sizes[i]});
}

static void test_gelu_keeps_its_small_negative_results(void **state) {
  const ol_kernels *kernels;
  for (size_t isa = 0; (kernels = ol_available_kernels(isa)) != NULL; isa++) {
    for (int step = -4500; step <= 4500; step++) {
      float x = (float)step / 1000, y;
      kernels->unary->gelu(1, &x, &y);
      assert_true(fabs(y - gelu(x)) <= 1e-4 * fabs(gelu(x)));
    }
  }
}

/* In place, and cut at any length, a kernel gives the same bits and writes nothing further. */
static void test_tails_in_place(void **state) {
  enum { LENGTH = 41 };
  float x[LENGTH], whole[LENGTH], part[LENGTH];
  for (size_t i = 0; i < LENGTH; i++) x[i] = 0.1f + 0.17f * (float)i;
  const ol_kernels *kernels;
  for (size_t isa = 0; (kernels = ol_available_kernels(isa)) != NULL; isa++) {
    for (const row *r = rows; r < rows + OL_COUNT(rows); r++) {
      apply(kernels, r, LENGTH, x, whole);
      for (size_t n = 1; n < LENGTH; n++) {
        memcpy(part, x, sizeof x);
        apply(kernels, r, n, part, part);
        assert_memory_equal(part, whole, n * sizeof(float));
        assert_memory_equal(part + n, x + n, (LENGTH - n) * sizeof(float));
      }
    }
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_every_magnitude),
      cmocka_unit_test(test_special_values),
      cmocka_unit_test(test_gelu_keeps_its_small_negative_results),
      cmocka_unit_test(test_tails_in_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
