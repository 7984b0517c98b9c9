#include "data/pictures/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "data/pictures/decode.h"

/* Links to folders are followed, so this is what ends a circle of them. */
#define DEEPEST_FOLDER 16

bool is_picture(const char *path) {
  static const char *const extensions[] = {".jpg", ".jpeg", ".jpe", ".jfif", ".png"};
  for (size_t i = 0; i < COUNT(extensions); i++) {
    if (has_extension(path, extensions[i])) return true;
  }
  return false;
}

static int is_entry(const struct dirent *entry) {
  return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b) {
  return strcmp((*a)->d_name, (*b)->d_name);
}

/* Without what operating systems hide there, which is counted as skipped. */
static string_list list_folder(const char *folder, size_t *skipped) {
  struct dirent **entries;
  int count = scandir(folder, &entries, is_entry, by_bytes);
  if (count < 0) fail("cannot read the folder '%s': %s", folder, strerror(errno));
  const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
  string_list paths = {0};
  for (int i = 0; i < count; i++) {
    const char *name = entries[i]->d_name;
    if (*name == '.' || is_same_text(name, "__MACOSX") || is_same_text(name, "@eaDir")) {
      ++*skipped;
    } else {
      string_list_add(&paths, format_text("%s%s%s", folder, slash, name));
    }
    free(entries[i]);
  }
  free((void *)entries);
  return paths;
}

/* Returns how many pictures it is, or holds other than in subfolders. */
static size_t add_pictures(picture_list *list, const char *path, int depth) {
  if (!is_folder(path)) {
    if (!is_picture(path)) {
      list->skipped++;
      return 0;
    }
    char *problem = picture_check(path);
    if (problem) fail("%s", problem);
    string_list_add(&list->paths, format_text("%s", path));
    return 1;
  }
  if (depth == DEEPEST_FOLDER) fail("'%s' lies too deep; is there a circle of links?", path);
  string_list entries = list_folder(path, &list->skipped);
  size_t own = 0;
  for (size_t i = 0; i < entries.count; i++) {
    size_t added = add_pictures(list, entries.items[i], depth + 1);
    if (!is_folder(entries.items[i])) own += added;
  }
  string_list_free(&entries);
  return own;
}

void pictures_find(picture_list *list, const char *path) {
  size_t before = list->paths.count;
  add_pictures(list, path, 0);
  if (list->paths.count == before) fail("'%s' holds no JPEG or PNG pictures", path);
}

static bool names_a_part_of_the_data(const char *name) {
  char *folded = folded_name(name);
  bool is_part = is_same_text(folded, "train") || is_same_text(folded, "training");
  free(folded);
  return is_part;
}

picture_list pictures_by_class(const char *folder, string_list *names, size_t **ends) {
  picture_list list = {0};
  string_list entries = list_folder(folder, &list.skipped);
  *ends = allocate(entries.count, sizeof **ends);
  for (size_t i = 0; i < entries.count; i++) {
    const char *path = entries.items[i], *name = strrchr(path, '/') + 1;
    if (!is_folder(path)) {
      list.skipped++;
      continue;
    }
    size_t before = list.paths.count;
    size_t own = add_pictures(&list, path, 1);
    if (list.paths.count == before) continue;
    if (own == 0 && names_a_part_of_the_data(name)) {
      fail("'%s' has folders of its own, and seems to be no class; give that folder as the data",
           path);
    }
    (*ends)[names->count] = list.paths.count;
    string_list_add(names, clean_name(name));
  }
  string_list_free(&entries);
  if (!names->count) {
    fail("'%s' needs a subfolder for each class, with JPEG or PNG pictures in it", folder);
  }
  return list;
}
