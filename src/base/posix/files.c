/* The open files of base/os.h. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

ol_reason ol_os_reason(ol_os_error error) {
  ol_reason reason;
  (void)snprintf(reason.text, sizeof reason.text, "%s", strerror(error));
  return reason;
}

static ol_os_error open_with(const char *path, int flags, int *descriptor) {
  *descriptor = open(path, flags | O_CLOEXEC, 0666);
  return *descriptor < 0 ? errno : 0;
}

ol_os_error ol_os_open_to_read(const char *path, int *descriptor) {
  return open_with(path, O_RDONLY | O_NONBLOCK, descriptor);
}

ol_os_error ol_os_open_to_append(const char *path, int *descriptor) {
  return open_with(path, O_RDWR | O_CREAT | O_APPEND, descriptor);
}

ol_os_error ol_os_create(const char *path, const char *like, int *descriptor) {
  ol_os_error error = open_with(path, O_WRONLY | O_CREAT | O_EXCL, descriptor);
  struct stat info;
  if (!error && stat(like, &info) == 0) fchmod(*descriptor, info.st_mode & 0777);
  return error;
}

ol_os_error ol_os_create_scratch(const char *folder, int *descriptor) {
  char path[OL_PATH_SIZE];
  if (snprintf(path, sizeof path, "%s/orlop-XXXXXX", folder) >= (int)sizeof path)
    return ENAMETOOLONG;
  *descriptor = mkostemp(path, O_CLOEXEC);
  if (*descriptor < 0) return errno;
  unlink(path);
  return 0;
}

ol_os_error ol_os_close(int descriptor) {
  return close(descriptor) == 0 ? 0 : errno;
}

ol_os_error ol_os_read(int descriptor, uint64_t offset, void *target, size_t size, size_t *count) {
  ssize_t result;
  do {
    result = pread(descriptor, target, size, (off_t)offset);
  } while (result < 0 && errno == EINTR);
  *count = result < 0 ? 0 : (size_t)result;
  return result < 0 ? errno : 0;
}

ol_os_error ol_os_append(int descriptor, ol_bytes bytes, size_t *count) {
  for (*count = 0; *count < bytes.size;) {
    ssize_t result = write(descriptor, (const char *)bytes.data + *count, bytes.size - *count);
    if (result < 0 && errno != EINTR) return errno;
    if (result > 0) *count += (size_t)result;
  }
  return 0;
}

ol_os_error ol_os_take_back(int descriptor, size_t count) {
  off_t end = lseek(descriptor, 0, SEEK_CUR);
  return end >= 0 && ftruncate(descriptor, end - (off_t)count) == 0 ? 0 : errno;
}

ol_os_error ol_os_sync(int descriptor) {
  return fsync(descriptor) == 0 ? 0 : errno;
}

static uint64_t nanoseconds_of(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

static ol_file_kind kind_of(const struct stat *info) {
  if (S_ISREG(info->st_mode)) return OL_REGULAR_FILE;
  return S_ISDIR(info->st_mode) ? OL_FOLDER : OL_SPECIAL_FILE;
}

ol_os_error ol_os_describe(int descriptor, ol_file_facts *facts) {
  struct stat info;
  *facts = (ol_file_facts){0};
  if (fstat(descriptor, &info) != 0) return errno;
  *facts = (ol_file_facts){.kind = kind_of(&info),
                           .size = (uint64_t)info.st_size,
                           .device = (uint64_t)info.st_dev,
                           .serial = (uint64_t)info.st_ino,
                           .written = nanoseconds_of(info.st_mtim),
                           .changed = nanoseconds_of(info.st_ctim)};
  return 0;
}

ol_os_error ol_os_kind(const char *path, ol_file_kind *kind) {
  struct stat info;
  *kind = OL_SPECIAL_FILE;
  if (stat(path, &info) != 0) return errno;
  *kind = kind_of(&info);
  return 0;
}

ol_os_error ol_os_map(int descriptor, size_t size, const void **data) {
  *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  return *data == MAP_FAILED ? errno : 0;
}

void ol_os_unmap(ol_bytes mapping) {
  munmap((void *)mapping.data, mapping.size);
}

void ol_os_evict(ol_bytes part) {
  size_t lead = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)part.data - lead, part.size + lead, MADV_DONTNEED);
}
