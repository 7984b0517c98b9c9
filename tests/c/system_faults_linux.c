/* Stands in for functions of the C library. A test links it. Another program gets it through
 * LD_PRELOAD, and then its disk has a fault after $ORLOP_TEST_DISK_FAULT calls. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system_faults.h"

/* A sanitizer's version must still be called, where there is one. */
#define STAND_IN(type, name, ...)                               \
  type __interceptor_##name(__VA_ARGS__) __attribute__((weak)); \
  __attribute__((visibility("default"))) type name(__VA_ARGS__)

#define REAL_OR(name, plain) (__interceptor_##name ? __interceptor_##name : (plain))
#define REAL(name) REAL_OR(name, (__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static _Thread_local struct {
  fault_kind kind;
  long successes_left;
  bool lasts;
} fault __attribute__((tls_model("initial-exec")));

void arm_fault(fault_kind kind, long successes, bool lasts) {
  fault.kind = kind;
  fault.successes_left = successes;
  fault.lasts = lasts;
}

bool disarm_fault(void) {
  fault.kind = NO_FAULT;
  return fault.successes_left < 0;
}

static bool is_preloaded;

__attribute__((constructor)) static void arm_from_environment(void) {
  const char *successes = getenv("ORLOP_TEST_DISK_FAULT");
  is_preloaded = successes != NULL;
  if (is_preloaded) arm_fault(DISK_FAULT, strtol(successes, NULL, 10), false);
}

__attribute__((destructor)) static void tell_of_no_fault(void) {
  if (is_preloaded && !disarm_fault()) fputs("no fault\n", stderr);
}

static bool fails(fault_kind kind) {
  if (fault.kind != kind) return false;
  long left = fault.successes_left--;
  if (left > 0 || (left < 0 && !fault.lasts)) return false;
  errno = kind == MEMORY_FAULT ? ENOMEM : ENOSPC;
  return true;
}

/* ---- Memory. dlsym may allocate, so the first three do without it. ---- */

__typeof__(malloc) __libc_malloc;
__typeof__(calloc) __libc_calloc;
__typeof__(realloc) __libc_realloc;

STAND_IN(void *, malloc, size_t size) {
  return fails(MEMORY_FAULT) ? NULL : REAL_OR(malloc, __libc_malloc)(size);
}

STAND_IN(void *, calloc, size_t count, size_t size) {
  return fails(MEMORY_FAULT) ? NULL : REAL_OR(calloc, __libc_calloc)(count, size);
}

STAND_IN(void *, realloc, void *block, size_t size) {
  return fails(MEMORY_FAULT) ? NULL : REAL_OR(realloc, __libc_realloc)(block, size);
}

STAND_IN(int, posix_memalign, void **block, size_t alignment, size_t size) {
  return fails(MEMORY_FAULT) ? ENOMEM : REAL(posix_memalign)(block, alignment, size);
}

STAND_IN(void *, mmap, void *at, size_t size, int protection, int flags, int file, off_t offset) {
  return fails(MEMORY_FAULT) ? MAP_FAILED : REAL(mmap)(at, size, protection, flags, file, offset);
}

STAND_IN(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
         void *(*run)(void *), void *argument) {
  if (fails(MEMORY_FAULT)) return EAGAIN;
  fault_kind kind = fault.kind;
  fault.kind = NO_FAULT; /* a sanitizer cannot survive a failure inside */
  int result = REAL(pthread_create)(thread, attributes, run, argument);
  fault.kind = kind;
  return result;
}

/* ---- The disk ---- */

static bool writing_fails(int file) {
  if (fault.kind != DISK_FAULT || file <= STDERR_FILENO) return false;
  return (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY && fails(DISK_FAULT);
}

static bool stream_fails(FILE *file) {
  return file && writing_fails(fileno(file));
}

STAND_IN(int, open, const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is started just above */
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return (flags & O_CREAT) && fails(DISK_FAULT) ? -1 : REAL(open)(path, flags, mode);
}

STAND_IN(FILE *, fopen, const char *path, const char *mode) {
  return *mode != 'r' && fails(DISK_FAULT) ? NULL : REAL(fopen)(path, mode);
}

STAND_IN(int, mkstemp, char *pattern) {
  return fails(DISK_FAULT) ? -1 : REAL(mkstemp)(pattern);
}

STAND_IN(int, mkostemp, char *pattern, int flags) {
  return fails(DISK_FAULT) ? -1 : REAL(mkostemp)(pattern, flags);
}

STAND_IN(int, mkdir, const char *path, mode_t mode) {
  return access(path, F_OK) != 0 && fails(DISK_FAULT) ? -1 : REAL(mkdir)(path, mode);
}

STAND_IN(ssize_t, write, int file, const void *bytes, size_t size) {
  return writing_fails(file) ? -1 : REAL(write)(file, bytes, size);
}

STAND_IN(int, close, int file) {
  bool has_failed = writing_fails(file);
  int result = REAL(close)(file);
  if (has_failed) errno = ENOSPC;
  return has_failed ? -1 : result;
}

STAND_IN(int, fflush, FILE *file) {
  return stream_fails(file) ? EOF : REAL(fflush)(file);
}

/* Thousands of real ones would take minutes. */
STAND_IN(int, fsync, int file) {
  return fails(DISK_FAULT) ? -1 : 0;
}

STAND_IN(int, fclose, FILE *file) {
  bool has_failed = stream_fails(file);
  int result = REAL(fclose)(file);
  if (has_failed) errno = ENOSPC;
  return has_failed ? EOF : result;
}

STAND_IN(int, rename, const char *from, const char *to) {
  return fault.successes_left >= 0 && fails(DISK_FAULT) ? -1 : REAL(rename)(from, to);
}
