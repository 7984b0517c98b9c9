/* Checks on paths, made before the work whose result they would lose. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>

bool file_exists(const char *path);
bool is_same_file(const char *a, const char *b);

/* The same for files that need not exist yet. */
bool is_same_place(const char *a, const char *b);

/* Ignores letter case. */
bool has_extension(const char *path, const char *extension);

/* Fails unless a file can be created beside `path` and renamed to it. Leaves nothing behind. */
void check_writable(const char *path);

/* Deletes the temporary files of processes that were killed while they wrote `path`. */
void remove_abandoned_writes(const char *path);

/* From here on Ctrl-C is ignored, since it would strand the file that is being written. */
void ignore_interrupts(void);

#endif
