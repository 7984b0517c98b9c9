#include "models/adapter_metadata.h"

#include <stdlib.h>
#include <string.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/outputs.h"
#include "data/preparation.h"

static const char *const keys[] = {CLASSES_KEY, PREPROCESSING_KEY, MEANING_KEY};

void output_adapter_metadata(const orlop_model *model, const char *folder) {
  for (size_t i = 0; i < COUNT(keys); i++) {
    const char *entry = metadata_entry(model, keys[i]);
    char *path = format_text("%s/%s", folder, keys[i]);
    if (entry) {
      FILE *file = output_open(path);
      fputs(entry, file);
      output_finish(file, path);
    } else {
      output_delete(path);
    }
    free(path);
  }
}

/* NULL if the adapter has none. The caller frees it. */
static char *read_entry(const char *argument, const char *key) {
  char *path = split_scale(argument, NULL), *entry = NULL;
  append_text(&path, "/%s", key);
  if (file_exists(path)) {
    FILE *file = fopen(path, "re");
    size_t room = 0;
    if (!file || getdelim(&entry, &room, '\0', file) < 0) fail("cannot read '%s'", path);
    fclose(file);
  }
  free(path);
  return entry;
}

static char *shared_entry(string_list arguments, const char *key) {
  char *shared = NULL;
  for (size_t i = 0; i < arguments.count; i++) {
    char *entry = read_entry(arguments.items[i], key);
    if (!entry) continue;
    if (shared && !is_same_text(shared, entry)) {
      fail("the adapters were trained on data that was prepared differently: their %s differ", key);
    }
    free(shared);
    shared = entry;
  }
  return shared;
}

orlop_model *with_metadata_of_adapters(orlop_model *model, string_list arguments) {
  orlop_builder *builder = NULL;
  for (size_t i = 0; i < COUNT(keys); i++) {
    char *entry = shared_entry(arguments, keys[i]);
    if (entry && !builder) check(orlop_builder_from_model(model, &builder));
    if (entry) orlop_builder_set_metadata(builder, keys[i], entry);
    free(entry);
  }
  if (!builder) return model;
  orlop_model_release(model);
  check(orlop_builder_finish(builder, &model));
  orlop_builder_release(builder);
  return model;
}
