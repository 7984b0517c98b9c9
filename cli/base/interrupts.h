/* Ctrl-C and SIGTERM, put off until the work has reached a point where it can be saved. */
#ifndef CLI_INTERRUPTS_H
#define CLI_INTERRUPTS_H

#include <stdbool.h>

/* From here on the first signal is only noted. A Ctrl-C after that ends the program at once. */
void defer_interrupts(void);

/* From here on Ctrl-C is ignored, since it would strand the file that is being written. */
void ignore_interrupts(void);

bool is_interrupted(void);

/* As if SIGTERM had come, unless a signal has. */
void note_interrupt(void);

/* Ends the program by the noted signal, so that a shell's loop ends with it. */
_Noreturn void exit_interrupted(void);

#endif
