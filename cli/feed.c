#include "feed.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "array.h"
#include "console.h"

static const char *input_name(const orlop_model *model, size_t index) {
  return orlop_value_name(orlop_model_input(model, index));
}

feed feed_create(const orlop_model *model) {
  feed inputs = {orlop_model_input_count(model)};
  inputs.names = (const char **)allocate(inputs.count, sizeof(char *));
  inputs.tensors = (orlop_tensor **)allocate(inputs.count, sizeof(orlop_tensor *));
  for (size_t i = 0; i < inputs.count; i++) inputs.names[i] = input_name(model, i);
  return inputs;
}

void feed_release(feed *inputs) {
  for (size_t i = 0; i < inputs->count; i++) orlop_tensor_release(inputs->tensors[i]);
  free((void *)inputs->tensors);
  free((void *)inputs->names);
}

static _Noreturn void fail_unassigned(const orlop_model *model, const char *flag,
                                      const char *argument) {
  if (orlop_model_input_count(model) == 0) fail("%s %s: the model has no inputs", flag, argument);
  char names[1024] = "";
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    size_t length = strlen(names);
    snprintf(names + length, sizeof names - length, "%s'%s'", i ? ", " : "", input_name(model, i));
  }
  if (!strchr(argument, '=')) {
    fail("say which input '%s' is for, as in %s NAME=%s; the model has %s", argument, flag,
         argument, names);
  }
  fail("the model has no input '%.*s'; it has %s", (int)strcspn(argument, "="), argument, names);
}

/* Both names and paths may hold an '=', so the model's names decide where to split. */
static size_t find_input(const orlop_model *model, const char *flag, const char *argument,
                         const char **value) {
  size_t count = orlop_model_input_count(model);
  for (size_t i = 0; i < count; i++) {
    size_t length = strlen(input_name(model, i));
    if (strncmp(argument, input_name(model, i), length) == 0 && argument[length] == '=') {
      *value = argument + length + 1;
      return i;
    }
  }
  bool has_name = strchr(argument, '=') && access(argument, F_OK) != 0;
  if (count != 1 || has_name) fail_unassigned(model, flag, argument);
  *value = argument;
  return 0;
}

const char **assign_to_inputs(const orlop_model *model, const string_list *arguments,
                              const char *flag, bool required) {
  size_t count = orlop_model_input_count(model);
  const char **values = (const char **)allocate(count, sizeof(char *));
  for (size_t i = 0; i < arguments->count; i++) {
    const char *value;
    size_t input = find_input(model, flag, arguments->items[i], &value);
    if (values[input]) fail("%s is given twice for the input '%s'", flag, input_name(model, input));
    values[input] = value;
  }
  for (size_t i = 0; required && i < count; i++) {
    if (values[i]) continue;
    fail("the model needs its input '%s', %s; add %s %s=FILE", input_name(model, i),
         describe_value(orlop_model_input(model, i)).text, flag, input_name(model, i));
  }
  return values;
}

/* A file holds the input as it is, a batch of samples, or one sample. */
static bool fit_input(array *a, const shape *wanted) {
  if (shape_matches(&a->fed, wanted)) return true;
  if (wanted->rank == 0) return shape_fit(&a->fed, wanted);

  shape wanted_sample = shape_of_sample(*wanted);
  if (array_fit_samples(a, &wanted_sample) && shape_matches(&a->fed, wanted)) return true;
  shape sample = a->stored;
  if (!shape_fit(&sample, &wanted_sample)) return false;
  a->fed = shape_of_batch(sample, 1);
  return shape_matches(&a->fed, wanted);
}

static orlop_tensor *load_input(const char *path, const orlop_value_info *input,
                                bool scale_pixels) {
  array a = array_load(path);
  shape wanted = shape_of_value(input);
  if (!fit_input(&a, &wanted)) array_fail_to_fit(&a, input);
  array_convert_to(&a, wanted.dtype, scale_pixels);
  say_field("input", "%s = ", orlop_value_name(input));
  array_print(&a);
  say("\n");
  orlop_tensor *tensor = array_whole(&a);
  array_release(&a);
  return tensor;
}

feed feed_from_files(const orlop_model *model, const options *given, bool required) {
  const char **paths = assign_to_inputs(model, &given->inputs, "-i", required);
  feed inputs = feed_create(model);
  for (size_t i = 0; i < inputs.count; i++) {
    if (!paths[i]) continue;
    inputs.tensors[i] = load_input(paths[i], orlop_model_input(model, i), !given->no_scale);
  }
  free((void *)paths);
  return inputs;
}

orlop_tensor *feed_run(const feed *inputs, orlop_session *session, const char *value) {
  orlop_tensor *result;
  check(orlop_session_run(session, inputs->names, inputs->tensors, inputs->count, &value, &result,
                          1));
  return result;
}
