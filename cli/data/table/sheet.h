/* A CSV or TSV file, with its delimiter and its header found. */
#ifndef CLI_DATA_TABLE_SHEET_H
#define CLI_DATA_TABLE_SHEET_H

#include <sys/types.h>

#include "arguments/options.h"
#include "base/console.h"
#include "base/name_index.h"
#include "data/table/records.h"

typedef struct {
  const char *path;
  records rows;
  string_list names; /* of the columns, as written; "" where one has none */
  string_list keys;  /* the same, folded */
  name_index by_key;
  off_t first_offset;
  size_t row_before_first;
} sheet;

/* The header is the row that has all of the folded names in `wanted`. With none wanted, the shape
 * of the rows tells. */
sheet sheet_open(const char *path, const options *given, const string_list *wanted);
void sheet_release(sheet *s);

/* Goes back to before the first row of data. */
void sheet_rewind(sheet *s);

/* Moves `rows` on. Returns false at the end, and fails on a row that has too many cells. */
bool sheet_next(sheet *s);

/* Names the file, the current row and the column before the message. */
PRINTF(3) _Noreturn void sheet_fail(const sheet *s, size_t column, const char *format, ...);

#endif
