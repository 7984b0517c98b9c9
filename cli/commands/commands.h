/* Each command has a file of its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments/options.h"

extern const command train_command, eval_command, run_command, info_command, bench_command,
    profile_command, check_command, lora_match_command, lora_merge_command;

/* For the help of the commands that read data. */
#define DATA_HELP                                                                   \
  "Data files are NumPy .npy or IDX, plain or gzipped. Samples are reshaped and\n"  \
  "converted to fit the model's input. Where that input is floating-point, uint8\n" \
  "data is taken for pixels and divided by 255, in every command alike.\n"

#endif
