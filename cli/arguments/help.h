/* What the commands and the table of flags say of themselves, in each form. */
#ifndef CLI_ARGUMENTS_HELP_H
#define CLI_ARGUMENTS_HELP_H

#include "arguments/options.h"

/* `commands` ends in NULL. */
void print_overview(const command *const *commands);
void print_summary(const command *listed);
void print_help(const command *chosen);

/* In roff, for man. */
void print_manual(const command *const *commands);

/* A script for "bash", "zsh" or "fish". Returns false for another shell. */
bool print_completion(const command *const *commands, const char *shell);

#define EXIT_STATUS_HELP                                                           \
  "The exit status is 0 for success, 2 for a mistake in the command line, and 1\n" \
  "for any other failure. An interrupted run ends by its signal.\n"

#endif
