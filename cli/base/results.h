/* What a command found, for --json: one object on standard output when it ends. Without the flag,
 * these do nothing. In a list, `key` is NULL. */
#ifndef CLI_BASE_RESULTS_H
#define CLI_BASE_RESULTS_H

#include <stdbool.h>
#include <stdint.h>

/* From here on, text for people goes to standard error, and a failure adds "error". */
void results_start(void);
void results_finish(void);
void results_drop(void); /* ends them without printing */
bool results_are_wanted(void);

void put_text(const char *key, const char *text);
void put_number(const char *key, double number); /* null if it is not finite */
void put_integer(const char *key, int64_t number);
void put_bool(const char *key, bool truth);

/* What is put goes into it, until results_close. */
void results_open_object(const char *key);
void results_open_list(const char *key);
void results_close(void);

#endif
