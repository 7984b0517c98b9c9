#include "data/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "data/array_files.h"
#include "data/classes.h"
#include "data/table/columns.h"
#include "data/table/numbers.h"

/* A column with more different cells than this holds no classes. */
#define MOST_CLASSES 20000

typedef struct {
  sheet file;
  table_columns columns;
  char decimal_mark; /* 0 until a cell has shown it */
  char *doubt;       /* NULL, or the first cell that depends on it, and where that is */

  string_list labels; /* as written, in the order in which they first came */
  name_index by_label;
  int64_t *classes; /* for each label; NULL if they are numbers */
} table;

bool is_table(const char *path) {
  return has_extension(path, ".csv") || has_extension(path, ".tsv") ||
         has_extension(path, ".tab") || has_extension(path, ".txt");
}

static const char *filled_cell(const table *t, size_t column) {
  const char *cell = records_cell(&t->file.rows, column);
  if (!*cell) sheet_fail(&t->file, column, "the cell is empty");
  return cell;
}

static void note_label(table *t, const char *text) {
  if (t->labels.count > MOST_CLASSES || name_index_find(&t->by_label, text) != NOT_FOUND) return;
  char *label = format_text("%s", text);
  name_index_add(&t->by_label, label, t->labels.count);
  string_list_add(&t->labels, label);
}

/* Where commas are decimal marks, the delimiter is usually a semicolon. So elsewhere, and only
 * there, 1.234 is in no doubt. */
static void note_decimal_mark(table *t, size_t column) {
  const char *cell = filled_cell(t, column);
  if (t->decimal_mark || !strpbrk(cell, ".,")) return;
  number_form form = form_of_number(cell);
  if (form == NEEDS_POINT || form == NEEDS_COMMA) t->decimal_mark = form == NEEDS_POINT ? '.' : ',';
  if (form != AMBIGUOUS || t->doubt) return;
  if (t->file.rows.delimiter != ';' && strchr(cell, '.')) return;
  t->doubt = format_text("row %zu, column %zu ('%s'): %s", t->file.rows.row, column + 1,
                         t->file.names.items[column], cell);
}

static void check_unnamed_are_empty(const table *t) {
  for (size_t i = 0; i < t->columns.unnamed.count; i++) {
    size_t column = t->columns.unnamed.places[i];
    if (!*records_cell(&t->file.rows, column)) continue;
    sheet_fail(&t->file, column,
               "this column has cells but no name; name it, or add --ignore-column %zu",
               column + 1);
  }
}

static size_t survey(table *t) {
  const table_columns *c = &t->columns;
  size_t rows = 0;
  for (; sheet_next(&t->file); rows++) {
    check_unnamed_are_empty(t);
    for (size_t i = 0; i < c->inputs.count; i++) note_decimal_mark(t, c->inputs.places[i]);
    for (size_t i = 0; i < c->labels.count; i++) note_decimal_mark(t, c->labels.places[i]);
    if (c->labels.count == 1) note_label(t, filled_cell(t, c->labels.places[0]));
  }
  if (rows == 0) fail("'%s' has no rows below its header", t->file.path);
  if (!t->decimal_mark && t->doubt) {
    fail(
        "'%s', %s has either a decimal mark or a separator of thousands, and no other cell tells "
        "which; add --decimal comma or --decimal point",
        t->file.path, t->doubt);
  }
  if (!t->decimal_mark) t->decimal_mark = '.';
  return rows;
}

typedef struct {
  size_t numbers, fractions;
} label_census;

static label_census count_numbers(const table *t) {
  label_census census = {0};
  for (size_t i = 0; i < t->labels.count; i++) {
    double number;
    if (!read_number(t->labels.items[i], t->decimal_mark, &number)) continue;
    census.numbers++;
    census.fractions += number != floor(number);
  }
  return census;
}

