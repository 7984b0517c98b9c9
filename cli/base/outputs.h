/* Files that appear whole or not at all, and a check before the work that they are to hold. */
#ifndef CLI_BASE_OUTPUTS_H
#define CLI_BASE_OUTPUTS_H

#include <stdio.h>

/* Fails unless a file can be created beside `path` and renamed to it. Leaves nothing behind. */
void check_writable(const char *path);

/* Deletes the temporary files of processes that were killed while they wrote `path`. */
void remove_abandoned_writes(const char *path);

/* A file that appears at `path` only when it is closed, with the permissions of what was there. One
 * can be open at a time. */
FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);

/* output_close in two steps, for files that belong together: either all appear, or all paths hold
 * what they held before. */
void output_finish(FILE *file, const char *path);
void outputs_publish(void);

/* Has outputs_publish delete the file at `path`, if there is one. */
void output_delete(const char *path);

/* Makes a folder for those if need be, which goes again unless they are published. */
void output_make_folder(const char *path);

#endif
