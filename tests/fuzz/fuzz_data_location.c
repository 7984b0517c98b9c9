/* The place that a model names for its external data. Whatever that is, and whichever links it
 * goes through, nothing outside the model's folder may be read. */
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "onnx/external.h"
#include "support/checks.h"
#include "support/files.h"

#define INSIDE 'i'
#define OUTSIDE 'o'

static void make_folder(const char *name) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", fuzz_scratch_folder(), name);
  FUZZ_CHECK(mkdir(path, 0700) == 0);
}

static void make_link(const char *name, const char *target) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%s", fuzz_scratch_folder(), name);
  FUZZ_CHECK(symlink(target, path) == 0);
}

/* The model is in "m". The name of the folder "m2" starts alike. */
static const char *model_path(void) {
  static char path[PATH_MAX];
  if (*path) return path;
  make_folder("m");
  make_folder("m/d");
  make_folder("m2");
  fuzz_scratch_file("m/w", &(char){INSIDE}, 1);
  fuzz_scratch_file("m/d/w", &(char){INSIDE}, 1);
  fuzz_scratch_file("w", &(char){OUTSIDE}, 1);
  fuzz_scratch_file("m2/w", &(char){OUTSIDE}, 1);
  make_link("m/u", "..");
  make_link("m/i", "d/w");
  make_link("m/o", "../w");
  make_link("m/d/n", "../../m2");
  make_link("m/l", "l");
  snprintf(path, sizeof path, "%s", fuzz_scratch_file("m/model.onnx", "", 0));
  return path;
}

/* A caller may open the name that it is given, so that must lead down from a folder. */
static int read_plain_name(void *user, const char *name, uint64_t offset, size_t size, void *to) {
  FUZZ_CHECK(*name && !strchr(name, '\\'));
  for (const char *part = name; part; part = strchr(part, '/')) {
    part += part != name;
    size_t length = strcspn(part, "/");
    FUZZ_CHECK(length > 2 || strspn(part, ".") < length);
  }
  memset(to, INSIDE, size);
  return 0;
}

static void try_location(ol_data_files files, const char *location) {
  ol_tensor *byte;
  if (fuzz_succeeded(ol_data_files_read(&files, location, 0, &(ol_type){ORLOP_UINT8}, &byte))) {
    FUZZ_CHECK(*(const char *)byte->data == INSIDE);
    ol_tensor_release(byte);
  }
  ol_data_files_release(&files);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char location[256] = "";
  if (size) memcpy(location, data, OL_MIN(size, sizeof location - 1));
  try_location((ol_data_files){.model_path = model_path()}, location);
  try_location((ol_data_files){.options = &(orlop_load_options){.read = read_plain_name}},
               location);
  return 0;
}

void fuzz_make_seeds(fuzz_seed_fn *add) {
  static const char *const seeds[] = {"w",    "./d//w", "d/../w", "i",       "o",
                                      "l",    "u/w",    "u/m/w",  "../m2/w", "d/n/w",
                                      "d\\w", "..\\w",  "../w",   "/w",      "d/n/../w"};
  for (size_t i = 0; i < OL_COUNT(seeds); i++) add(seeds[i], strlen(seeds[i]));
}
