/* The manual page. */
#include "arguments/flags.h"
#include "arguments/help.h"
#include "base/console.h"

static void print_roff(const char *text) {
  for (const char *c = text; *c; c++) {
    bool starts_line = c == text || c[-1] == '\n';
    if (*c == '\n' && starts_line) say(".PP");
    if (*c == '.' && starts_line) say("\\&");
    if (*c == '-' || *c == '\\' || *c == '\'') {
      say("%s", *c == '-' ? "\\-" : *c == '\\' ? "\\e" : "\\(aq");
    } else {
      say("%c", *c);
    }
  }
}

static void print_flag(const flag *f) {
  say(".TP\n\\fB");
  if (f->short_name) {
    print_roff(f->short_name);
    say(", ");
  }
  print_roff(f->name);
  say("\\fR \\fI");
  print_roff(f->placeholder);
  say("\\fR\n");
  print_roff(f->help);
  say("\n");
}

static void print_command(const command *listed) {
  say(".SS orlop %s\n.nf\norlop %s ", listed->name, listed->name);
  print_roff(listed->usage);
  say("\n.fi\n.PP\n");
  print_roff(listed->summary);
  say(".\n.PP\n");
  print_roff(listed->details);
  for (const flag *f = flags; f->name; f++) {
    if (listed->id == TRAIN && f->heading) say(".PP\n%s:\n", f->heading);
    if (f->commands & listed->id) print_flag(f);
  }
  say(".PP\nExamples:\n.nf\n");
  print_roff(listed->examples);
  say(".fi\n");
}

void print_manual(const command *const *commands) {
  say(".TH ORLOP 1 \"\" \"Orlop %s\"\n.nh\n.ad l\n", orlop_version());
  say(".SH NAME\norlop \\- run and train ONNX models\n");
  say(".SH SYNOPSIS\n.B orlop\n.I COMMAND MODEL\n[FLAGS]\n.SH COMMANDS\n");
  for (; *commands; commands++) print_command(*commands);
  say(".SH EXIT STATUS\n" EXIT_STATUS_HELP);
  say(".SH ENVIRONMENT\n"
      ".TP\n.B NO_COLOR\nIf it is not empty, nothing is printed in colour or bold.\n"
      ".TP\n.B TMPDIR\nWhere tables and compressed arrays are unpacked.\n"
      ".TP\n.B ORLOP_ISA\nForces an instruction set: baseline, avx2, avx512 or neon.\n");
}
