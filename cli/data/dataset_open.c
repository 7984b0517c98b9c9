/* Opening a data set: which file feeds which input, and where the labels are. */
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "data/array_files.h"
#include "data/classes.h"
#include "data/dataset.h"
#include "data/pictures/pictures.h"
#include "data/table/table.h"

static size_t count_samples(const array *a) {
  if (a->stored.rank == 0 || shape_count(&a->stored) == 0) {
    fail("'%s' holds no samples: it is %s", a->path, describe(a->stored).text);
  }
  return (size_t)a->stored.dims[0];
}

static void check_count(const dataset *set, const array *a) {
  size_t count = count_samples(a);
  if (count == set->count) return;
  bool has_labels = set->target_count > 0;
  fail("'%s' has %zu sample%s, but '%s' has %s%zu", a->path, count, plural(count),
       has_labels ? set->targets[0].labels.path : set->inputs[0].path,
       has_labels ? "labels for " : "", set->count);
}

static void fit_input(dataset *set, size_t index, const preparation *p) {
  array *a = &set->inputs[index];
  const orlop_value_info *input = orlop_model_input(set->model, index);
  count_samples(a);
  shape wanted = shape_of_sample(shape_of_value(input));
  if (!array_fit_samples(a, &wanted)) {
    if (!set->is_table) array_fail_to_fit(a, input);
    fail(
        "'%s' has %zu column%s for the model's input '%s', which is %s; --ignore-column leaves one "
        "out. They are %s",
        a->path, p->columns.count, plural(p->columns.count), orlop_value_name(input),
        describe_value(input).text, string_list_describe(&p->columns));
  }
  array_check_finite(a);
  array_prepare(a, wanted.dtype, p);
  if (!set->count) set->count = count_samples(a);
  check_count(set, a);
  for (target *t = set->targets; t < set->targets + set->target_count; t++) {
    bool is_same_array =
        is_same_file(a->file, t->labels.file) &&
        is_same_text(a->path + strlen(a->file), t->labels.path + strlen(t->labels.file));
    if (a->tensor && a->scaled && is_same_array) t->are_pixels = true;
  }
}

/* Takes over `value`. */
static void add_target(dataset *set, char *value, const char *argument) {
  if (set->target_count == MOST_TARGETS)
    fail("there can be labels for at most %d values", MOST_TARGETS);
  array labels =
      array_load(argument, (const char *[]){value ? value : "labels", "labels", "y", NULL});
  if (labels.stored.dtype == ORLOP_STRING) {
    fail("'%s' holds text; give the classes' indices, and their names with --classes", labels.path);
  }
  set->targets[set->target_count++] = (target){labels, value};
  if (!set->count) set->count = count_samples(&labels);
  check_count(set, &labels);
}

static const char *output_name(const dataset *set, size_t index) {
  return orlop_value_name(orlop_model_output(set->model, index));
}

/* Returns whether the file has an array for any of the model's outputs. */
static bool add_named_targets(dataset *set, const char *path) {
  size_t before = set->target_count;
  for (size_t i = 0; orlop_model_output_count(set->model) > 1 && output_name(set, i); i++) {
    if (file_has_array(path, output_name(set, i)))
      add_target(set, format_text("%s", output_name(set, i)), path);
  }
  return set->target_count > before;
}

static void add_targets(dataset *set, const char *argument) {
  size_t length = file_exists(argument) ? strlen(argument) : strcspn(argument, "=");
  for (size_t i = 0; output_name(set, i); i++) {
    if (after_name(argument, output_name(set, i))) length = strlen(output_name(set, i));
  }
  if (argument[length]) {
    add_target(set, format_text("%.*s", (int)length, argument), argument + length + 1);
  } else if (!add_named_targets(set, argument)) {
    const char *name = output_name(set, 0);
    bool is_named = orlop_model_output_count(set->model) == 1 && file_has_array(argument, name);
    char *picked = format_text("%s%s%s", argument, is_named ? ":" : "", is_named ? name : "");
    add_target(set, NULL, picked);
    free(picked);
  }
}

