/* Paths, checks on them before the work whose result they would lose, and files to write. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>
#include <stdio.h>

bool file_exists(const char *path);
bool is_folder(const char *path);
bool is_same_file(const char *a, const char *b);

/* The same for files that need not exist yet. */
bool is_same_place(const char *a, const char *b);

/* Ignores letter case. */
bool has_extension(const char *path, const char *extension);

/* Fails unless a file can be created beside `path` and renamed to it. Leaves nothing behind. */
void check_writable(const char *path);

/* Deletes the temporary files of processes that were killed while they wrote `path`. */
void remove_abandoned_writes(const char *path);

/* A file that appears at `path` only when it is closed, with the permissions of what was there. One
 * can be open at a time. */
FILE *output_open(const char *path);
void output_close(FILE *file, const char *path);

/* output_close in two steps, for files that belong together: none appears until all are whole. */
void output_finish(FILE *file, const char *path);
void outputs_publish(void);

/* Makes a folder for those if need be, which goes again unless they are published. */
void output_make_folder(const char *path);

/* $TMPDIR, or else a folder that is on a disk and not in memory. */
const char *scratch_folder(void);

/* A nameless file there, for writing and then reading. */
FILE *scratch_open(void);

/* Fails if any of its bytes could not be written. */
void scratch_flush(FILE *file);

/* From here on Ctrl-C is ignored, since it would strand the file that is being written. */
void ignore_interrupts(void);

#endif
