#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "console.h"
#include "elements.h"
#include "engine.h"
#include "files.h"

#define ELEMENTS_SHOWN 10

/* The values of --value, or else the model's outputs, each once. The caller frees the items. */
static string_list requested_values(const orlop_model *model, const options *given) {
  const string_list *asked = &given->values;
  size_t count = asked->count ? asked->count : orlop_model_output_count(model);
  string_list names = {(const char **)allocate(count, sizeof(char *))};
  for (size_t i = 0; i < count; i++) {
    const char *name =
        asked->count ? asked->items[i] : orlop_value_name(orlop_model_output(model, i));
    size_t earlier = 0;
    while (earlier < names.count && strcmp(names.items[earlier], name) != 0) earlier++;
    if (earlier == names.count) names.items[names.count++] = name;
  }
  return names;
}

static orlop_tensor_format choose_format(const char *path, size_t result_count) {
  if (has_extension(path, ".npz")) return ORLOP_FORMAT_NPZ;
  if (!has_extension(path, ".npy")) fail_usage("run", "-o must end in .npz or .npy: '%s'", path);
  if (result_count != 1) {
    fail_usage("run", "a .npy file holds one result, not %zu; write .npz, or choose with --value",
               result_count);
  }
  return ORLOP_FORMAT_NPY;
}

static void print_number(orlop_dtype dtype, double value) {
  say("%.*g", is_float_type(dtype) ? 5 : 16, value);
}

static void print_statistics(orlop_dtype dtype, const void *data, size_t count) {
  double least = NAN;
  double most = NAN;
  double sum = 0;
  size_t nans = 0;
  for (size_t i = 0; i < count; i++) {
    double value = read_element(dtype, data, i);
    least = fmin(least, value);
    most = fmax(most, value);
    sum += isnan(value) ? 0 : value;
    nans += isnan(value) != 0;
  }
  if (nans < count) {
    say(", min ");
    print_number(dtype, least);
    say(", max ");
    print_number(dtype, most);
    say(", mean %.5g", sum / (double)(count - nans));
  }
  if (nans) say(", %zu NaN%s", nans, plural(nans));
}

static void print_result(const char *name, const orlop_tensor *result) {
  orlop_dtype dtype = orlop_tensor_dtype(result);
  const void *data = orlop_tensor_data(result);
  size_t count = is_number_type(dtype) ? orlop_tensor_count(result) : 0;
  say_field("result", "%s: %s", name, describe(shape_of_tensor(result)).text);
  if (count > 1) print_statistics(dtype, data, count);
  say("\n");
  if (count == 0) return;

  say_field("", "[");
  for (size_t i = 0; i < count && i < ELEMENTS_SHOWN; i++) {
    if (i) say(", ");
    print_number(dtype, read_element(dtype, data, i));
  }
  say("%s]\n", count > ELEMENTS_SHOWN ? ", ..." : "");
}

/* With --value, the inputs that those values do not depend on may be left out. */
static void drop_absent(feed *inputs) {
  size_t kept = 0;
  for (size_t i = 0; i < inputs->count; i++) {
    if (!inputs->tensors[i]) continue;
    inputs->names[kept] = inputs->names[i];
    inputs->tensors[kept++] = inputs->tensors[i];
  }
  inputs->count = kept;
}

static void run(const options *given) {
  orlop_model *model = open_model(given);
  string_list names = requested_values(model, given);
  orlop_tensor_format format = ORLOP_FORMAT_NPZ;
  if (given->output) {
    format = choose_format(given->output, names.count);
    check_writable(given->output);
  }
  orlop_session *session = open_session(model, given);
  feed inputs = feed_from_files(model, given, /*required=*/given->values.count == 0);
  drop_absent(&inputs);

  orlop_tensor **results = (orlop_tensor **)allocate(names.count, sizeof(orlop_tensor *));
  check(orlop_session_run(session, inputs.names, inputs.tensors, inputs.count, names.items, results,
                          names.count));
  for (size_t i = 0; i < names.count; i++) print_result(names.items[i], results[i]);
  if (given->output) {
    ignore_interrupts();
    check(orlop_tensors_save(names.items, results, names.count, format, given->output));
    say("wrote %s\n", given->output);
  }

  for (size_t i = 0; i < names.count; i++) orlop_tensor_release(results[i]);
  free((void *)results);
  free((void *)names.items);
  feed_release(&inputs);
  orlop_session_release(session);
  orlop_model_release(model);
}

const command run_command = {
    .id = RUN,
    .name = "run",
    .summary = "Compute a model's outputs, or any value inside it",
    .usage = "MODEL -i [NAME=]FILE... [FLAGS]",
    .details = DATA_HELP
    "\nExamples:\n"
    "  orlop run model.onnx -i input.npy -o output.npy\n"
    "  orlop run model.onnx -i x=input.npy --value /layer1/Relu_output_0 -o results.npz\n",
    .run = run};
