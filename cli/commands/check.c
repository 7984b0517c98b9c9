#include "commands/check.h"

#include "base/console.h"
#include "commands/commands.h"

static void run(const options *given) {
  if (given->rewrites) {
    if (given->paths.count > 1) fail_usage("check", "--rewrites takes one model");
    check_rewrites(given);
  } else if (given->inputs.count || given->shapes.count || given->batch_size || given->seed ||
             given->no_scale) {
    fail_usage("check", "flags about inputs need --rewrites, since test cases bring their own");
  } else {
    check_cases(given);
  }
}

const command check_command = {
    .id = CHECK,
    .name = "check",
    .summary = "Run ONNX test cases, or compare a model with and without rewrites",
    .usage = "FOLDER... [FLAGS]\n       orlop check --rewrites MODEL [FLAGS]",
    .details =
        "A test case is a folder with model.onnx and test_data_set_*/, which hold input_N.pb\n"
        "and output_N.pb. Folders are searched recursively. Tolerances come from the flags,\n"
        "then from a case's data.json; the absolute one is otherwise 1e-7.\n"
        "\n"
        "--rewrites names the first value that rewrites change, and the rewrites to blame.\n"
        "Inputs without -i are random. The absolute tolerance defaults to 1e-4 of each\n"
        "value's largest magnitude.\n",
    .examples =
        "  orlop check onnx/backend/test/data/simple\n"
        "  orlop check --rewrites model.onnx --shape x=1x3x224x224\n",
    .run = run,
    .operand = "a folder"};
