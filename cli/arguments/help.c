#include "arguments/help.h"

#include <stdio.h>

#include "arguments/flags.h"
#include "base/console.h"

void print_summary(const command *listed) {
  say("  %-11s %s\n", listed->name, listed->summary);
}

void print_overview(const command *const *commands) {
  say("Usage: orlop COMMAND MODEL [FLAGS]\n\nRuns and trains ONNX models.\n\nCommands:\n");
  for (; *commands; commands++) print_summary(*commands);
  say("\n'orlop COMMAND --help' lists a command's flags. 'orlop --version' gives the version.\n");
  say(EXIT_STATUS_HELP);
}

static void print_flag(const flag *f) {
  char usage[64];
  snprintf(usage, sizeof usage, "%s%s%s %s", f->short_name ? f->short_name : "",
           f->short_name ? ", " : "", f->name, f->placeholder);
  say("  %-25s %s\n", usage, f->help);
}

void print_help(const command *chosen) {
  bool has_groups = chosen->id == TRAIN;
  say("Usage: orlop %s %s\n\n%s.\n", chosen->name, chosen->usage, chosen->summary);
  if (!has_groups) say("\nFlags:\n");
  for (const flag *f = flags; f->name; f++) {
    if (has_groups && f->heading) say("\n%s:\n", f->heading);
    if (f->commands & chosen->id) print_flag(f);
  }
  if (has_groups) say("\n");
  print_flag(&(flag){"--help", "", .help = "show this help", .short_name = "-h"});
  say("\n%s\nExamples:\n%s", chosen->details, chosen->examples);
}
