/* The orlop program: picks a command and runs it. */
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "console.h"
#include "suggest.h"

static const command *const commands[] = {&train_command, &eval_command,  &run_command,
                                          &info_command,  &bench_command, &check_command};

static void print_overview(void) {
  say("Usage: orlop COMMAND MODEL [FLAGS]\n\nRuns and trains ONNX models.\n\nCommands:\n");
  for (size_t i = 0; i < COUNT(commands); i++) {
    say("  %-7s %s\n", commands[i]->name, commands[i]->summary);
  }
  say("\n'orlop COMMAND --help' lists a command's flags. 'orlop --version' gives the version.\n");
}

static const command *find_command(const char *name) {
  suggestion guess = {name};
  for (size_t i = 0; i < COUNT(commands); i++) {
    if (strcmp(commands[i]->name, name) == 0) return commands[i];
    suggestion_offer(&guess, commands[i]->name);
  }
  suggestion_offer(&guess, "--version");
  suggestion_offer(&guess, "--help");
  if (guess.best)
    fail_usage(NULL, "there is no command '%s'; did you mean '%s'?", name, guess.best);
  fail_usage(NULL, "there is no command '%s'", name);
}

static void execute(const command *chosen, char *const *arguments) {
  for (char *const *argument = arguments; *argument; argument++) {
    if (is_help_flag(*argument)) {
      print_help(chosen);
      return;
    }
  }
  options given = options_parse(chosen, arguments);
  chosen->run(&given);
  options_release(&given);
}

int main(int argc, char **argv) {
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ); /* so that a log shows each epoch as it ends */
  if (argc < 2) fail_usage(NULL, "name a command, as in 'orlop info model.onnx'");

  bool is_help_command = strcmp(argv[1], "help") == 0;
  if (is_help_command && argc > 2) {
    print_help(find_command(argv[2]));
  } else if (is_help_command || is_help_flag(argv[1])) {
    print_overview();
  } else if (strcmp(argv[1], "--version") == 0) {
    say("orlop %s\n", orlop_version());
  } else {
    execute(find_command(argv[1]), argv + 2);
  }
  finish_output();
  return 0;
}
