/* Printing, and ending the program on an error. Files appear whole or not at all, so there is
 * nothing to undo, and no function here or above it returns a failure. */
#ifndef CLI_CONSOLE_H
#define CLI_CONSOLE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/common.h"
#include "orlop.h"

/* Like printf, but control characters other than newlines are spelled out, so that a name from a
 * file cannot drive the terminal. Error messages get the same treatment. */
PRINTF(1) void say(const char *format, ...);

typedef enum { TO_OUTPUT, TO_ERRORS, TO_NOWHERE } destination;

/* Where `say` and the rest print. It starts as standard output. */
void say_to(destination where);

/* Starts a line of a two-column listing. */
PRINTF(2) void say_field(const char *label, const char *format, ...);

/* A field for each line of `text`, which may be NULL. */
void say_lines(const char *label, const char *text);

/* Prints `before`, and then such as "9.4 kB". */
void say_size(const char *before, double bytes);

/* The terminal's width, or 0 if what `say` prints to cannot redraw a line. */
int terminal_width(void);

/* Shows a line on the terminal until the next thing is printed. */
void show_transient(const char *line);

/* Fails if any output was lost. */
void finish_output(void);

/* Prints a line on standard error. */
PRINTF(1) void say_aside(const char *format, ...);

/* Has `hook` see each failure's message before it is printed. Only the first failure calls it. */
void before_failing(void (*hook)(const char *message));

/* Exits with 1. */
PRINTF(1) _Noreturn void fail(const char *format, ...);

/* Exits with 2, for a mistake in the command line. `command` may be NULL. */
PRINTF(2) _Noreturn void fail_usage(const char *command, const char *format, ...);

/* Fails if `status` is an error. */
void check(orlop_status *status);

#endif
