#include "base/interrupts.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#define SHELL_SIGNAL_BASE 128

static atomic_int noted; /* any of the library's threads may get the signal */

static void die_of(int number) {
  signal(number, SIG_DFL);
  raise(number);
}

/* A second SIGTERM is no sign of impatience: timeout(1) and job schedulers send it twice. */
static void note(int number) {
  signal(SIGPIPE, SIG_IGN); /* Ctrl-C also ends a `| tee`, which must not cost the checkpoint */
  if (atomic_exchange(&noted, number) && number == SIGINT) die_of(number);
}

static void defer(int number) {
  struct sigaction action;
  if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action = (struct sigaction){.sa_handler = note, .sa_flags = SA_RESTART};
  sigaction(number, &action, NULL);
}

void defer_interrupts(void) {
  defer(SIGINT);
  defer(SIGTERM);
}

void ignore_interrupts(void) {
  signal(SIGINT, SIG_IGN);
}

bool is_interrupted(void) {
  return noted != 0;
}

void note_interrupt(void) {
  if (!noted) noted = SIGTERM;
}

void exit_interrupted(void) {
  die_of(noted);
  _Exit(SHELL_SIGNAL_BASE + noted); /* a container's first process cannot signal itself */
}
