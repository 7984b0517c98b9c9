#include "data/classes.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/name_index.h"
#include "data/table/encoding.h"

static string_list read_lines(const char *path) {
  FILE *file = open_as_utf8(path);
  string_list lines = {0};
  char *line = NULL;
  for (size_t room = 0; getline(&line, &room, file) >= 0;) {
    if (line[strspn(line, " \t\r\n")]) string_list_add(&lines, format_text("%s", line));
  }
  free(line);
  fclose(file);
  return lines;
}

string_list classes_as_given(const options *given) {
  bool is_file = file_exists(given->classes);
  string_list typed = is_file ? read_lines(given->classes) : split_at_commas(given->classes);
  string_list classes = {0};
  for (size_t i = 0; i < typed.count; i++) string_list_add(&classes, clean_name(typed.items[i]));
  string_list_free(&typed);
  if (classes.count < 2 || string_list_find(&classes, "") < classes.count) {
    fail_usage(given->command, "--classes takes two names or more, or a file of them, not '%s'",
               given->classes);
  }
  return classes;
}

size_t score_count(const orlop_model *model, const options *given) {
  if (given->new_head || orlop_model_output_count(model) == 0) return 0;
  const char *name = given->compared_value;
  orlop_value_list *list;
  check(orlop_model_list_values(model, name ? name : orlop_value_name(orlop_model_output(model, 0)),
                                &list));
  const orlop_value_info *scores = orlop_value_list_get(list, 0);
  size_t count = scores && orlop_value_rank(scores) > 0;
  for (int axis = 1; count && axis < orlop_value_rank(scores); axis++) {
    count *= (size_t)MAX(orlop_value_dim(scores, (size_t)axis), 0);
  }
  orlop_value_list_release(list);
  return count;
}

static bool is_whole_number(const char *name, long long *number) {
  char *end;
  errno = 0;
  *number = strtoll(name, &end, 10);
  return end != name && !*end && !errno;
}

/* With a limit of 0, any whole number will do. */
static bool are_numbers_below(const string_list *names, size_t limit) {
  for (size_t i = 0; i < names->count; i++) {
    long long number;
    if (!is_whole_number(names->items[i], &number)) return false;
    if (limit && (number < 0 || (size_t)number >= limit)) return false;
  }
  return true;
}

static int by_bytes(const void *left, const void *right) {
  return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int by_value(const void *left, const void *right) {
  long long a, b;
  is_whole_number(*(const char *const *)left, &a);
  is_whole_number(*(const char *const *)right, &b);
  return a == b ? by_bytes(left, right) : (a > b) - (a < b);
}

static bool fits_scores(size_t classes, size_t scores) {
  return scores == 0 || classes == (scores == 1 ? 2 : scores);
}

static void make_classes(string_list *classes, const string_list *found, size_t scores,
                         const char *path) {
  if (found->count < scores && are_numbers_below(found, scores)) { /* indices, with some unused */
    for (size_t i = 0; i < scores; i++) string_list_add(classes, format_text("%zu", i));
    return;
  }
  for (size_t i = 0; i < found->count; i++) {
    string_list_add(classes, format_text("%s", found->items[i]));
  }
  if (classes->count < 2) {
    fail("'%s' has only the class %s, and it takes two to tell apart", path,
         string_list_describe(classes));
  }
  qsort((void *)classes->items, classes->count, sizeof(char *),
        are_numbers_below(found, 0) ? by_value : by_bytes);
  if (fits_scores(classes->count, scores)) return;
  fail(
      "'%s' has %zu classes, but the model gives %zu score%s; 'orlop train --new-head' fits it to "
      "them. They are %s",
      path, classes->count, scores, plural(scores), string_list_describe(classes));
}

int64_t *classes_assign(string_list *classes, const string_list *found, size_t scores,
                        const char *path) {
  if (!classes->count) make_classes(classes, found, scores, path);
  int64_t *indices = allocate(found->count, sizeof *indices);
  bool may_be_indices =
      are_numbers_below(found, classes->count) &&
      (are_numbers_below(classes, classes->count) || !are_numbers_below(classes, 0));
  name_index by_name = name_index_of(classes);
  for (size_t i = 0; i < found->count; i++) {
    size_t place = name_index_find(&by_name, found->items[i]);
    long long number;
    if (place != NOT_FOUND) {
      indices[i] = (int64_t)place;
    } else if (may_be_indices && is_whole_number(found->items[i], &number)) {
      indices[i] = number;
    } else {
      fail("'%s' has the class '%s', which the model lacks; its classes are %s", path,
           found->items[i], string_list_describe(classes));
    }
  }
  name_index_release(&by_name);
  return indices;
}

void classes_check_count(const string_list *classes, size_t scores) {
  if (!classes->count || fits_scores(classes->count, scores)) return;
  fail("there are names for %zu classes, but the model gives %zu score%s", classes->count, scores,
       plural(scores));
}

const char *class_name(const string_list *classes, size_t index, class_number *room) {
  if (index < classes->count) return classes->items[index];
  snprintf(room->digits, sizeof room->digits, "%zu", index);
  return room->digits;
}

/* Notes the first two that differ only in letter case or spacing. */
static void note_lookalikes(const string_list *classes) {
  string_list keys = {0};
  for (size_t i = 0; i < classes->count; i++)
    string_list_add(&keys, folded_name(classes->items[i]));
  name_index by_key = name_index_of(&keys);
  for (size_t i = 0; i < keys.count; i++) {
    size_t first = name_index_find(&by_key, keys.items[i]);
    if (first == i) continue;
    say_field("note", "'%s' and '%s' count as two classes.\n", classes->items[first],
              classes->items[i]);
    break;
  }
  name_index_release(&by_key);
  string_list_free(&keys);
}

void classes_print(const string_list *classes) {
  if (!classes->count) return;
  char *names = string_list_describe(classes);
  say_field("classes", "%s\n", names);
  free(names);
  note_lookalikes(classes);
}
