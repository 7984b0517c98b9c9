/* Keeping a program's signal handlers from a library that would replace them. */
#ifndef OL_BASE_SIGNALS_H
#define OL_BASE_SIGNALS_H

#include <signal.h>

/* The signals below the real-time ones. */
#define OL_KEPT_SIGNALS 32

typedef struct {
  struct sigaction actions[OL_KEPT_SIGNALS];
} ol_signal_handlers;

void ol_save_signal_handlers(ol_signal_handlers *saved);

/* Puts back those that have changed. */
void ol_restore_signal_handlers(const ol_signal_handlers *saved);

#endif
