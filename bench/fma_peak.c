/* Prints the machine's float32 multiply-add peak in GFLOP/s, then the instruction set used.
 * usage: fma_peak THREADS */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Enough independent sums to hide the units' latency, and few enough to stay in registers. */
#ifdef __aarch64__
enum { SUMS = 24 };
#else
enum { SUMS = 12 };
#endif
enum { ITERATIONS = 10000000, TRIALS = 10, MAX_THREADS = 1024 };

/* Defines a thread's function. Its input and result are volatile, so that no work is elided. */
#define DEFINE_LOOP(name, lanes, attributes)                                    \
  attributes static void *name(void *unused) {                                  \
    typedef float vector __attribute__((vector_size((lanes) * sizeof(float)))); \
    volatile vector opaque = (vector){0} + 0.5F;                                \
    vector factor = opaque;                                                     \
    vector sums[SUMS];                                                          \
    for (int i = 0; i < SUMS; i++) sums[i] = opaque;                            \
    for (int n = 0; n < ITERATIONS; n++) {                                      \
      _Pragma("GCC unroll 24") for (int i = 0; i < SUMS; i++) {                 \
        sums[i] = sums[i] * factor + factor;                                    \
      }                                                                         \
    }                                                                           \
    for (int i = 0; i < SUMS; i++) opaque = sums[i];                            \
    return NULL;                                                                \
  }

DEFINE_LOOP(loop_baseline, 4, )
#ifdef __x86_64__
DEFINE_LOOP(loop_avx2, 8, __attribute__((target("avx2,fma"))))
DEFINE_LOOP(loop_avx512, 16, __attribute__((target("avx512f"))))
#endif

typedef struct {
  const char *name;
  int lanes;
  void *(*loop)(void *unused);
} instruction_set;

static instruction_set widest_instruction_set(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return (instruction_set){"AVX-512", 16, loop_avx512};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return (instruction_set){"AVX2", 8, loop_avx2};
  }
#endif
  return (instruction_set){"baseline", 4, loop_baseline};
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns GFLOP/s, or 0 if a thread could not start. */
static double run_trial(instruction_set isa, long count) {
  pthread_t threads[MAX_THREADS];
  double start = seconds();
  long started = 0;
  while (started < count && !pthread_create(&threads[started], NULL, isa.loop, NULL)) {
    started++;
  }
  for (long i = 0; i < started; i++) pthread_join(threads[i], NULL);
  if (started < count) return 0;
  return 2e-9 * ITERATIONS * SUMS * isa.lanes * (double)count / (seconds() - start);
}

int main(int argc, char **argv) {
  char *end = NULL;
  long threads = argc == 2 ? strtol(argv[1], &end, 10) : 0;
  if (threads < 1 || threads > MAX_THREADS || *end) {
    fprintf(stderr, "usage: fma_peak THREADS (1 to %d)\n", MAX_THREADS);
    return 2;
  }
  instruction_set isa = widest_instruction_set();
  double best = 0;
  for (int trial = 0; trial < TRIALS; trial++) {
    double rate = run_trial(isa, threads);
    if (rate > best) best = rate;
  }
  if (best == 0) {
    fprintf(stderr, "fma_peak: cannot start %ld threads\n", threads);
    return 1;
  }
  printf("%.1f %s\n", best, isa.name);
  return 0;
}
