#include "data/table/columns.h"

#include <stdlib.h>

#include "base/format.h"
#include "base/memory.h"

static void add_column(column_list *list, size_t place) {
  list->places = room_for_one_more(list->places, list->count, sizeof *list->places);
  list->places[list->count++] = place;
}

static void check_no_twins(const sheet *s, const string_list *keys) {
  name_index wanted = name_index_of(keys);
  for (size_t place = 0; place < s->keys.count; place++) {
    const char *key = s->keys.items[place];
    size_t first = name_index_find(&s->by_key, key);
    if (first == place || name_index_find(&wanted, key) == NOT_FOUND) continue;
    sheet_fail(s, place, "column %zu has this name too", first + 1);
  }
  name_index_release(&wanted);
}

/* The sheet has all of them. */
static column_list find_columns(const sheet *s, const string_list *keys) {
  check_no_twins(s, keys);
  column_list found = {0};
  for (size_t i = 0; i < keys->count; i++) {
    add_column(&found, name_index_find(&s->by_key, keys->items[i]));
  }
  return found;
}

/* The argument names every column that is called so, or else is a column's number. */
static void leave_out(const sheet *s, const char *argument, bool *is_left_out) {
  char *key = folded_name(argument), *end;
  size_t first = name_index_find(&s->by_key, key), number = strtoul(key, &end, 10);
  if (first != NOT_FOUND) {
    for (size_t place = first; place < s->keys.count; place++) {
      if (is_same_text(s->keys.items[place], key)) is_left_out[place] = true;
    }
  } else if (!*end && number >= 1 && number <= s->keys.count) {
    is_left_out[number - 1] = true;
  } else {
    fail("'%s' has no column '%s' to ignore; it has %s", s->path, key,
         string_list_describe(&s->names));
  }
  free(key);
}

static void choose_inputs(const sheet *s, const options *given, preparation *p,
                          table_columns *columns) {
  bool *is_left_out = allocate(s->keys.count, sizeof *is_left_out);
  for (size_t i = 0; i < columns->labels.count; i++) is_left_out[columns->labels.places[i]] = true;
  for (size_t i = 0; i < given->ignored_columns.count; i++) {
    leave_out(s, given->ignored_columns.items[i], is_left_out);
  }
  for (size_t place = 0; place < s->keys.count; place++) {
    if (is_left_out[place]) continue;
    if (*s->keys.items[place]) {
      string_list_add(&p->columns, format_text("%s", s->keys.items[place]));
    } else {
      add_column(&columns->unnamed, place);
    }
  }
  free(is_left_out);
  if (!p->columns.count) fail("'%s' has no columns left for the model's input", s->path);
}

static void take_label_names(const options *given, preparation *p) {
  if (!given->label_columns.count) return;
  if (given->label_columns.count != p->label_scales.count) scales_release(&p->label_scales);
  string_list_free(&p->label_columns);
  for (size_t i = 0; i < given->label_columns.count; i++) {
    string_list_add(&p->label_columns, folded_name(given->label_columns.items[i]));
  }
}

/* The list borrows the names. */
static string_list columns_in_use(const preparation *p, bool has_labels) {
  string_list used = {0};
  for (size_t i = 0; i < p->columns.count; i++) string_list_add(&used, p->columns.items[i]);
  if (!has_labels) return used;
  name_index earlier = name_index_of(&used);
  for (size_t i = 0; i < p->label_columns.count; i++) {
    const char *label = p->label_columns.items[i];
    if (name_index_find(&earlier, label) != NOT_FOUND) {
      fail("the column '%s' is named as a label, but is in use already", label);
    }
    name_index_add(&earlier, label, used.count);
    string_list_add(&used, label);
  }
  name_index_release(&earlier);
  return used;
}

sheet open_columns(const char *path, const options *given, bool has_labels, preparation *p,
                   table_columns *columns) {
  take_label_names(given, p);
  string_list wanted = columns_in_use(p, has_labels);
  sheet s = sheet_open(path, given, &wanted);
  free((void *)wanted.items);
  if (has_labels && !p->label_columns.count) {
    fail_usage(given->command, "say with --label-column what to predict; '%s' has %s", path,
               string_list_describe(&s.names));
  }
  *columns = (table_columns){0};
  if (has_labels) columns->labels = find_columns(&s, &p->label_columns);
  if (!p->columns.count) choose_inputs(&s, given, p, columns);
  columns->inputs = find_columns(&s, &p->columns);
  return s;
}

void columns_release(table_columns *columns) {
  free(columns->inputs.places);
  free(columns->labels.places);
  free(columns->unnamed.places);
}
