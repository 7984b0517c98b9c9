#include "data/table/columns.h"

#include <stdlib.h>

static void add_column(column_list *list, size_t place) {
  list->places = room_for_one_more(list->places, list->count, sizeof *list->places);
  list->places[list->count++] = place;
}

bool columns_have(const column_list *list, size_t place) {
  for (size_t i = 0; i < list->count; i++) {
    if (list->places[i] == place) return true;
  }
  return false;
}

static column_list find_columns(const sheet *s, const string_list *keys) {
  column_list found = {0};
  for (size_t i = 0; i < keys->count; i++) {
    size_t place = string_list_find(&s->keys, keys->items[i]);
    string_list later = {s->keys.items + place + 1, s->keys.count - place - 1};
    size_t twin = string_list_find(&later, keys->items[i]);
    if (twin < later.count)
      sheet_fail(s, place + 1 + twin, "column %zu has this name too", place + 1);
    add_column(&found, place);
  }
  return found;
}

static column_list ignored_columns(const sheet *s, const options *given) {
  column_list ignored = {0};
  for (size_t i = 0; i < given->ignored_columns.count; i++) {
    char *key = folded_name(given->ignored_columns.items[i]);
    size_t before = ignored.count;
    for (size_t place = 0; place < s->keys.count; place++) {
      if (is_same_text(s->keys.items[place], key)) add_column(&ignored, place);
    }
    char *end;
    size_t number = strtoul(key, &end, 10);
    if (ignored.count == before && !*end && number >= 1 && number <= s->keys.count) {
      add_column(&ignored, number - 1);
    }
    if (ignored.count == before) {
      fail("'%s' has no column '%s' to ignore; it has %s", s->path, key,
           string_list_describe(&s->names));
    }
    free(key);
  }
  return ignored;
}

static void choose_inputs(const sheet *s, const options *given, preparation *p,
                          table_columns *columns) {
  column_list ignored = ignored_columns(s, given);
  for (size_t place = 0; place < s->keys.count; place++) {
    if (columns_have(&columns->labels, place) || columns_have(&ignored, place)) continue;
    if (*s->keys.items[place]) {
      string_list_add(&p->columns, format_text("%s", s->keys.items[place]));
    } else {
      add_column(&columns->unnamed, place);
    }
  }
  free(ignored.places);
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

sheet open_columns(const char *path, const options *given, bool has_labels, preparation *p,
                   table_columns *columns) {
  take_label_names(given, p);
  string_list wanted = {0};
  for (size_t i = 0; i < p->columns.count; i++) string_list_add(&wanted, p->columns.items[i]);
  for (size_t i = 0; has_labels && i < p->label_columns.count; i++) {
    if (string_list_find(&wanted, p->label_columns.items[i]) < wanted.count) {
      fail("the column '%s' is named as a label, but is in use already", p->label_columns.items[i]);
    }
    string_list_add(&wanted, p->label_columns.items[i]);
  }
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
