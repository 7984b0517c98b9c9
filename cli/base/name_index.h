/* Finds names among many in logarithmic time. */
#ifndef CLI_BASE_NAME_INDEX_H
#define CLI_BASE_NAME_INDEX_H

#include <stdint.h>

#include "base/text.h"

#define NOT_FOUND SIZE_MAX

/* Zeroed, it is empty. It borrows its names. */
typedef struct {
  void *tree;
} name_index;

/* Each name of the list at its place. Of equal ones, the first counts. */
name_index name_index_of(const string_list *names);
void name_index_release(name_index *index);

/* Does nothing if the name is there already. */
void name_index_add(name_index *index, const char *name, size_t place);

/* The name's place, or NOT_FOUND. */
size_t name_index_find(const name_index *index, const char *name);

static inline bool name_index_has(const name_index *index, const char *name) {
  return name && name_index_find(index, name) != NOT_FOUND;
}

#endif
