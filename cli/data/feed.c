#include "data/feed.h"

#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/memory.h"
#include "data/array_files.h"

static const char *input_name(const orlop_model *model, size_t index) {
  return orlop_value_name(orlop_model_input(model, index));
}

static feed empty_feed(size_t count) {
  return (feed){count, (const char **)allocate(count, sizeof(char *)),
                (orlop_tensor **)allocate(count, sizeof(orlop_tensor *))};
}

feed feed_create(const orlop_model *model) {
  feed inputs = empty_feed(orlop_model_input_count(model));
  for (size_t i = 0; i < inputs.count; i++) inputs.names[i] = input_name(model, i);
  return inputs;
}

feed feed_of_outputs(const orlop_model *model) {
  feed outputs = empty_feed(orlop_model_output_count(model));
  for (size_t i = 0; i < outputs.count; i++) {
    outputs.names[i] = orlop_value_name(orlop_model_output(model, i));
  }
  return outputs;
}

feed feed_of_names(const char *const *names, size_t count) {
  feed values = empty_feed(count);
  for (size_t i = 0; i < count; i++) values.names[i] = names[i];
  return values;
}

void feed_clear(const feed *values) {
  for (size_t i = 0; i < values->count; i++) {
    orlop_tensor_release(values->tensors[i]);
    values->tensors[i] = NULL;
  }
}

void feed_release(feed *inputs) {
  feed_clear(inputs);
  free((void *)inputs->tensors);
  free((void *)inputs->names);
  orlop_value_list_release(inputs->values);
}

static _Noreturn void fail_unassigned(const orlop_model *model, const char *flag,
                                      const char *argument) {
  if (orlop_model_input_count(model) == 0) fail("%s %s: the model has no inputs", flag, argument);
  string_list inputs = {0};
  for (size_t i = 0; i < orlop_model_input_count(model); i++)
    string_list_add(&inputs, input_name(model, i));
  char *names = string_list_describe(&inputs);
  if (!strchr(argument, '=')) {
    fail("say which input '%s' is for, as in %s NAME=%s; the model has %s", argument, flag,
         argument, names);
  }
  fail("the model has no input '%.*s'; it has %s", (int)strcspn(argument, "="), argument, names);
}

static _Noreturn void fail_missing(const orlop_value_info *input, const char *flag) {
  fail("the model needs its input '%s', %s; add %s %s=FILE", orlop_value_name(input),
       describe_value(input).text, flag, orlop_value_name(input));
}

static bool has_name(const char *argument) {
  return strchr(argument, '=') && !file_exists(argument);
}

static size_t find_input(const orlop_model *model, const char *flag, const char *argument,
                         const char **value) {
  size_t count = orlop_model_input_count(model);
  for (size_t i = 0; i < count; i++) {
    *value = after_name(argument, input_name(model, i));
    if (*value) return i;
  }
  if (count != 1 || has_name(argument)) fail_unassigned(model, flag, argument);
  *value = argument;
  return 0;
}

/* Gives a file of named arrays to each input that it has one for, and that has none yet. */
static bool assign_named_arrays(const orlop_model *model, const char *argument,
                                const char **values) {
  bool has_any = false;
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    if (!file_has_array(argument, input_name(model, i))) continue;
    if (!values[i]) values[i] = argument;
    has_any = true;
  }
  return has_any;
}

