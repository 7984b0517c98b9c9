#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "base/results.h"
#include "commands/commands.h"
#include "models/open.h"
#include "models/value_names.h"
#include "tensors/values.h"
#include "timing/placement.h"
#include "training/trainer.h"

#define METADATA_SHOWN 200

typedef struct {
  const char *domain, *type;
  size_t count;
} operator_use;

static void print_interface(const orlop_model *model, const char *label, const char *key,
                            const orlop_value_info *(*value_at)(const orlop_model *, size_t)) {
  results_open_list(key);
  const orlop_value_info *value;
  for (size_t i = 0; (value = value_at(model, i)); i++) {
    say_field(label, "%s: %s\n", orlop_value_name(value), describe_value(value).text);
    put_value(value);
  }
  results_close();
}

static void print_opsets(const orlop_model *model) {
  for (size_t i = 0; i < orlop_model_opset_count(model); i++) {
    int64_t version;
    const char *domain = orlop_model_opset(model, i, &version);
    say_field("opset", "%s %" PRId64 "\n", *domain ? domain : "ai.onnx", version);
  }
}

static void print_parameters(const orlop_model *model) {
  size_t tensors = orlop_model_initializer_count(model);
  size_t parameters = 0;
  double bits = 0;
  for (size_t i = 0; i < tensors; i++) {
    shape weight = shape_of_value(orlop_model_initializer(model, i));
    parameters += shape_count(&weight);
    bits += (double)shape_count(&weight) * (double)orlop_dtype_bits(weight.dtype);
  }
  put_integer("parameters", (int64_t)parameters);
  say_field("parameters", "%zu in %zu tensor%s", parameters, tensors, plural(tensors));
  say_size(", ", bits / 8);
  say("\n");
}

static int by_name(const void *left, const void *right) {
  const operator_use *a = left;
  const operator_use *b = right;
  int order = strcmp(a->domain, b->domain);
  return order ? order : strcmp(a->type, b->type);
}

static int commonest_first(const void *left, const void *right) {
  const operator_use *a = left;
  const operator_use *b = right;
  if (a->count == b->count) return by_name(a, b);
  return a->count > b->count ? -1 : 1;
}

static void print_operators(const orlop_model *model) {
  size_t nodes = orlop_model_node_count(model);
  operator_use *uses = allocate(nodes, sizeof *uses);
  for (size_t i = 0; i < nodes; i++) {
    const orlop_node *node = orlop_model_node(model, i);
    uses[i] = (operator_use){orlop_node_domain(node), orlop_node_op_type(node), 1};
  }
  qsort(uses, nodes, sizeof *uses, by_name);
  size_t kinds = 0;
  for (size_t i = 0; i < nodes; i++) {
    if (kinds && by_name(&uses[kinds - 1], &uses[i]) == 0) {
      uses[kinds - 1].count++;
    } else {
      uses[kinds++] = uses[i];
    }
  }
  qsort(uses, kinds, sizeof *uses, commonest_first);

  say_field("nodes", "%zu\n", nodes);
  results_open_list("operators");
  for (const operator_use *use = uses; use < uses + kinds; use++) {
    say_field("", "%5zu %s%s%s\n", use->count, use->domain, *use->domain ? "." : "", use->type);
    results_open_object(NULL);
    put_text("domain", use->domain);
    put_text("type", use->type);
    put_integer("count", (int64_t)use->count);
    results_close();
  }
  results_close();
  free(uses);
}

/* A value can be a whole document, so only the start of its first line is shown. */
static void print_metadata(const orlop_model *model) {
  results_open_object("metadata");
  for (size_t i = 0; i < orlop_model_metadata_count(model); i++) {
    const char *value;
    const char *key = orlop_model_metadata(model, i, &value);
    size_t line = strcspn(value, "\r\n"),
           length = whole_characters(value, MIN(line, METADATA_SHOWN));
    say_field("metadata", "%s: %.*s%s\n", key, (int)length, value, value[length] ? "..." : "");
    char *valid_key = valid_text(key);
    put_text(valid_key, value);
    free(valid_key);
  }
  results_close();
}

static void print_training(const orlop_model *model, const options *given) {
  orlop_trainer_options *training = trainer_options(given);
  check(orlop_trainer_options_add_loss(training, "external", given->compared_value, NULL));
  char *report;
  char *blockers = take_message(orlop_model_check_training(model, training, &report));
  orlop_trainer_options_release(training);
  put_bool("can_train", !blockers);
  if (blockers) {
    say_field("training", "Orlop cannot train it:\n");
    say_lines("", blockers);
    if (!given->compared_value && orlop_model_output_count(model) > 1) {
      say_field("", "That is for the first output; --value chooses another.\n");
    }
    free(blockers);
    return;
  }
  size_t length = strcspn(report, "\n");
  say_field("training", "Orlop can train %.*s\n", (int)length, report);
  if (report[length]) say_lines("note", report + length + 1);
  orlop_free(report);
}

static void check_flags(const options *given) {
  if (given->device && given->listed_values)
    fail_usage("info", "--values and --device do not go together");
  if (given->losses.count && !given->train) fail_usage("info", "--loss needs --train");
  if (given->device) return;
  if (given->shapes.count && !given->listed_values)
    fail_usage("info", "--shape needs --values, or a --device other than cpu");
  if (given->inputs.count || given->batch_size || given->train)
    fail_usage("info", "-i, --batch-size and --train need a --device other than cpu");
}

static void info(const options *given) {
  check_flags(given);
  if (given->device) {
    print_placement(given);
    return;
  }
  orlop_model *model = open_model(given);
  if (given->listed_values) {
    print_values(model, given);
    orlop_model_release(model);
    return;
  }
  say_field("model", "%s\n", given->model);
  if (*orlop_model_producer(model)) say_field("producer", "%s\n", orlop_model_producer(model));
  say_field("IR version", "%" PRId64 "\n", orlop_model_ir_version(model));
  print_opsets(model);
  print_interface(model, "input", "inputs", orlop_model_input);
  print_interface(model, "output", "outputs", orlop_model_output);
  print_parameters(model);
  print_operators(model);
  print_metadata(model);

  orlop_status *problem = orlop_model_check(model);
  put_bool("can_run", !problem);
  if (problem) fail("cannot run this model: %s", orlop_status_message(problem));
  say_field("check", "Orlop can run this model\n");
  print_training(model, given);
  orlop_model_release(model);
}

const command info_command = {
    .id = INFO,
    .name = "info",
    .summary = "Describe a model, and say whether Orlop can run and train it",
    .usage = "MODEL [FLAGS]",
    .details =
        "--values takes a name, or a pattern with * and ?.\n"
        "--device runs the model twice, on the inputs that 'orlop bench' would make.\n"
        "The other flags ask about training as 'orlop train' would do it with them.\n"
        "A model that Orlop cannot run is described too; the exit status is then 1.\n",
    .examples =
        "  orlop info model.onnx\n"
        "  orlop info model.onnx --values '/layer1/*' --shape x=1x3x224x224\n"
        "  orlop info model.onnx --device cuda --train --batch-size 64\n",
    .run = info};
