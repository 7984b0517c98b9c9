#include "data/table/sheet.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/format.h"
#include "base/memory.h"
#include "base/suggest.h"
#include "data/table/encoding.h"
#include "data/table/numbers.h"

/* The header is looked for among this many rows. */
#define ROWS_SAMPLED 200

/* Columns may be called by numbers, but to look for that in every row of a wide table is slow. */
#define ROWS_WITH_NUMBERED_NAMES 8

/* Where the rows' shapes cannot tell, an earlier one wins: commas may be decimal ones. */
static const struct {
  char byte;
  const char *name;
} delimiters[] = {{'\t', "tab"}, {';', "semicolon"}, {',', "comma"}};

/* What one delimiter makes of the first rows. */
typedef struct {
  char delimiter;
  size_t rows;
  struct {
    size_t filled, numbers; /* among its cells */
    size_t wanted;          /* names that it has */
  } row[ROWS_SAMPLED];
  size_t usual_width, usual_rows; /* the commonest number of filled cells, and how many have it */
} sample;

/* The names by which the header is known. */
typedef struct {
  name_index index;
  size_t count;
} sought_names;

static void start_reading(sheet *s, off_t offset, char delimiter, size_t row) {
  fseeko(s->rows.file, offset, SEEK_SET);
  s->rows.delimiter = delimiter;
  s->rows.row = row;
  s->rows.is_unclosed = false;
}

static void count_cells(const records *r, const sought_names *wanted, sample *out) {
  bool *is_found = allocate(wanted->count, sizeof *is_found);
  for (size_t i = 0; i < r->count; i++) {
    const char *cell = records_cell(r, i);
    out->row[out->rows].filled += *cell != '\0';
    bool is_number = form_of_number(cell) != NO_NUMBER;
    out->row[out->rows].numbers += is_number;
    if (is_number && out->row[out->rows].numbers > 1 && out->rows >= ROWS_WITH_NUMBERED_NAMES)
      continue;
    char *key = folded_name(cell);
    size_t place = name_index_find(&wanted->index, key);
    free(key);
    if (place == NOT_FOUND || is_found[place]) continue;
    is_found[place] = true;
    out->row[out->rows].wanted++;
  }
  free(is_found);
}

static void take_sample(sheet *s, off_t start, const sought_names *wanted, sample *out) {
  start_reading(s, start, out->delimiter, 0);
  for (; out->rows < ROWS_SAMPLED && records_next(&s->rows); out->rows++) {
    count_cells(&s->rows, wanted, out);
  }
  for (size_t i = 0; i < out->rows; i++) {
    size_t alike = 0;
    for (size_t k = 0; k < out->rows; k++) alike += out->row[k].filled == out->row[i].filled;
    if (alike < out->usual_rows) continue;
    out->usual_rows = alike;
    out->usual_width = out->row[i].filled;
  }
}

/* Of the rows with the most of the wanted names, the first that is as wide as the data. So a title
 * that mentions a column is passed over. */
static size_t likeliest_header(const sample *in) {
  size_t best = 0;
  for (size_t i = 1; i < in->rows; i++) {
    if (in->row[i].wanted < in->row[best].wanted) continue;
    size_t width = in->row[i].filled, best_width = in->row[best].filled;
    bool is_a_title = best_width + (best_width > 1) < in->usual_width; /* an index has no name */
    if (in->row[i].wanted > in->row[best].wanted || (is_a_title && width > best_width)) best = i;
  }
  return best;
}

static bool is_better(const sample *a, const sample *b) {
  size_t a_wanted = a->row[likeliest_header(a)].wanted,
         b_wanted = b->row[likeliest_header(b)].wanted;
  if (a_wanted != b_wanted) return a_wanted > b_wanted;
  if ((a->usual_width > 1) != (b->usual_width > 1)) return a->usual_width > 1;
  return a->usual_rows > b->usual_rows;
}