const char **assign_to_inputs(const orlop_model *model, const string_list *arguments,
                              const char *flag, bool required) {
  size_t count = orlop_model_input_count(model);
  const char **values = (const char **)allocate(count, sizeof(char *));
  for (size_t i = 0; i < arguments->count; i++) {
    if (count > 1 && assign_named_arrays(model, arguments->items[i], values)) continue;
    const char *value;
    size_t input = find_input(model, flag, arguments->items[i], &value);
    if (values[input]) fail("%s is given twice for the input '%s'", flag, input_name(model, input));
    values[input] = value;
  }
  for (size_t i = 0; required && i < count; i++) {
    if (!values[i]) fail_missing(orlop_model_input(model, i), flag);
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

orlop_proto proto_for(const orlop_value_info *value) {
  if (orlop_value_is_optional(value)) return ORLOP_OPTIONAL_PROTO;
  if (orlop_value_dtype(value) == ORLOP_SEQUENCE) return ORLOP_SEQUENCE_PROTO;
  return orlop_value_dtype(value) == ORLOP_MAP ? ORLOP_MAP_PROTO : ORLOP_TENSOR_PROTO;
}

static orlop_tensor *load_proto(const char *path, const orlop_value_info *input) {
  orlop_tensor *tensor;
  check(orlop_tensor_load_proto(path, proto_for(input), &tensor));
  say_field("input", "%s = %s: %s\n", orlop_value_name(input), path, describe_tensor(tensor).text);
  return tensor;
}

static orlop_tensor *load_input(const char *path, const orlop_value_info *input,
                                const preparation *p) {
  if (has_extension(path, ".pb")) return load_proto(path, input);
  if (orlop_value_dtype(input) >= ORLOP_SEQUENCE) {
    fail("the input '%s' is %s, which needs a .pb file, not '%s'", orlop_value_name(input),
         describe_value(input).text, path);
  }
  array a = array_load(path, (const char *[]){orlop_value_name(input), "x", NULL});
  shape wanted = shape_of_value(input);
  if (!fit_input(&a, &wanted)) {
    if (!orlop_value_producer(input)) array_fail_to_fit(&a, input);
    a.fed = a.stored; /* a result's shape binds nobody */
  }
  if (orlop_value_producer(input)) {
    array_convert_to(&a, wanted.dtype, !p->keeps_numbers);
  } else {
    array_prepare(&a, wanted.dtype, p);
  }
  say_field("input", "%s = ", orlop_value_name(input));
  array_print(&a);
  say("\n");
  orlop_tensor *tensor = array_whole(&a);
  array_release(&a);
  return tensor;
}

feed feed_from_files(const orlop_model *model, const options *given, bool required) {
  const char **paths = assign_to_inputs(model, &given->inputs, "-i", /*required=*/false);
  preparation p = given->inputs.count ? preparation_of(model, given) : (preparation){0};
  feed inputs = feed_create(model);
  for (size_t i = 0; i < inputs.count; i++) {
    const orlop_value_info *input = orlop_model_input(model, i);
    if (paths[i]) {
      inputs.tensors[i] = load_input(paths[i], input, &p);
    } else if (orlop_value_is_optional(input)) {
      check(orlop_none_create(&inputs.tensors[i]));
    } else if (required) {
      fail_missing(input, "-i");
    }
  }
  preparation_release(&p);
  free((void *)paths);
  return inputs;
}

static bool is_for_input(const orlop_model *model, const char *argument) {
  for (size_t i = 0; i < orlop_model_input_count(model); i++) {
    if (after_name(argument, input_name(model, i))) return true;
  }
  return !has_name(argument);
}

static const orlop_value_info *value_named_by(const orlop_model *model,
                                              const orlop_value_list *values,
                                              const char *argument) {
  for (size_t i = 0; i < orlop_value_list_count(values); i++) {
    const orlop_value_info *value = orlop_value_list_get(values, i);
    if (after_name(argument, orlop_value_name(value))) return value;
  }
  /* Giving the unknown name a shape gets the library's hint, or its list of the inputs. */
  char *name = format_text("%.*s", (int)strcspn(argument, "="), argument);
  orlop_value_list *matches;
  check(orlop_model_list_values_for(model, NULL, (const char *[]){name}, (const int64_t *[]){NULL},
                                    (size_t[]){0}, 1, &matches));
  fail_unassigned(model, "-i", argument);
}

static void feed_add(feed *fed, const char *name, orlop_tensor *tensor) {
  for (size_t i = 0; i < fed->count; i++) {
    if (strcmp(fed->names[i], name) == 0) fail("-i is given twice for '%s'", name);
  }
  fed->names[fed->count] = name;
  fed->tensors[fed->count++] = tensor;
}

feed feed_any_values(const orlop_model *model, const options *given) {
  feed fed = empty_feed(orlop_model_input_count(model) + given->inputs.count);
  fed.count = 0;
  options for_inputs = *given;
  for_inputs.inputs = (string_list){0};
  for (size_t i = 0; i < given->inputs.count; i++) {
    const char *argument = given->inputs.items[i];
    if (is_for_input(model, argument)) {
      string_list_add(&for_inputs.inputs, argument);
      continue;
    }
    if (!fed.values) check(orlop_model_list_values(model, NULL, &fed.values));
    const orlop_value_info *value = value_named_by(model, fed.values, argument);
    const char *name = orlop_value_name(value);
    feed_add(&fed, name,
             load_input(after_name(argument, name), value,
                        &(preparation){.keeps_numbers = given->no_scale}));
  }
  bool needs_all = fed.count == 0 && given->values.count == 0;
  feed inputs = feed_from_files(model, &for_inputs, needs_all);
  for (size_t i = 0; i < inputs.count; i++) {
    if (inputs.tensors[i]) feed_add(&fed, inputs.names[i], orlop_tensor_retain(inputs.tensors[i]));
  }
  feed_release(&inputs);
  free((void *)for_inputs.inputs.items);
  return fed;
}

orlop_status *feed_run_all(const feed *inputs, orlop_session *session, feed *results) {
  return orlop_session_run(session, inputs->names, inputs->tensors, inputs->count, results->names,
                           results->tensors, results->count);
}

orlop_tensor *feed_run(const feed *inputs, orlop_session *session, const char *value) {
  orlop_tensor *result;
  check(orlop_session_run(session, inputs->names, inputs->tensors, inputs->count, &value, &result,
                          1));
  return result;
}
