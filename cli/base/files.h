/* Questions about paths, and scratch files. */
#ifndef CLI_FILES_H
#define CLI_FILES_H

#include <stdbool.h>
#include <stdio.h>

bool file_exists(const char *path);
bool is_folder(const char *path);
bool is_same_file(const char *a, const char *b);

/* The same for files that need not exist yet. */
bool is_same_place(const char *a, const char *b);

/* What follows the last slash. */
const char *file_name_of(const char *path);

/* The caller frees it. */
char *folder_of(const char *path);

/* Ignores letter case. */
bool has_extension(const char *path, const char *extension);

/* $TMPDIR, or else a folder that is on a disk and not in memory. */
const char *scratch_folder(void);

/* A nameless file there, for writing and then reading. */
FILE *scratch_open(void);

/* Fails if any of its bytes could not be written. */
void scratch_flush(FILE *file);

#endif
