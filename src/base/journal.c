#include "base/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static ol_status cannot_write(const char *path, const char *reason) {
  return ol_error(ORLOP_IO_ERROR, "cannot write '%s': %s", path, reason);
}

ol_status ol_journal_open(ol_journal *journal, const char *path) {
  *journal = (ol_journal){0};
  int descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (descriptor < 0) return cannot_write(path, strerror(errno));
  *journal = (ol_journal){path, descriptor};
  return NULL;
}

bool ol_journal_lacks_end(const ol_journal *journal, char end) {
  struct stat info;
  char last;
  return fstat(journal->descriptor, &info) == 0 && info.st_size > 0 &&
         pread(journal->descriptor, &last, 1, info.st_size - 1) == 1 && last != end;
}

static bool take_back(const ol_journal *journal, size_t size) {
  off_t end = lseek(journal->descriptor, 0, SEEK_CUR);
  return end >= 0 && ftruncate(journal->descriptor, end - (off_t)size) == 0;
}

ol_status ol_journal_append(ol_journal *journal, ol_bytes record) {
  for (size_t done = 0; done < record.size;) {
    ssize_t size = write(journal->descriptor, (const char *)record.data + done, record.size - done);
    if (size >= 0) {
      done += (size_t)size;
    } else if (errno != EINTR) {
      ol_status status = cannot_write(journal->path, strerror(errno));
      if (done) take_back(journal, done);
      return status;
    }
  }
  return NULL;
}

void ol_journal_close(ol_journal *journal) {
  if (journal->path) close(journal->descriptor);
  *journal = (ol_journal){0};
}
