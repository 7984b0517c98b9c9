#include <stdlib.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/interrupts.h"
#include "base/memory.h"
#include "base/outputs.h"
#include "base/results.h"
#include "commands/commands.h"
#include "data/feed.h"
#include "data/preparation.h"
#include "models/adapter_metadata.h"
#include "models/adapters.h"
#include "models/open.h"
#include "models/value_names.h"
#include "prediction/predict.h"
#include "tensors/values.h"

static orlop_tensor_format choose_format(const char *path, size_t result_count) {
  if (has_extension(path, ".npz")) return ORLOP_FORMAT_NPZ;
  if (has_extension(path, ".safetensors")) return ORLOP_FORMAT_SAFETENSORS;
  if (!has_extension(path, ".npy")) {
    fail_usage("run", "-o must end in .npz, .safetensors or .npy: '%s'", path);
  }
  if (result_count != 1) {
    fail_usage("run", "a .npy file holds one result, not %zu; write .npz, or choose with --value",
               result_count);
  }
  return ORLOP_FORMAT_NPY;
}

/* What goes into a file. It owns the names. */
typedef struct {
  string_list names;
  orlop_tensor **tensors;
} entries;

/* The formats have only arrays, so each item of a sequence or map becomes one. Takes over `name`.
 */
static void add_entries(entries *all, char *name, orlop_tensor *value) {
  if (!has_items(value) && orlop_tensor_dtype(value) != ORLOP_NONE) {
    all->tensors = (orlop_tensor **)room_for_one_more((void *)all->tensors, all->names.count,
                                                      sizeof(orlop_tensor *));
    all->tensors[all->names.count] = value;
    string_list_add(&all->names, name);
    return;
  }
  bool is_map = orlop_tensor_dtype(value) == ORLOP_MAP;
  for (size_t i = 0; orlop_tensor_item(value, i); i++) {
    char *item_name =
        is_map ? format_text("%s.%s", name, i ? "values" : "keys") : format_text("%s.%zu", name, i);
    add_entries(all, item_name, orlop_tensor_item(value, i));
  }
  free(name);
}

static void save(const string_list *names, orlop_tensor **results, orlop_tensor_format format,
                 const char *path) {
  entries all = {0};
  for (size_t i = 0; i < names->count; i++) {
    add_entries(&all, format_text("%s", names->items[i]), results[i]);
  }
  ignore_interrupts();
  check(orlop_tensors_save(all.names.items, all.tensors, all.names.count, format, path));
  say("wrote %s\n", path);
  string_list_free(&all.names);
  free((void *)all.tensors);
}

static void note_units(const orlop_model *model, const options *given) {
  preparation p = preparation_of(model, given);
  if (p.label_scales.count) {
    say_field("note", "The output is standardized. From a table, it comes in the labels' units.\n");
  }
  preparation_release(&p);
}

static void compute(orlop_model *model, const options *given) {
  string_list names = requested_values(model, given);
  orlop_tensor_format format = ORLOP_FORMAT_NPZ;
  if (given->output) {
    format = choose_format(given->output, names.count);
    check_writable(given->output);
  }
  orlop_session *session = open_session(model, given);
  feed inputs = feed_any_values(model, given);

  orlop_tensor **results = (orlop_tensor **)allocate(names.count, sizeof(orlop_tensor *));
  orlop_run_options *settings = run_options(given);
  check(orlop_session_run_with(session, settings, inputs.names, inputs.tensors, inputs.count,
                               names.items, results, names.count));
  results_open_list("results");
  for (size_t i = 0; i < names.count; i++) {
    print_result(names.items[i], results[i]);
    put_result(names.items[i], results[i]);
  }
  results_close();
  note_units(model, given);
  if (given->output) save(&names, results, format, given->output);

  for (size_t i = 0; i < names.count; i++) orlop_tensor_release(results[i]);
  free((void *)results);
  string_list_free(&names);
  feed_release(&inputs);
  orlop_run_options_release(settings);
  orlop_session_release(session);
  orlop_model_release(model);
}

/* A file after the model is as one after -i. */
static void run(const options *typed) {
  options given = *typed;
  given.inputs = (string_list){0};
  for (size_t i = 1; i < typed->paths.count; i++)
    string_list_add(&given.inputs, typed->paths.items[i]);
  for (size_t i = 0; i < typed->inputs.count; i++)
    string_list_add(&given.inputs, typed->inputs.items[i]);
  if (given.output) check_named_files_kept(&given, given.output, "-o");
  orlop_model *model = with_metadata_of_adapters(open_model(&given), given.adapters);
  if (given.inputs.count && is_for_prediction(given.inputs.items[0])) {
    predict(model, &given, &given.inputs);
  } else {
    compute(model, &given);
  }
  free((void *)given.inputs.items);
}

const command run_command = {
    .id = RUN,
    .name = "run",
    .summary = "Predict from pictures or a table, or compute any value of a model",
    .usage =
        "MODEL PICTURE...|FOLDER|TABLE [FLAGS]\n       orlop run MODEL -i [NAME=]FILE... [FLAGS]",
    .details = DATA_HELP,
    .examples =
        "  orlop run trained.onnx photo.jpg\n"
        "  orlop run trained.onnx rows.csv -o predictions.csv\n"
        "  orlop run model.onnx -i input.npy -o output.npy\n"
        "  orlop run model.onnx -i x=input.npy --value /layer1/Relu_output_0 -o results.npz\n"
        "  orlop run model.onnx -i /layer1/Relu_output_0=hidden.npy --value '/layer2/*'\n",
    .run = run};
