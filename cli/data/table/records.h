/* A table's rows, split into cells. Lines may end in any way, and blank rows are skipped. */
#ifndef CLI_DATA_TABLE_RECORDS_H
#define CLI_DATA_TABLE_RECORDS_H

#include <stdbool.h>
#include <stdio.h>

/* Zero it, and set `file` and `delimiter`. */
typedef struct {
  FILE *file;
  char delimiter;
  size_t row;       /* from 1, with the blank ones, as a spreadsheet counts */
  size_t count;     /* of its cells, empty ones included */
  bool is_unclosed; /* its last cell opens a quote that nothing ends */

  char *text; /* the cells, each with a zero after it */
  size_t *starts;
  size_t size, room;
} records;

/* Returns false at the end of the file. */
bool records_next(records *r);

/* Without its quotes and the spaces around it; "" past the last. */
const char *records_cell(const records *r, size_t column);

/* Closes no file. */
void records_release(records *r);

#endif
