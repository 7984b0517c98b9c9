#include "base/name_index.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/memory.h"

typedef struct {
  const char *name;
  size_t place;
} entry;

static int by_name(const void *left, const void *right) {
  return strcmp(((const entry *)left)->name, ((const entry *)right)->name);
}

name_index name_index_of(const string_list *names) {
  name_index index = {0};
  for (size_t i = 0; i < names->count; i++) name_index_add(&index, names->items[i], i);
  return index;
}

void name_index_release(name_index *index) {
  tdestroy(index->tree, free);
  index->tree = NULL;
}

void name_index_add(name_index *index, const char *name, size_t place) {
  entry *added = allocate(1, sizeof *added);
  *added = (entry){name, place};
  entry *const *kept = (entry *const *)tsearch(added, &index->tree, by_name);
  if (!kept) fail("out of memory");
  if (*kept != added) free(added);
}

size_t name_index_find(const name_index *index, const char *name) {
  const entry *const *found = (const entry *const *)tfind(&(entry){name}, &index->tree, by_name);
  return found ? (*found)->place : NOT_FOUND;
}
