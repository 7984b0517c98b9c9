/* What all the stand-in's libraries share: the lock, the counts, and the lives of handles. */
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "stand_in.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *current_function = "";
static long holdings;

static struct {
  const char *function;
  long calls;
} counts[128];

void broken(const char *format, ...) {
  char message[512];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "CUDA stand-in: a rule is broken in %s: %s\n", current_function, message);
  abort();
}

long setting(const char *name, long fallback) {
  const char *value = getenv(name);
  return value ? strtol(value, NULL, 10) : fallback;
}

/* The headers rename some functions. */
static bool is_named(const char *function, const char *name) {
  size_t length = strlen(name);
  return strncmp(function, name, length) == 0 &&
         (!function[length] || strcmp(function + length, "_v2") == 0);
}

bool begin_call(const char *function) {
  pthread_mutex_lock(&lock);
  current_function = function;
  size_t i = 0;
  while (counts[i].function && counts[i].function != function) i++;
  counts[i].function = function;
  counts[i].calls++;
  const char *failing = getenv("STAND_IN_FAIL");
  return failing && is_named(function, failing);
}

void end_call(const bool *fails) {
  pthread_mutex_unlock(&lock);
}

long stand_in_calls(const char *function) {
  for (size_t i = 0; counts[i].function; i++) {
    if (is_named(counts[i].function, function)) return counts[i].calls;
  }
  return 0;
}

void hold(long change) {
  holdings += change;
}

long stand_in_holdings(void) {
  return holdings;
}

void *zeroed(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) broken("the host has no room for %zu bytes", size);
  return memory;
}

void *create(const char *kind, size_t size) {
  object *made = zeroed(size);
  made->kind = kind;
  hold(1);
  return made;
}

void require_live(const void *handle, const char *kind) {
  const object *given = handle;
  if (!given || !given->kind || strcmp(given->kind, kind) != 0)
    broken("%p is no live %s", handle, kind);
}

void destroy(void *handle, const char *kind) {
  require_live(handle, kind);
  ((object *)handle)->kind = NULL;
  hold(-1);
}
