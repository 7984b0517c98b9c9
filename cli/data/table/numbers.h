/* Numbers as spreadsheets write them. */
#ifndef CLI_DATA_TABLE_NUMBERS_H
#define CLI_DATA_TABLE_NUMBERS_H

#include <stdbool.h>

/* `mark` is the decimal one, '.' or ','. The other, a space or an apostrophe may part thousands.
 * TRUE and FALSE are 1 and 0. Returns false unless the whole text is a finite number. */
bool read_number(const char *text, char mark, double *number);

typedef enum { NO_NUMBER, EITHER_MARK, NEEDS_POINT, NEEDS_COMMA, AMBIGUOUS } number_form;

/* AMBIGUOUS is for such as "1,234", which the two marks read differently. */
number_form form_of_number(const char *text);

#endif
