#include "gpu/binaries.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/sink.h"
#include "base/system.h"

/* A file is the binary, and then its checksum. */

/* NULL if there is no cache. */
static const char *folder_of_cache(ol_arena *arena) {
  const char *chosen = ol_environment("ORLOP_KERNEL_CACHE");
  if (chosen) return strcmp(chosen, "off") == 0 ? NULL : chosen;
  const char *caches = ol_environment("XDG_CACHE_HOME");
  if (caches && ol_path_is_absolute(caches))
    return ol_arena_concat(arena, caches, "/orlop/kernels");
  const char *home = ol_environment("HOME");
  return home ? ol_arena_concat(arena, home, "/.cache/orlop/kernels") : NULL;
}

static const char *path_in(const char *folder, ol_hash key, ol_arena *arena) {
  char name[sizeof "/.bin" + 2 * sizeof key];
  (void)snprintf(name, sizeof name, "/%016" PRIx64 "%016" PRIx64 ".bin", key.high, key.low);
  return folder ? ol_arena_concat(arena, folder, name) : NULL;
}

static ol_hash checksum_of(ol_hash key, ol_bytes binary) {
  ol_hash_bytes(&key, binary.data, binary.size);
  return key;
}

ol_kept_binary ol_binary_read(ol_hash key) {
  ol_arena arena = {0};
  ol_kept_binary kept = {0};
  const char *path = path_in(folder_of_cache(&arena), key, &arena);
  ol_status status = path ? ol_file_map(path, &kept.mapping) : NULL;
  ol_arena_release(&arena);
  if (status) kept.mapping = (ol_bytes){0};
  ol_status_free(status);
  if (kept.mapping.size <= sizeof key) return kept;

  ol_bytes binary = {kept.mapping.data, kept.mapping.size - sizeof key};
  ol_hash checksum = checksum_of(key, binary);
  if (memcmp((const char *)binary.data + binary.size, &checksum, sizeof checksum) == 0)
    kept.binary = binary;
  return kept;
}

void ol_binary_release(ol_kept_binary kept) {
  if (kept.mapping.size) ol_file_unmap(kept.mapping);
}

void ol_binary_write(ol_hash key, ol_bytes binary) {
  ol_arena arena = {0};
  const char *folder = folder_of_cache(&arena);
  const char *path = path_in(folder, key, &arena);
  if (path) {
    ol_status_free(ol_path_make_folders(&arena, folder));
    ol_hash checksum = checksum_of(key, binary);
    ol_sink sink = {0};
    ol_sink_open_file(&sink, path);
    ol_sink_write(&sink, binary.data, binary.size);
    ol_sink_write(&sink, &checksum, sizeof checksum);
    ol_status_free(ol_sink_finish_file(&sink));
  }
  ol_arena_release(&arena);
}
