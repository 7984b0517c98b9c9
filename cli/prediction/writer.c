#include "prediction/writer.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/outputs.h"
#include "base/results.h"
#include "data/classes.h"

#define CLASSES_FOR_A_PICTURE 3
#define VALUES_SHOWN 10

writer writer_open(const options *given, const dataset *set, preparation *p) {
  writer w = {given, set, {.delimiter = ','}};
  w.top_count = given->top                       ? (size_t)given->top
                : set->is_table || given->output ? 1
                                                 : CLASSES_FOR_A_PICTURE;
  if (set->is_table) {
    table_columns columns;
    w.source = open_columns(set->inputs[0].file, given, /*has_labels=*/false, p, &columns);
    w.is_echoed = allocate(w.source.names.count, sizeof(bool));
    for (size_t i = 0; i < w.source.names.count; i++)
      w.is_echoed[i] = *w.source.names.items[i] != '\0';
    for (size_t i = 0; i < columns.inputs.count; i++) w.is_echoed[columns.inputs.places[i]] = false;
    columns_release(&columns);
    w.table.delimiter = w.source.rows.delimiter;
  }
  if (given->output) {
    w.table.file = output_open(given->output);
    if (has_extension(given->output, ".tsv")) w.table.delimiter = '\t';
    if (has_extension(given->output, ".csv") && w.table.delimiter == '\t') w.table.delimiter = ',';
  } else if (set->is_table && !given->json) {
    w.table.file = stdout;
  }
  results_open_list("predictions");
  return w;
}

static const char *picture_path(const writer *w, size_t sample) {
  return w->set->inputs[0].pictures.paths.items[sample];
}

static void write_other_cells(writer *w, bool as_names) {
  for (size_t i = 0; i < w->source.names.count; i++) {
    if (!w->is_echoed[i]) continue;
    csv_text(&w->table, as_names ? w->source.names.items[i] : records_cell(&w->source.rows, i));
  }
}

static void write_heading(writer *w, const char *name, size_t number) {
  char *heading = number ? format_text("%s %zu", name, number) : format_text("%s", name);
  csv_text(&w->table, heading);
  free(heading);
}

static void write_header(writer *w, const reading *r, size_t classes) {
  csv_text(&w->table, w->set->is_table ? "row" : "file");
  write_other_cells(w, /*as_names=*/true);
  for (size_t i = 0; i < classes; i++) {
    write_heading(w, "prediction", i ? i + 1 : 0);
    write_heading(w, "probability", i ? i + 1 : 0);
  }
  const string_list *labels = &r->prepared->label_columns;
  for (size_t i = 0; r->kind != CLASSES && i < r->width; i++) {
    char *name = labels->count == r->width ? format_text("predicted %s", labels->items[i]) : NULL;
    write_heading(w, name ? name : "prediction", name || r->width == 1 ? 0 : i + 1);
    free(name);
  }
  csv_end_row(&w->table);
}

static void write_origin(writer *w, size_t sample) {
  if (w->set->is_table) {
    put_integer("row", (int64_t)w->source.rows.row);
  } else {
    put_text("file", picture_path(w, sample));
  }
  if (!w->table.file) {
    if (!w->set->is_table) say("%s\n", picture_path(w, sample));
  } else if (w->set->is_table) {
    csv_number(&w->table, (double)w->source.rows.row);
    write_other_cells(w, /*as_names=*/false);
  } else {
    csv_text(&w->table, picture_path(w, sample));
  }
}

static bool prints_lines(const writer *w) {
  return !w->table.file && !w->set->is_table;
}

static void write_classes(writer *w, const reading *r, const guess *top, size_t count) {
  const string_list unnamed = {0}, *names = &r->prepared->classes;
  if (names->count != MAX(r->width, 2)) names = &unnamed;
  results_open_list("classes");
  for (const guess *g = top; g < top + count; g++) {
    class_number room;
    const char *name = class_name(names, g->index, &room);
    if (w->table.file) {
      csv_text(&w->table, name);
      csv_number(&w->table, g->probability);
    }
    if (prints_lines(w)) say("  %5.1f%%  %s\n", 100 * g->probability, name);
    results_open_object(NULL);
    put_text("name", name);
    put_integer("index", (int64_t)g->index);
    put_number("probability", g->probability);
    results_close();
  }
  results_close();
}

static void write_values(writer *w, const reading *r, const orlop_tensor *results, size_t row) {
  results_open_list("values");
  for (size_t i = 0; i < r->width; i++) {
    if (r->kind == TEXTS) {
      const char *text = orlop_tensor_string(results, row * r->width + i, NULL);
      if (w->table.file) csv_text(&w->table, text);
      if (prints_lines(w) && i < VALUES_SHOWN) say("  %s", text);
      put_text(NULL, text);
    } else {
      double number = predicted_number(r, results, row, i);
      if (w->table.file) csv_number(&w->table, number);
      if (prints_lines(w) && i < VALUES_SHOWN) say("  %.5g", number);
      put_number(NULL, number);
    }
  }
  if (prints_lines(w)) say("%s\n", r->width > VALUES_SHOWN ? "  ..." : "");
  results_close();
}

void writer_add(writer *w, const reading *r, const orlop_tensor *results, size_t row,
                size_t sample) {
  size_t most = MIN(w->top_count, MAX(r->width, 2));
  guess *top = allocate(most, sizeof *top); /* each batch may have another width */
  size_t classes = r->kind == CLASSES ? top_classes(r, results, row, top, most) : 0;
  if (w->set->is_table) sheet_next(&w->source);
  if (sample == 0 && w->table.file) write_header(w, r, classes);
  results_open_object(NULL);
  write_origin(w, sample);
  if (r->kind == CLASSES) {
    write_classes(w, r, top, classes);
  } else {
    write_values(w, r, results, row);
  }
  results_close();
  if (w->table.file) csv_end_row(&w->table);
  free(top);
}

void writer_close(writer *w) {
  results_close();
  if (w->given->output) {
    output_close(w->table.file, w->given->output);
    say("wrote %s\n", w->given->output);
  }
  if (w->set->is_table) sheet_release(&w->source);
  free(w->is_echoed);
}
