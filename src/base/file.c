#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static ol_status cannot_read(const char *path, const char *reason) {
  return ol_error(ORLOP_IO_ERROR, "cannot read '%s': %s", path, reason);
}

static ol_status map_descriptor(int descriptor, const char *path, ol_bytes *mapping) {
  struct stat info;
  if (fstat(descriptor, &info) != 0) return cannot_read(path, strerror(errno));
  if (S_ISDIR(info.st_mode)) return cannot_read(path, "it is a folder");
  if (!S_ISREG(info.st_mode)) return cannot_read(path, "it is not a regular file");
  if (info.st_size == 0) return NULL;
  if ((uint64_t)info.st_size > SIZE_MAX / 2) return cannot_read(path, "it is too large to map");

  void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return cannot_read(path, strerror(errno));
  *mapping = (ol_bytes){data, (size_t)info.st_size};
  return NULL;
}

ol_status ol_file_map(const char *path, ol_bytes *mapping) {
  *mapping = (ol_bytes){"", 0};
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return cannot_read(path, strerror(errno));
  ol_status status = map_descriptor(descriptor, path, mapping);
  close(descriptor);
  return status;
}

void ol_file_unmap(ol_bytes mapping) {
  if (mapping.size) munmap((void *)mapping.data, mapping.size);
}

void ol_file_evict(ol_bytes part) {
  size_t lead = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)part.data - lead, part.size + lead, MADV_DONTNEED);
}
