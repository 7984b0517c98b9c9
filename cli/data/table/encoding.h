/* Text files in the encodings that spreadsheets save. */
#ifndef CLI_DATA_TABLE_ENCODING_H
#define CLI_DATA_TABLE_ENCODING_H

#include <stdio.h>

/* The file's text as UTF-8, positioned after any byte order mark. It may be UTF-8, UTF-16 or
 * Windows-1252. The stream can seek. */
FILE *open_as_utf8(const char *path);

#endif
