#include "base/signals.h"

#include <stddef.h>

void ol_save_signal_handlers(ol_signal_handlers *saved) {
  *saved = (ol_signal_handlers){0};
  for (int number = 1; number < OL_KEPT_SIGNALS; number++)
    sigaction(number, NULL, &saved->actions[number]);
}

void ol_restore_signal_handlers(const ol_signal_handlers *saved) {
  for (int number = 1; number < OL_KEPT_SIGNALS; number++) {
    struct sigaction now;
    if (sigaction(number, NULL, &now) == 0 && now.sa_handler != saved->actions[number].sa_handler)
      sigaction(number, &saved->actions[number], NULL);
  }
}
