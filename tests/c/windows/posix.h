/* The little of POSIX that the tests use and MinGW lacks. Every test for Windows starts with this,
 * and the headers beside it stand in for the system's. The library uses none of it. */
#ifndef OL_TESTS_WINDOWS_POSIX_H
#define OL_TESTS_WINDOWS_POSIX_H

#include <direct.h>
#include <io.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

char *mkdtemp(char *pattern);
int setenv(const char *name, const char *value, int overwrite);
int unsetenv(const char *name);

/* Skips the test where no link can be made, as under Wine. */
int symlink(const char *target, const char *path);

/* As in the GNU C library, but with only the bytes in use. */
struct mallinfo2 {
  size_t uordblks, hblkhd;
};
struct mallinfo2 mallinfo2(void);

/* Takes an empty folder too. */
int remove_file_or_folder(const char *path);
#define remove remove_file_or_folder

#define mkdir(path, mode) _mkdir(path)

/* Nothing raises it; see sys/resource.h. */
#define SIGXFSZ SIGBREAK

#endif
