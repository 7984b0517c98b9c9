#include "base/journal.h"

#include "base/os.h"

static ol_status cannot_write(const char *path, ol_os_error error) {
  return ol_error(ORLOP_IO_ERROR, "cannot write '%s': %s", path, ol_os_reason(error).text);
}

ol_status ol_journal_open(ol_journal *journal, const char *path) {
  *journal = (ol_journal){0};
  int descriptor;
  ol_os_error error = ol_os_open_to_append(path, &descriptor);
  if (error) return cannot_write(path, error);
  *journal = (ol_journal){path, descriptor};
  return NULL;
}

bool ol_journal_lacks_end(const ol_journal *journal, char end) {
  ol_file_facts facts;
  if (ol_os_describe(journal->descriptor, &facts) || facts.size == 0) return false;
  char last;
  size_t count;
  ol_os_read(journal->descriptor, facts.size - 1, &last, 1, &count);
  return count == 1 && last != end;
}

ol_status ol_journal_append(ol_journal *journal, ol_bytes record) {
  size_t count;
  ol_os_error error = ol_os_append(journal->descriptor, record, &count);
  if (!error) return NULL;
  if (count) ol_os_take_back(journal->descriptor, count);
  return cannot_write(journal->path, error);
}

void ol_journal_close(ol_journal *journal) {
  if (journal->path) ol_os_close(journal->descriptor);
  *journal = (ol_journal){0};
}
