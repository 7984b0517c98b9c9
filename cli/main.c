/* The orlop program: picks a command and runs it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "arguments/help.h"
#include "base/console.h"
#include "base/results.h"
#include "base/suggest.h"
#include "commands/commands.h"
#include "models/device.h"
#include "mpi/cluster.h"

const command *const commands[] = {&new_command,        &train_command,
                                   &eval_command,       &run_command,
                                   &info_command,       &bench_command,
                                   &profile_command,    &check_command,
                                   &devices_command,    &lora_match_command,
                                   &lora_merge_command, &completion_command,
                                   &manual_command,     NULL};

static const command *command_called(const char *name) {
  suggestion guess = {name};
  for (size_t i = 0; commands[i]; i++) {
    if (strcmp(commands[i]->name, name) == 0) return commands[i];
    suggestion_offer(&guess, commands[i]->name);
  }
  suggestion_offer(&guess, "--version");
  suggestion_offer(&guess, "--help");
  if (guess.best)
    fail_usage(NULL, "there is no command '%s'; did you mean '%s'?", name, guess.best);
  fail_usage(NULL, "there is no command '%s'", name);
}

static bool is_in_family(const command *member, const char *family) {
  size_t length = strlen(family);
  return strncmp(member->name, family, length) == 0 && member->name[length] == ' ';
}

/* Moves *words past the command's name. A family without a member's name gives NULL. */
static const command *find_command(char ***words) {
  const char *first = *(*words)++, *second = **words;
  for (size_t i = 0; commands[i]; i++) {
    if (!is_in_family(commands[i], first)) continue;
    if (!second || is_help_flag(second)) return NULL;
    ++*words;
    char name[64];
    snprintf(name, sizeof name, "%s %s", first, second);
    return command_called(name);
  }
  return command_called(first);
}

static void print_family(const char *family) {
  say("Usage: orlop %s COMMAND ...\n\nCommands:\n", family);
  for (size_t i = 0; commands[i]; i++) {
    if (is_in_family(commands[i], family)) print_summary(commands[i]);
  }
}

static void execute(const command *chosen, char *const *arguments) {
  for (char *const *argument = arguments; *argument; argument++) {
    if (is_help_flag(*argument)) {
      print_help(chosen);
      return;
    }
  }
  options given = options_parse(chosen, arguments);
  if (given.json) results_start();
  if (chosen->has_ranks) cluster_join();
  given.device = open_device(&given);
  chosen->run(&given);
  orlop_device_release(given.device);
  results_finish();
  options_release(&given);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* so that a log shows each epoch as it ends */
  signal(SIGXFSZ, SIG_IGN); /* so that `ulimit -f` gives an error, and strands no file */
  if (argc < 2) fail_usage(NULL, "name a command, as in 'orlop info model.onnx'");

  bool is_help_command = strcmp(argv[1], "help") == 0;
  const char *first = argv[1 + is_help_command];
  if (!first || is_help_flag(first)) {
    print_overview(commands);
  } else if (strcmp(argv[1], "--version") == 0) {
    say("orlop %s\n", orlop_version());
  } else {
    char **words = argv + 1 + is_help_command;
    const command *chosen = find_command(&words);
    if (!chosen) {
      print_family(words[-1]);
    } else if (is_help_command) {
      print_help(chosen);
    } else {
      execute(chosen, words);
    }
  }
  finish_output();
  return 0;
}
