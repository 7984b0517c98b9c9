/* Checks of the arguments of public functions. */
#ifndef OL_API_ARGUMENTS_H
#define OL_API_ARGUMENTS_H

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

#endif
