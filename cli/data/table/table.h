/* A table as arrays. It is read twice: once to learn how it writes numbers and which classes it
 * has, and once into scratch files, so that it may be larger than memory. */
#ifndef CLI_DATA_TABLE_TABLE_H
#define CLI_DATA_TABLE_TABLE_H

#include "data/array.h"

/* By its extension. */
bool is_table(const char *path);

/* Fills in what `p` lacks. `labels` may be NULL, and `scores` is as score_count gives it. */
void table_load(const char *path, const options *given, size_t scores, preparation *p,
                array *inputs, array *labels);

#endif
