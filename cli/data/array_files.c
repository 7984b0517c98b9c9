#include "data/array_files.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"

#define NPY_START "\x93NUMPY\x01"
#define NPY_TEXT_SIZE 118 /* which aligns the elements */

static string_list open_paths;
static orlop_tensor_set **open_sets;

static const orlop_tensor_set *open_file(const char *path) {
  size_t place = string_list_find(&open_paths, path);
  if (place < open_paths.count) return open_sets[place];
  open_sets =
      (orlop_tensor_set **)room_for_one_more((void *)open_sets, place, sizeof(orlop_tensor_set *));
  check(orlop_tensor_set_open(path, scratch_folder(), &open_sets[place]));
  string_list_add(&open_paths, format_text("%s", path));
  return open_sets[place];
}

/* The list borrows them. */
static string_list names_in(const orlop_tensor_set *set) {
  string_list names = {0};
  for (size_t i = 0; i < orlop_tensor_set_count(set); i++) {
    string_list_add(&names, orlop_tensor_set_name(set, i));
  }
  return names;
}

bool file_has_array(const char *argument, const char *name) {
  bool has_names = has_extension(argument, ".npz") || has_extension(argument, ".safetensors");
  if (!has_names || !file_exists(argument)) return false;
  string_list names = names_in(open_file(argument));
  bool has_it = string_list_find(&names, name) < names.count;
  free((void *)names.items);
  return has_it;
}

/* Where the file's name ends. An array's own name may have colons too. */
static size_t path_length(const char *argument) {
  if (file_exists(argument)) return strlen(argument);
  for (const char *colon = argument; (colon = strchr(colon, ':')); colon++) {
    char *path = format_text("%.*s", (int)(colon - argument), argument);
    bool exists = file_exists(path);
    free(path);
    if (exists) return (size_t)(colon - argument);
  }
  return strlen(argument);
}

static size_t choose_array(const char *path, const string_list *held, const char *picked,
                           const char *const *names) {
  size_t place = held->count;
  if (picked) place = string_list_find(held, picked);
  for (; !picked && place == held->count && *names; names++) place = string_list_find(held, *names);
  if (place < held->count) return place;
  if (picked) fail("'%s' has no array '%s'; it has %s", path, picked, string_list_describe(held));
  if (held->count == 1) return 0;
  fail("say which array of '%s' to take, as in %s:NAME; it has %s", path, path,
       string_list_describe(held));
}

static array array_in(const orlop_tensor_set *set, size_t index, const char *path) {
  const char *name = orlop_tensor_set_name(set, index);
  char *title = format_text("%s%s%s", path, *name ? ":" : "", name);
  array a = array_named(title, path);
  free(title);
  check(orlop_tensor_set_get(set, index, &a.tensor));
  a.stored = a.fed = shape_of_tensor(a.tensor);
  return a;
}

array array_load(const char *argument, const char *const *names) {
  size_t length = path_length(argument);
  char *path = format_text("%.*s", (int)length, argument);
  if (has_extension(path, ".xlsx") || has_extension(path, ".xls") || has_extension(path, ".ods")) {
    fail("'%s' is a spreadsheet; save it as CSV", path);
  }
  const orlop_tensor_set *set = open_file(path);
  string_list held = names_in(set);
  size_t index = choose_array(path, &held, argument[length] ? argument + length + 1 : NULL, names);
  array a = array_in(set, index, path);
  free((void *)held.items);
  free(path);
  return a;
}

FILE *matrix_file_start(size_t rows, size_t columns) {
  FILE *file = scratch_open();
  fwrite(NPY_START, sizeof NPY_START, 1, file);
  fwrite((uint8_t[]){NPY_TEXT_SIZE, 0}, 2, 1, file);
  int length =
      fprintf(file, "{'descr': '<f8', 'fortran_order': False, 'shape': (%zu, %zu)}", rows, columns);
  fprintf(file, "%*s", NPY_TEXT_SIZE - length, "\n");
  return file;
}

array matrix_file_finish(FILE *file, const char *path) {
  scratch_flush(file);
  char *nameless = format_text("/dev/fd/%d", fileno(file));
  orlop_tensor_set *set;
  check(orlop_tensor_set_open(nameless, scratch_folder(), &set));
  array a = array_in(set, 0, path);
  orlop_tensor_set_release(set);
  free(nameless);
  fclose(file);
  return a;
}
