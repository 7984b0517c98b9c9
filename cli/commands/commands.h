/* Each command has a file of its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "arguments/options.h"

extern const command train_command, eval_command, run_command, info_command, bench_command,
    profile_command, check_command, lora_match_command, lora_merge_command, new_command,
    devices_command, completion_command, manual_command;

/* In the order of the help, and ended by NULL. */
extern const command *const commands[];

/* For the help of the commands that read data. */
#define DATA_HELP                                                                  \
  "Data is a folder with a subfolder of JPEG or PNG pictures for each class, a\n"  \
  ".csv or .tsv table, or arrays: .npy, IDX, .npz or .safetensors, where\n"        \
  "FILE:NAME picks one of several. It is fitted to the model's input. A trained\n" \
  "model remembers how, and the names of its classes.\n"

#endif