static bool has_classes(const table *t, const options *given, size_t scores, const preparation *p) {
  if (t->columns.labels.count != 1) return false;
  if (asks_for_regression(given) || p->label_scales.count) return false;
  label_census census = count_numbers(t);
  if (t->labels.count > MOST_CLASSES) {
    if (census.numbers > 0) return false;
    fail("'%s' has more than %d different labels; give so many classes by their indices",
         t->file.path, MOST_CLASSES);
  }
  if (p->classes.count || scores > 1) return true;
  if (scores == 1) return t->labels.count == 2 && !census.fractions;
  return census.fractions == 0;
}

/* "1" and "1.0" are one class. Longer numbers than a double tells apart stay as written. */
static char *class_of_label(const table *t, const char *label) {
  double number;
  bool has_digit = strpbrk(label, "0123456789") != NULL;
  bool is_number = has_digit && read_number(label, t->decimal_mark, &number) && fabs(number) < 1e15;
  return is_number ? format_text("%.15g", number + 0.0) : clean_name(label);
}

static void assign_classes(table *t, size_t scores, preparation *p) {
  string_list names = {0};
  name_index by_name = {0};
  size_t *name_of_label = allocate(t->labels.count, sizeof *name_of_label);
  for (size_t i = 0; i < t->labels.count; i++) {
    char *name = class_of_label(t, t->labels.items[i]);
    name_index_add(&by_name, name, names.count);
    name_of_label[i] = name_index_find(&by_name, name);
    if (name_of_label[i] == names.count) {
      string_list_add(&names, name);
    } else {
      free(name);
    }
  }
  name_index_release(&by_name);
  int64_t *class_of_name = classes_assign(&p->classes, &names, scores, t->file.path);
  t->classes = allocate(t->labels.count, sizeof *t->classes);
  for (size_t i = 0; i < t->labels.count; i++) t->classes[i] = class_of_name[name_of_label[i]];
  free(class_of_name);
  free(name_of_label);
  string_list_free(&names);
}

static void write_numbers(const table *t, const column_list *columns, FILE *to) {
  for (size_t i = 0; i < columns->count; i++) {
    size_t column = columns->places[i];
    const char *cell = filled_cell(t, column);
    double number;
    if (read_number(cell, t->decimal_mark, &number)) {
      fwrite(&number, sizeof number, 1, to);
    } else if (form_of_number(cell) != NO_NUMBER) {
      sheet_fail(&t->file, column, "'%s' does not have the decimal %s of the rest", cell,
                 t->decimal_mark == '.' ? "point" : "comma");
    } else {
      bool may_be_text = columns == &t->columns.inputs && !strpbrk(cell, "0123456789");
      sheet_fail(&t->file, column, "'%.60s' is not a number%s", cell,
                 may_be_text ? "; --ignore-column leaves a column out" : "");
    }
  }
}

static void write_labels(const table *t, FILE *to) {
  if (!t->classes) {
    write_numbers(t, &t->columns.labels, to);
    return;
  }
  size_t label = name_index_find(&t->by_label, filled_cell(t, t->columns.labels.places[0]));
  if (label == NOT_FOUND) fail("'%s' changed while it was being read", t->file.path);
  fwrite(&(double){(double)t->classes[label]}, sizeof(double), 1, to);
}

void table_load(const char *path, const options *given, size_t scores, preparation *p,
                array *inputs, array *labels) {
  table t = {0};
  if (given->decimal_mark) t.decimal_mark = is_same_text(given->decimal_mark, "comma") ? ',' : '.';
  t.file = open_columns(path, given, labels != NULL, p, &t.columns);
  size_t rows = survey(&t);
  if (has_classes(&t, given, scores, p)) assign_classes(&t, scores, p);

  FILE *input_file = matrix_file_start(rows, t.columns.inputs.count);
  FILE *label_file = labels ? matrix_file_start(rows, t.columns.labels.count) : NULL;
  sheet_rewind(&t.file);
  while (sheet_next(&t.file)) {
    write_numbers(&t, &t.columns.inputs, input_file);
    if (labels) write_labels(&t, label_file);
  }
  *inputs = matrix_file_finish(input_file, path);
  if (labels) *labels = matrix_file_finish(label_file, path);

  name_index_release(&t.by_label);
  string_list_free(&t.labels);
  free(t.classes);
  free(t.doubt);
  columns_release(&t.columns);
  sheet_release(&t.file);
}
