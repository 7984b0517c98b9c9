/* Which of a table's columns are the model's input, and which its labels. */
#ifndef CLI_DATA_TABLE_COLUMNS_H
#define CLI_DATA_TABLE_COLUMNS_H

#include "data/preparation.h"
#include "data/table/sheet.h"

typedef struct {
  size_t *places;
  size_t count;
} column_list;

typedef struct {
  column_list inputs, labels;
  column_list unnamed; /* which must stay empty */
} table_columns;

/* Opens the table, and finds the columns that `p` names. If it names none, all others than the
 * labels and --ignore-column are the input, and `p` gets their names. */
sheet open_columns(const char *path, const options *given, bool has_labels, preparation *p,
                   table_columns *columns);
void columns_release(table_columns *columns);

#endif
