/* A file that grows by whole records, which others may read meanwhile. */
#ifndef OL_BASE_JOURNAL_H
#define OL_BASE_JOURNAL_H

#include "base/status.h"

/* A zeroed journal is closed. */
typedef struct {
  const char *path;
  int descriptor;
} ol_journal;

/* Makes the file if need be. `path` is not copied. */
ol_status ol_journal_open(ol_journal *journal, const char *path);

/* Whether the file has bytes, and the last is not `end`. */
bool ol_journal_lacks_end(const ol_journal *journal, char end);

/* Nothing is buffered. After an error, no part of the record is in the file. */
ol_status ol_journal_append(ol_journal *journal, ol_bytes record);

void ol_journal_close(ol_journal *journal);

#endif
