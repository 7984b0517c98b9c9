#include "prediction/csv.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "data/table/numbers.h"

static void start_cell(csv *out) {
  if (out->is_in_row) fputc(out->delimiter, out->file);
  out->is_in_row = true;
}

static bool is_formula(const char *text) {
  const char *first = text + strspn(text, " ");
  return *first && strchr("=+-@", *first) && form_of_number(first) == NO_NUMBER;
}

/* A spreadsheet may split at any of the delimiters, so each needs quotes. */
void csv_text(csv *out, const char *text) {
  char *valid = valid_text(text);
  bool is_quoted = strpbrk(valid, ",;\"") != NULL;
  start_cell(out);
  if (is_quoted) fputc('"', out->file);
  if (is_formula(valid)) fputc('\'', out->file);
  for (const char *c = valid; *c; c = write_visibly(out->file, c)) {
    if (*c == '"') fputc('"', out->file);
  }
  if (is_quoted) fputc('"', out->file);
  free(valid);
}

void csv_number(csv *out, double number) {
  char text[40];
  bool is_whole = number == floor(number) && fabs(number) < 1e15;
  snprintf(text, sizeof text, is_whole ? "%.0f" : "%.7g", number);
  char *point = strchr(text, '.');
  if (point && out->delimiter == ';') *point = ',';
  start_cell(out);
  fputs(text, out->file);
}

void csv_end_row(csv *out) {
  fputc('\n', out->file);
  out->is_in_row = false;
}
