/* Arrays from files. A file stays open once it is, since it may be named several times. */
#ifndef CLI_DATA_ARRAY_FILES_H
#define CLI_DATA_ARRAY_FILES_H

#include <stdio.h>

#include "data/array.h"

/* `argument` is FILE, or FILE:NAME for one of its named arrays. Otherwise it is the first of
 * `names` that the file has, or its only one. `names` ends in NULL. `fed` starts as `stored`. */
array array_load(const char *argument, const char *const *names);

/* Whether `argument` is a whole file of named arrays, one of which is called `name`. */
bool file_has_array(const char *argument, const char *name);

/* A scratch file for a matrix of float64, whose elements the caller writes. */
FILE *matrix_file_start(size_t rows, size_t columns);

/* Closes it. `path` is what it was made from. */
array matrix_file_finish(FILE *file, const char *path);

#endif
