#include "base/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/format.h"
#include "base/text.h"

#define EXIT_USAGE 2
#define ERASE_TO_END "\033[K"

#define BOLD "\033[1m"
#define BOLD_RED "\033[1;31m"
#define PLAIN "\033[m"

static bool showing_transient;
static destination said_to;
static void (*failure_hook)(const char *message);

void say_to(destination where) {
  said_to = where;
}

static FILE *said_stream(void) {
  return said_to == TO_OUTPUT ? stdout : stderr;
}

static bool is_terminal(FILE *stream) {
  const char *kind = getenv("TERM");
  return isatty(fileno(stream)) && !(kind && strcmp(kind, "dumb") == 0);
}

static void set_style(FILE *stream, const char *style) {
  const char *refusal = getenv("NO_COLOR");
  if (is_terminal(stream) && !(refusal && *refusal)) fputs(style, stream);
}

static void erase_transient(void) {
  if (showing_transient) fputs("\r" ERASE_TO_END, said_stream());
  showing_transient = false;
}

static void write_escaped(FILE *stream, const char *text) {
  while (*text) {
    if (*text == '\n') {
      fputc(*text++, stream);
    } else {
      text = write_visibly(stream, text);
    }
  }
}

static void say_formatted(const char *format, va_list arguments) {
  if (said_to == TO_NOWHERE) return;
  char *text = format_list(format, arguments);
  erase_transient();
  write_escaped(said_stream(), text);
  free(text);
}

void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say_formatted(format, arguments);
  va_end(arguments);
}

void say_field(const char *label, const char *format, ...) {
  if (said_to == TO_NOWHERE) return;
  set_style(said_stream(), BOLD);
  say("%-11s ", label);
  set_style(said_stream(), PLAIN);
  va_list arguments;
  va_start(arguments, format);
  say_formatted(format, arguments);
  va_end(arguments);
}

void say_lines(const char *label, const char *text) {
  while (text && *text) {
    size_t length = strcspn(text, "\n");
    say_field(label, "%.*s\n", (int)length, text);
    text += length + (text[length] != '\0');
  }
}

void say_size(const char *before, double bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < COUNT(units); unit++) bytes /= 1000;
  say("%s%.*f %s", before, unit > 0, bytes, units[unit]);
}

int terminal_width(void) {
  if (said_to == TO_NOWHERE || !is_terminal(said_stream())) return 0;
  struct winsize size;
  return ioctl(fileno(said_stream()), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void show_transient(const char *line) {
  fprintf(said_stream(), "\r%s" ERASE_TO_END, line);
  fflush(said_stream());
  showing_transient = true;
}

void finish_output(void) {
  if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write to standard output");
}

void before_failing(void (*hook)(const char *message)) {
  failure_hook = hook;
}

static void print_error(bool is_failure, const char *format, va_list arguments) {
  char *text = format_list(format, arguments);
  void (*hook)(const char *) = is_failure ? failure_hook : NULL;
  if (hook) {
    failure_hook = NULL;
    hook(text);
  }
  erase_transient();
  fflush(stdout);
  set_style(stderr, is_failure ? BOLD_RED : BOLD);
  fputs("orlop: ", stderr);
  set_style(stderr, PLAIN);
  write_escaped(stderr, text);
  fputc('\n', stderr);
  free(text);
}

void say_aside(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(/*is_failure=*/false, format, arguments);
  va_end(arguments);
}

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(/*is_failure=*/true, format, arguments);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void fail_usage(const char *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(/*is_failure=*/true, format, arguments);
  va_end(arguments);
  fprintf(stderr, "See 'orlop %s%s--help'.\n", command ? command : "", command ? " " : "");
  exit(EXIT_USAGE);
}

void check(orlop_status *status) {
  if (status) fail("%s", orlop_status_message(status));
}