static bool holds_labels_too(const dataset *set, const char *path) {
  for (size_t i = 0; output_name(set, i); i++) {
    if (file_has_array(path, output_name(set, i))) return true;
  }
  return file_has_array(path, "labels") || file_has_array(path, "y");
}

static _Noreturn void fail_for_labels(const options *given, data_arguments arguments,
                                      const char *path) {
  const char *reason = "it is no folder of pictures, no table, and has no array called 'labels'";
  if (is_same_text(arguments.flag, "--val-data")) {
    fail_usage(given->command, "--val-data and --val-labels go together for '%s': %s", path,
               reason);
  }
  fail_usage(given->command, "%s needs --labels for '%s': %s", given->command, path, reason);
}

static void open_arrays(dataset *set, const options *given, data_arguments arguments,
                        const char *const *paths) {
  for (size_t i = 0; i < orlop_model_input_count(set->model); i++) {
    const char *name = orlop_value_name(orlop_model_input(set->model, i));
    set->inputs[i] = array_load(paths[i], (const char *[]){name, "x", NULL});
  }
  const string_list *labels = arguments.labels;
  for (size_t i = 0; labels && i < labels->count; i++) add_targets(set, labels->items[i]);
  if (labels && !labels->count) {
    if (!holds_labels_too(set, paths[0])) fail_for_labels(given, arguments, paths[0]);
    add_targets(set, paths[0]);
  }
}

static void check_has_one_input(const orlop_model *model, const char *path) {
  size_t inputs = orlop_model_input_count(model);
  if (inputs != 1) fail("'%s' can feed one input, but the model has %zu", path, inputs);
}

static void open_labelled(dataset *set, const options *given, data_arguments arguments,
                          const char *path, preparation *p) {
  check_has_one_input(set->model, path);
  if (arguments.labels && arguments.labels->count) {
    fail_usage(given->command, "'%s' has its labels in it, and takes no file of them", path);
  }
  set->target_count = arguments.labels != NULL;
  set->is_table = !is_folder(path);
  array *labels = arguments.labels ? &set->targets[0].labels : NULL;
  size_t scores = labels ? score_count(set->model, given) : 0;
  if (set->is_table) {
    if (p->pictures.height) fail("the model was trained on pictures, and takes no table");
    table_load(path, given, scores, p, &set->inputs[0], labels);
    return;
  }
  const orlop_value_info *input = orlop_model_input(set->model, 0);
  if (labels) {
    pictures_load(path, input, given, scores, p, &set->inputs[0], labels);
  } else {
    picture_list list = {0};
    pictures_find(&list, path);
    set->inputs[0] = pictures_as_array(path, list, input, given, p);
  }
}

static dataset empty_set(const orlop_model *model) {
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    if (orlop_value_rank(input) != 0) continue;
    fail("the model's input '%s' is a scalar, so it cannot take samples", orlop_value_name(input));
  }
  return (dataset){model, allocate(orlop_model_input_count(model), sizeof(array))};
}

dataset dataset_open(const orlop_model *model, const options *given, data_arguments arguments,
                     preparation *p) {
  const char **paths = assign_to_inputs(model, arguments.data, arguments.flag, true);
  dataset set = empty_set(model);
  if (is_folder(paths[0]) || is_table(paths[0])) {
    open_labelled(&set, given, arguments, paths[0], p);
  } else {
    open_arrays(&set, given, arguments, paths);
  }
  for (size_t i = 0; i < orlop_model_input_count(model); i++) fit_input(&set, i, p);
  free((void *)paths);
  return set;
}

dataset dataset_of_pictures(const orlop_model *model, const options *given, picture_list list,
                            preparation *p) {
  const char *title = list.paths.count == 1 ? list.paths.items[0] : "input";
  check_has_one_input(model, list.paths.items[0]);
  dataset set = empty_set(model);
  set.inputs[0] = pictures_as_array(title, list, orlop_model_input(model, 0), given, p);
  fit_input(&set, 0, p);
  return set;
}
