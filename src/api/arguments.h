/* Checks of the arguments of public functions. */
#ifndef OL_API_ARGUMENTS_H
#define OL_API_ARGUMENTS_H

#include <string.h>

#include "base/status.h"

static inline ol_status ol_null_argument(const char *function, const char *argument) {
  return ol_error(ORLOP_INVALID_ARGUMENT, "%s: '%s' is NULL", function, argument);
}

/* Returns an error if the argument is NULL. */
#define OL_REQUIRE(argument)                                       \
  do {                                                             \
    if (!(argument)) return ol_null_argument(__func__, #argument); \
  } while (0)

/* The same for a result, which it clears. */
#define OL_REQUIRE_RESULT(result) \
  do {                            \
    OL_REQUIRE(result);           \
    *(result) = 0;                \
  } while (0)

/* The same for an array of pointers, which may itself be NULL only if it is empty. */
#define OL_REQUIRE_EACH(array, count)                                        \
  do {                                                                       \
    for (size_t index_ = 0; index_ < (count); index_++) {                    \
      OL_REQUIRE(array);                                                     \
      if (!(array)[index_]) return ol_null_argument(__func__, #array "[i]"); \
    }                                                                        \
  } while (0)

/* The upper limit catches a `size` that was never set, before it is trusted. */
static inline ol_status ol_check_size(const char *function, size_t size, size_t smallest) {
  const size_t largest = 4096;
  if (size >= smallest && size <= largest) return NULL;
  return ol_error(ORLOP_INVALID_ARGUMENT, "%s: 'size' is %zu, but must be the struct's size",
                  function, size);
}

/* A struct that starts with its size may come from an older header, and lack the later fields, or
 * from a newer one, if what this version lacks is zero. */
static inline ol_status ol_read_sized(const char *function, const void *given, size_t smallest,
                                      void *copy, size_t size) {
  size_t given_size = *(const size_t *)given;
  OL_TRY(ol_check_size(function, given_size, smallest));
  for (size_t i = size; i < given_size; i++) {
    if (((const char *)given)[i] == 0) continue;
    return ol_error(ORLOP_UNSUPPORTED, "%s: a field is set that Orlop " ORLOP_VERSION " lacks",
                    function);
  }
  memset(copy, 0, size);
  memcpy(copy, given, OL_MIN(given_size, size));
  return NULL;
}

/* Copies *argument to `copy`, or returns an error. `last` ended the struct in its first version. */
#define OL_READ_SIZED(argument, copy, last)                                      \
  do {                                                                           \
    OL_REQUIRE(argument);                                                        \
    size_t smallest_ = (size_t)((char *)(&(copy).last + 1) - (char *)&(copy));   \
    OL_TRY(ol_read_sized(__func__, argument, smallest_, &(copy), sizeof(copy))); \
  } while (0)

/* For such a struct that is a result: zeroes all but its size, a newer header's fields included. */
#define OL_CLEAR_SIZED(result, last)                                               \
  do {                                                                             \
    OL_REQUIRE(result);                                                            \
    size_t smallest_ = (size_t)((char *)(&(result)->last + 1) - (char *)(result)); \
    OL_TRY(ol_check_size(__func__, (result)->size, smallest_));                    \
    memset((char *)(result) + sizeof(size_t), 0, (result)->size - sizeof(size_t)); \
  } while (0)

#endif
