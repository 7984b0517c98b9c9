#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#define st_ctim st_ctimespec
#endif

/* In seconds: how long a file's times may stand still, with and without fractions in them. */
#define FINE_TICK 0.02
#define COARSE_TICK 2.0

/* Sharing the packed weights of a smaller file is not worth waiting for a tick. */
#define SMALLEST_AWAITED_FILE ((off_t)4 << 20)

static ol_status cannot_read(const char *path, const char *reason) {
  return ol_error(ORLOP_IO_ERROR, "cannot read '%s': %s", path, reason);
}

/* A file that was written within the last tick could be written again and keep its times. */
static bool has_settled(const struct stat *info) {
  struct timespec now, changed = info->st_ctim;
  if (clock_gettime(CLOCK_REALTIME, &now) != 0) return false;
  double age =
      difftime(now.tv_sec, changed.tv_sec) + 1e-9 * (double)(now.tv_nsec - changed.tv_nsec);
  double wait = (changed.tv_nsec ? FINE_TICK : COARSE_TICK) - age;
  if (wait <= 0) return true;
  if (wait > FINE_TICK || info->st_size < SMALLEST_AWAITED_FILE) return false;
  return nanosleep(&(struct timespec){.tv_nsec = (long)(wait * 1e9)}, NULL) == 0;
}

static ol_hash identity_of(const struct stat *info) {
  ol_hash identity = {0};
  if (!info->st_ino || !has_settled(info)) return identity;
  const uint64_t facts[] = {(uint64_t)info->st_dev,          (uint64_t)info->st_ino,
                            (uint64_t)info->st_size,         (uint64_t)info->st_mtim.tv_sec,
                            (uint64_t)info->st_mtim.tv_nsec, (uint64_t)info->st_ctim.tv_sec,
                            (uint64_t)info->st_ctim.tv_nsec};
  ol_hash_bytes(&identity, facts, sizeof facts);
  return identity;
}

static ol_status map_descriptor(int descriptor, const char *path, ol_bytes *mapping,
                                ol_hash *identity) {
  struct stat info;
  if (fstat(descriptor, &info) != 0) return cannot_read(path, strerror(errno));
  if (S_ISDIR(info.st_mode)) return cannot_read(path, "it is a folder");
  if (!S_ISREG(info.st_mode)) return cannot_read(path, "it is not a regular file");
  if (info.st_size == 0) return NULL;
  if ((uint64_t)info.st_size > SIZE_MAX / 2) return cannot_read(path, "it is too large to map");

  void *data = mmap(NULL, (size_t)info.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return cannot_read(path, strerror(errno));
  *mapping = (ol_bytes){data, (size_t)info.st_size};
  if (identity) *identity = identity_of(&info);
  return NULL;
}

static ol_status open_and_map(const char *path, int *descriptor, ol_bytes *mapping,
                              ol_hash *identity) {
  *mapping = (ol_bytes){"", 0};
  /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
  *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (*descriptor < 0) return cannot_read(path, strerror(errno));
  ol_status status = map_descriptor(*descriptor, path, mapping, identity);
  if (status) close(*descriptor);
  return status;
}

ol_status ol_file_map_identified(const char *path, ol_bytes *mapping, ol_hash *identity) {
  if (identity) *identity = (ol_hash){0};
  int descriptor;
  OL_TRY(open_and_map(path, &descriptor, mapping, identity));
  close(descriptor);
  return NULL;
}

ol_status ol_file_open_mapped(const char *path, int *descriptor, ol_bytes *mapping) {
  return open_and_map(path, descriptor, mapping, NULL);
}

ol_status ol_file_read_at(int descriptor, uint64_t offset, size_t size, void *target) {
  for (size_t done = 0; done < size;) {
    ssize_t count = pread(descriptor, (char *)target + done, size - done, (off_t)(offset + done));
    if (count > 0) done += (size_t)count;
    if (count > 0 || (count < 0 && errno == EINTR)) continue;
    return ol_error(ORLOP_IO_ERROR, "cannot read the file: %s",
                    count ? strerror(errno) : "it has become shorter since it was opened");
  }
  return NULL;
}

void ol_file_close(int descriptor) {
  close(descriptor);
}

static ol_status cannot_write_scratch(const char *folder, int error) {
  return ol_error(ORLOP_IO_ERROR, "cannot write a scratch file in '%s': %s", folder,
                  strerror(error));
}

ol_status ol_scratch_create(const char *folder, int *descriptor) {
  char path[PATH_MAX];
  if (snprintf(path, sizeof path, "%s/orlop-XXXXXX", folder) >= (int)sizeof path) {
    return cannot_write_scratch(folder, ENAMETOOLONG);
  }
  *descriptor = mkostemp(path, O_CLOEXEC);
  if (*descriptor < 0) return cannot_write_scratch(folder, errno);
  unlink(path);
  return NULL;
}

ol_status ol_scratch_append(int descriptor, const char *folder, ol_bytes bytes) {
  for (size_t done = 0; done < bytes.size;) {
    ssize_t count = write(descriptor, (const char *)bytes.data + done, bytes.size - done);
    if (count < 0 && errno != EINTR) return cannot_write_scratch(folder, errno);
    if (count > 0) done += (size_t)count;
  }
  return NULL;
}

ol_status ol_scratch_map(int descriptor, const char *folder, ol_bytes *mapping) {
  *mapping = (ol_bytes){"", 0};
  return map_descriptor(descriptor, folder, mapping, NULL);
}

ol_status ol_file_map(const char *path, ol_bytes *mapping) {
  return ol_file_map_identified(path, mapping, NULL);
}

void ol_file_unmap(ol_bytes mapping) {
  if (mapping.size) munmap((void *)mapping.data, mapping.size);
}

void ol_file_evict(ol_bytes part) {
  size_t lead = (uintptr_t)part.data % (size_t)sysconf(_SC_PAGESIZE);
  madvise((char *)part.data - lead, part.size + lead, MADV_DONTNEED);
}
