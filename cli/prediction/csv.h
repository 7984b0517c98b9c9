/* Writing CSV that a spreadsheet can open safely. */
#ifndef CLI_PREDICTION_CSV_H
#define CLI_PREDICTION_CSV_H

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  FILE *file;
  char delimiter;
  bool is_in_row;
} csv;

/* Text that a spreadsheet would take for a formula gets an apostrophe before it, and control
 * characters are spelled out. */
void csv_text(csv *out, const char *text);

/* Beside semicolons, the decimal mark is a comma. */
void csv_number(csv *out, double number);

void csv_end_row(csv *out);

#endif
