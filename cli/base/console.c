#include "base/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define ERASE_TO_END "\033[K"

static bool showing_transient;

static void erase_transient(void) {
  if (showing_transient) fputs("\r" ERASE_TO_END, stdout);
  showing_transient = false;
}

static void write_escaped(FILE *stream, const unsigned char *text) {
  for (; *text; text++) {
    bool is_c1_control = text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0;
    if (is_c1_control) {
      fprintf(stream, "\\x%02x", *++text);
    } else if ((*text < ' ' && *text != '\n') || *text == 0x7f) {
      fprintf(stream, "\\x%02x", *text);
    } else {
      fputc(*text, stream);
    }
  }
}

static void print_escaped(FILE *stream, const char *format, va_list arguments) {
  char *text;
  if (vasprintf(&text, format, arguments) < 0) {
    fputs("orlop: out of memory\n", stderr);
    exit(EXIT_FAILURE);
  }
  erase_transient();
  write_escaped(stream, (const unsigned char *)text);
  free(text);
}

void say(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_escaped(stdout, format, arguments);
  va_end(arguments);
}

void say_field(const char *label, const char *format, ...) {
  say("%-11s ", label);
  va_list arguments;
  va_start(arguments, format);
  print_escaped(stdout, format, arguments);
  va_end(arguments);
}

void say_lines(const char *label, const char *text) {
  while (text && *text) {
    size_t length = strcspn(text, "\n");
    say_field(label, "%.*s\n", (int)length, text);
    text += length + (text[length] != '\0');
  }
}

void say_size(double bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < COUNT(units); unit++) bytes /= 1000;
  say("%.*f %s", unit > 0, bytes, units[unit]);
}

int terminal_width(void) {
  const char *kind = getenv("TERM");
  if (!isatty(STDOUT_FILENO) || (kind && strcmp(kind, "dumb") == 0)) return 0;
  struct winsize size;
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

void show_transient(const char *line) {
  printf("\r%s" ERASE_TO_END, line);
  fflush(stdout);
  showing_transient = true;
}

void finish_output(void) {
  if (fflush(stdout) != 0 || ferror(stdout)) fail("cannot write to standard output");
}

static void print_error(const char *format, va_list arguments) {
  erase_transient();
  fflush(stdout);
  fputs("orlop: ", stderr);
  print_escaped(stderr, format, arguments);
  fputc('\n', stderr);
}

void say_aside(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(format, arguments);
  va_end(arguments);
}

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(format, arguments);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void fail_usage(const char *command, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(format, arguments);
  va_end(arguments);
  fprintf(stderr, "See 'orlop %s%s--help'.\n", command ? command : "", command ? " " : "");
  exit(EXIT_USAGE);
}

void check(orlop_status *status) {
  if (status) fail("%s", orlop_status_message(status));
}

void *allocate(size_t count, size_t size) {
  void *block = calloc(count ? count : 1, size);
  if (!block) fail("out of memory");
  return block;
}

void *reallocate(void *block, size_t size) {
  void *moved = realloc(block, size);
  if (!moved) fail("out of memory");
  return moved;
}

char *format_text(const char *format, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&text, format, arguments);
  va_end(arguments);
  if (length < 0) fail("out of memory");
  return text;
}

void append_text(char **text, const char *format, ...) {
  char *more;
  va_list arguments;
  va_start(arguments, format);
  int length = vasprintf(&more, format, arguments);
  va_end(arguments);
  if (length < 0) fail("out of memory");
  char *longer = format_text("%s%s", *text ? *text : "", more);
  free(more);
  free(*text);
  *text = longer;
}

char *take_message(orlop_status *status) {
  char *message = status ? format_text("%s", orlop_status_message(status)) : NULL;
  orlop_status_free(status);
  return message;
}

const char *plural(size_t count) {
  return count == 1 ? "" : "s";
}
