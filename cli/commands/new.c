#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/files.h"
#include "base/format.h"
#include "base/outputs.h"
#include "base/results.h"
#include "commands/commands.h"
#include "models/starter.h"

static bool has_empty_dim(const shape *s) {
  return s->rank > 0 && shape_count(s) == 0;
}

static shape parse_widths(const options *given) {
  if (!given->hidden) return (shape){0};
  char *dims = format_text("%s", given->hidden);
  for (char *comma; (comma = strchr(dims, ','));) *comma = 'x';
  shape widths = parse_dims(given, "--hidden", dims, "128,64");
  free(dims);
  for (int i = 0; i < widths.rank; i++) {
    if (widths.dims[i] == 0) fail_usage("new", "a layer of --hidden cannot be empty");
  }
  return widths;
}

static shape as_picture(shape sample) {
  const int64_t *d = sample.dims;
  if (sample.rank == 2) return shape_of_batch(sample, 1);
  bool has_channels_last = sample.rank == 3 && d[2] <= 4 && d[0] > 4;
  if (sample.rank == 3 && !has_channels_last) return sample;
  fail_usage(
      "new",
      "a cnn takes --shape CHANNELSxHEIGHTxWIDTH, such as 3x64x64, or HEIGHTxWIDTH for grey");
}

static void make(const options *given) {
  bool is_cnn = is_same_text(given->model, "cnn");
  if (!is_cnn && !is_same_text(given->model, "mlp"))
    fail_usage("new", "new makes an mlp or a cnn, not '%s'", given->model);
  if (given->shapes.count != 1) fail_usage("new", "new needs one --shape, that of a sample");
  if (!given->outputs) fail_usage("new", "new needs --classes, or for numbers --outputs");
  if (!given->output) fail_usage("new", "new needs -o, the file for the model");
  if (file_exists(given->output))
    fail("'%s' exists already, and may be a trained model; name another file", given->output);
  check_writable(given->output);

  starter s = {parse_dims(given, "--shape", given->shapes.items[0], "4 or 3x64x64"),
               parse_widths(given), given->outputs, given->seed};
  if (has_empty_dim(&s.sample)) fail_usage("new", "a sample cannot be empty");
  if (is_cnn) s.sample = as_picture(s.sample);
  orlop_model *model = is_cnn ? starter_cnn(s) : starter_mlp(s);
  size_t parameters = 0;
  for (size_t i = 0; i < orlop_model_initializer_count(model); i++) {
    shape weight = shape_of_value(orlop_model_initializer(model, i));
    parameters += shape_count(&weight);
  }
  check(orlop_model_save(model, given->output));
  say_field("input", "%s\n", describe_value(orlop_model_input(model, 0)).text);
  say_field("output", "%s\n", describe_value(orlop_model_output(model, 0)).text);
  say_field("parameters", "%zu\n", parameters);
  say("wrote %s\n", given->output);
  put_text("output", given->output);
  put_integer("parameters", (int64_t)parameters);
  orlop_model_release(model);
}

const command new_command = {
    .id = NEW,
    .name = "new",
    .summary = "Write a small untrained model to start from",
    .usage = "mlp|cnn --shape DIMS --classes N -o FILE [FLAGS]",
    .details =
        "An mlp suits tables, whose shape is their number of columns without the labels.\n"
        "A cnn suits pictures. With few of those, 'orlop train --new-head' on a pretrained\n"
        "model does better.\n",
    .examples =
        "  orlop new mlp --shape 4 --classes 3 -o net.onnx\n"
        "  orlop new mlp --shape 12 --outputs 1 -o prices.onnx\n"
        "  orlop new cnn --shape 3x64x64 --classes 5 -o cnn.onnx\n",
    .run = make,
    .operand = "mlp or cnn"};