static sample choose_delimiter(sheet *s, const options *given, const string_list *wanted) {
  sought_names sought = {name_index_of(wanted), wanted->count};
  off_t start = ftello(s->rows.file);
  sample best = {0};
  for (size_t i = 0; i < COUNT(delimiters); i++) {
    if (given->delimiter && !is_same_text(given->delimiter, delimiters[i].name)) continue;
    sample tried = {delimiters[i].byte};
    take_sample(s, start, &sought, &tried);
    if (!best.delimiter || is_better(&tried, &best)) best = tried;
  }
  name_index_release(&sought.index);
  if (best.rows == 0) fail("'%s' is empty", s->path);
  start_reading(s, start, best.delimiter, 0);
  return best;
}

static void name_columns(sheet *s, bool by_number) {
  for (size_t i = 0; i < s->rows.count; i++) {
    const char *cell = records_cell(&s->rows, i);
    string_list_add(&s->names, by_number && *cell ? format_text("%zu", i + 1)
                                                  : format_text("%s", by_number ? "" : cell));
    string_list_add(&s->keys, folded_name(s->names.items[i]));
  }
  s->by_key = name_index_of(&s->keys);
}

static void check_has_columns(const sheet *s, const string_list *wanted) {
  for (size_t i = 0; i < wanted->count; i++) {
    if (name_index_find(&s->by_key, wanted->items[i]) != NOT_FOUND) continue;
    suggestion guess = {wanted->items[i]};
    for (size_t k = 0; k < s->keys.count; k++) suggestion_offer(&guess, s->keys.items[k]);
    if (guess.best) {
      fail("'%s' has no column '%s'; did you mean '%s'?", s->path, guess.typed, guess.best);
    }
    fail("'%s' has no column '%s'; row %zu has %s. For a file without names, add --no-header",
         s->path, guess.typed, s->rows.row, string_list_describe(&s->names));
  }
}

static bool looks_like_data(const sample *in, size_t row) {
  return in->row[row].filled >= in->usual_width && in->row[row].numbers * 2 >= in->row[row].filled;
}

static void mark_first_row(sheet *s) {
  s->first_offset = ftello(s->rows.file);
  s->row_before_first = s->rows.row;
}

sheet sheet_open(const char *path, const options *given, const string_list *wanted) {
  const string_list nothing = {0};
  const string_list *sought = given->no_header ? &nothing : wanted;
  sheet s = {path, {open_as_utf8(path)}};
  sample first_rows = choose_delimiter(&s, given, sought);
  size_t header = given->no_header ? 0 : likeliest_header(&first_rows);
  mark_first_row(&s);
  for (size_t i = 0; i <= header; i++) {
    records_next(&s.rows);
    bool is_unsure = i < header || (!sought->count && !given->no_header);
    if (is_unsure && looks_like_data(&first_rows, i)) {
      fail(
          "'%s', row %zu: this looks like data, but no header is above it; for a file without "
          "names, add --no-header",
          path, s.rows.row);
    }
  }
  name_columns(&s, given->no_header);
  check_has_columns(&s, wanted);
  if (!given->no_header) mark_first_row(&s);
  sheet_rewind(&s);
  return s;
}

void sheet_release(sheet *s) {
  fclose(s->rows.file);
  records_release(&s->rows);
  name_index_release(&s->by_key);
  string_list_free(&s->names);
  string_list_free(&s->keys);
}

void sheet_rewind(sheet *s) {
  start_reading(s, s->first_offset, s->rows.delimiter, s->row_before_first);
}

bool sheet_next(sheet *s) {
  records *r = &s->rows;
  if (!records_next(r)) {
    if (ferror(r->file)) fail("cannot read '%s' to its end", s->path);
    return false;
  }
  if (r->is_unclosed) sheet_fail(s, r->count - 1, "a quote opens here, and never closes");
  for (size_t i = s->names.count; i < r->count; i++) {
    if (!*records_cell(r, i)) continue;
    sheet_fail(s, i, "'%.60s' lies beyond the header's %zu columns%s", records_cell(r, i),
               s->names.count,
               r->delimiter == ',' ? "; a cell with a comma in it needs quotes" : "");
  }
  return true;
}

void sheet_fail(const sheet *s, size_t column, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  const char *name = column < s->names.count ? s->names.items[column] : "";
  fail("'%s', row %zu, column %zu%s%s%s: %s", s->path, s->rows.row, column + 1, *name ? " ('" : "",
       name, *name ? "')" : "", message);
}
