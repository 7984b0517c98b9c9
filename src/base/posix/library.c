#include "base/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The system's message, less the path with which it starts. */
static const char *reason_for(const char *path) {
  const char *reason = dlerror(); /* NOLINT(concurrency-mt-unsafe): each thread has its own */
  if (!reason) return "the system gives no reason";
  size_t length = strlen(path);
  bool repeats = strncmp(reason, path, length) == 0 && strncmp(reason + length, ": ", 2) == 0;
  return repeats ? reason + length + 2 : reason;
}

ol_status ol_library_open(const char *path, ol_library **library) {
  *library = NULL;
  if (!*path) return ol_error(ORLOP_INVALID_ARGUMENT, "the library's path is empty");
  char local[NAME_MAX + sizeof "./"];
  const char *given = path;
  if (!strchr(path, '/') && access(path, F_OK) == 0) {
    (void)snprintf(local, sizeof local, "./%s", path);
    given = local;
  }
  *library = dlopen(given, RTLD_NOW | RTLD_LOCAL);
  if (*library) return NULL;
  return ol_error(ORLOP_IO_ERROR, "cannot load the library '%s': %s", path, reason_for(given));
}

ol_status ol_library_load_for_good(const char *path, ol_library **library) {
  *library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  return *library ? NULL : ol_error(ORLOP_IO_ERROR, "%s", reason_for(path));
}

const char *ol_library_own_path(ol_arena *arena) {
  static const char marker;
  Dl_info info;
  struct link_map *map;
  if (!dladdr1(&marker, &info, (void **)&map, RTLD_DL_LINKMAP)) return NULL;
  char path[PATH_MAX];
  const char *name = *map->l_name ? map->l_name : "/proc/self/exe"; /* the program has no name */
  return realpath(name, path) ? ol_arena_string(arena, path) : NULL;
}

ol_library *ol_library_pin(const void *address) {
  Dl_info info;
  if (!dladdr(address, &info) || !info.dli_fname) return NULL;
  return dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

typedef struct {
  const char *file_name;
  char path[PATH_MAX];
} search;

/* Only copies the path: the loader holds a lock here, under which dlopen could deadlock. */
static int match_file_name(struct dl_phdr_info *loaded, size_t size, void *context) {
  search *s = context;
  const char *slash = strrchr(loaded->dlpi_name, '/');
  if (strcmp(slash ? slash + 1 : loaded->dlpi_name, s->file_name) != 0) return 0;
  (void)snprintf(s->path, sizeof s->path, "%s", loaded->dlpi_name);
  return 1;
}

ol_library *ol_library_find(const char *file_name) {
  search s = {.file_name = file_name};
  return dl_iterate_phdr(match_file_name, &s) ? dlopen(s.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

ol_library *ol_library_program(void) {
  return dlopen(NULL, RTLD_LAZY);
}

ol_library_fn *ol_library_function(ol_library *library, const char *name) {
  void *address = dlsym(library, name);
  ol_library_fn *function;
  memcpy((void *)&function, (const void *)&address, sizeof function); /* ISO C has no such cast */
  return function;
}

void ol_library_close(void *library) {
  if (library) dlclose(library);
}
