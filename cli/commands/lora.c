#include <string.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/outputs.h"
#include "base/results.h"
#include "commands/commands.h"
#include "models/adapters.h"
#include "models/open.h"

static const struct {
  const char *heading;
  const char *(*cell)(const orlop_pairing *pairing, size_t index);
} columns[] = {{"key", orlop_pairing_key},
               {"node", orlop_pairing_node},
               {"weight", orlop_pairing_weight},
               {"evidence", orlop_pairing_evidence},
               {"orientation", orlop_pairing_orientation}};

/* Line 0 has the headings. */
static const char *cell_at(const orlop_pairing *pairing, size_t line, size_t column) {
  const char *text = line ? columns[column].cell(pairing, line - 1) : columns[column].heading;
  return *text ? text : "-";
}

static void print_pairing(const orlop_pairing *pairing) {
  size_t lines = orlop_pairing_count(pairing) + 1, last = COUNT(columns) - 1;
  size_t widths[COUNT(columns)] = {0};
  for (size_t line = 0; line < lines; line++) {
    for (size_t column = 0; column < last; column++) {
      size_t width = strlen(cell_at(pairing, line, column));
      if (width > widths[column]) widths[column] = width;
    }
  }
  for (size_t line = 0; line < lines; line++) {
    for (size_t column = 0; column < last; column++) {
      say("%-*s  ", (int)widths[column], cell_at(pairing, line, column));
    }
    say("%s\n", cell_at(pairing, line, last));
  }
}

static void put_pairing(const orlop_pairing *pairing) {
  results_open_list("keys");
  for (size_t i = 0; i < orlop_pairing_count(pairing); i++) {
    results_open_object(NULL);
    for (size_t c = 0; c < COUNT(columns); c++)
      put_text(columns[c].heading, columns[c].cell(pairing, i));
    results_close();
  }
  results_close();
}

static void match(const options *given) {
  if (given->paths.count != 2)
    fail_usage(given->command, "lora match needs a model and one adapter");
  orlop_adapter *adapter = open_adapter(given, given->paths.items[1]);
  orlop_model *model = open_model(given);
  orlop_pairing *pairing;
  check(orlop_adapter_match(adapter, model, &pairing));
  print_pairing(pairing);
  put_pairing(pairing);
  orlop_pairing_release(pairing);
  orlop_model_release(model);
  orlop_adapter_release(adapter);
}

const command lora_match_command = {
    .id = LORA_MATCH,
    .name = "lora match",
    .summary = "Show what each key of an adapter stands for in a model",
    .usage = "MODEL ADAPTER [FLAGS]",
    .details =
        "ADAPTER is a PEFT folder, a .safetensors file or an .onnx_adapter. Keys that\n"
        "match nothing or several things are listed; the exit status is then 1.\n",
    .examples = "  orlop lora match model.onnx peft_folder\n",
    .run = match};

static void merge(const options *given) {
  if (given->paths.count < 2) fail_usage(given->command, "lora merge needs a model and an adapter");
  if (!given->output) fail_usage(given->command, "lora merge needs -o FILE");
  check_named_files_kept(given, given->output, "-o");
  check_writable(given->output);
  string_list adapters = {given->paths.items + 1, given->paths.count - 1};
  orlop_model *merged = merge_adapters(open_model(given), given, adapters);
  check(orlop_model_save(merged, given->output));
  put_text("output", given->output);
  say_field("wrote", "%s\n", given->output);
  orlop_model_release(merged);
}

const command lora_merge_command = {
    .id = LORA_MERGE,
    .name = "lora merge",
    .summary = "Write a model with adapters added to its weights",
    .usage = "MODEL ADAPTER[:SCALE]... -o FILE [FLAGS]",
    .details = "A quantized weight keeps its codes, and gets its change as further nodes.\n",
    .examples = "  orlop lora merge model.onnx peft_folder style.safetensors:0.5 -o merged.onnx\n",
    .run = merge};
