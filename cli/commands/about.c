/* The commands that describe the program itself. */
#include "arguments/help.h"
#include "base/console.h"
#include "commands/commands.h"

static void complete(const options *given) {
  if (!print_completion(commands, given->model)) {
    fail_usage(given->command, "the shell is bash, zsh or fish, not '%s'", given->model);
  }
}

const command completion_command = {
    .id = COMPLETION,
    .name = "completion",
    .summary = "Print a script that completes commands and flags in a shell",
    .usage = "bash|zsh|fish",
    .details = "Installing Orlop puts these where the shells look for them.\n",
    .examples = "  source <(orlop completion bash)\n",
    .run = complete,
    .operand = "a shell"};

static void show_manual(const options *given) {
  print_manual(commands);
}

const command manual_command = {.id = MANUAL,
                                .name = "manual",
                                .summary = "Print the manual page, for man",
                                .usage = "",
                                .details = "Installing Orlop puts it where 'man orlop' finds it.\n",
                                .examples = "  orlop manual | man -l -\n",
                                .run = show_manual,
                                .operand = ""};
