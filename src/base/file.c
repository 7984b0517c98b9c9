#include "base/file.h"

#include "base/os.h"
#include "base/system.h"

/* In nanoseconds: how long a file's times may stand still, with and without fractions in them. */
#define SECOND INT64_C(1000000000)
#define FINE_TICK (SECOND / 50)
#define COARSE_TICK (2 * SECOND)

/* Sharing the packed weights of a smaller file is not worth waiting for a tick. */
#define SMALLEST_AWAITED_FILE ((uint64_t)4 << 20)

static ol_status cannot_read(const char *path, const char *reason) {
  return ol_error(ORLOP_IO_ERROR, "cannot read '%s': %s", path, reason);
}

/* A file that was written within the last tick could be written again and keep its times. */
static bool has_settled(const ol_file_facts *facts) {
  uint64_t settled = facts->changed + (facts->changed % SECOND ? FINE_TICK : COARSE_TICK);
  uint64_t now = ol_nanoseconds_since_1970();
  if (now >= settled) return true;
  if (settled - now > FINE_TICK || facts->size < SMALLEST_AWAITED_FILE) return false;
  return ol_sleep(settled - now);
}

static ol_hash identity_of(const ol_file_facts *facts) {
  ol_hash identity = {0};
  if (!facts->serial || !has_settled(facts)) return identity;
  const uint64_t words[] = {facts->device, facts->serial, facts->size, facts->written,
                            facts->changed};
  ol_hash_bytes(&identity, words, sizeof words);
  return identity;
}

static ol_status map_descriptor(int descriptor, const char *path, ol_bytes *mapping,
                                ol_hash *identity) {
  ol_file_facts facts;
  ol_os_error error = ol_os_describe(descriptor, &facts);
  if (error) return cannot_read(path, ol_os_reason(error).text);
  if (facts.kind == OL_FOLDER) return cannot_read(path, "it is a folder");
  if (facts.kind != OL_REGULAR_FILE) return cannot_read(path, "it is not a regular file");
  if (facts.size == 0) return NULL;
  if (facts.size > SIZE_MAX / 2) return cannot_read(path, "it is too large to map");

  const void *data;
  error = ol_os_map(descriptor, (size_t)facts.size, &data);
  if (error) return cannot_read(path, ol_os_reason(error).text);
  *mapping = (ol_bytes){data, (size_t)facts.size};
  if (identity) *identity = identity_of(&facts);
  return NULL;
}

static ol_status open_and_map(const char *path, int *descriptor, ol_bytes *mapping,
                              ol_hash *identity) {
  *mapping = (ol_bytes){"", 0};
  ol_os_error error = ol_os_open_to_read(path, descriptor);
  if (error) return cannot_read(path, ol_os_reason(error).text);
  ol_status status = map_descriptor(*descriptor, path, mapping, identity);
  if (status) ol_os_close(*descriptor);
  return status;
}

ol_status ol_file_map_identified(const char *path, ol_bytes *mapping, ol_hash *identity) {
  if (identity) *identity = (ol_hash){0};
  int descriptor;
  OL_TRY(open_and_map(path, &descriptor, mapping, identity));
  ol_os_close(descriptor);
  return NULL;
}

ol_status ol_file_open_mapped(const char *path, int *descriptor, ol_bytes *mapping) {
  return open_and_map(path, descriptor, mapping, NULL);
}

ol_status ol_file_read_at(int descriptor, uint64_t offset, size_t size, void *target) {
  for (size_t done = 0, count; done < size; done += count) {
    ol_os_error error =
        ol_os_read(descriptor, offset + done, (char *)target + done, size - done, &count);
    if (count > 0) continue;
    return ol_error(ORLOP_IO_ERROR, "cannot read the file: %s",
                    error ? ol_os_reason(error).text : "it has become shorter since it was opened");
  }
  return NULL;
}

void ol_file_close(int descriptor) {
  ol_os_close(descriptor);
}

static ol_status scratch_status(const char *folder, ol_os_error error) {
  if (!error) return NULL;
  return ol_error(ORLOP_IO_ERROR, "cannot write a scratch file in '%s': %s", folder,
                  ol_os_reason(error).text);
}

ol_status ol_scratch_create(const char *folder, int *descriptor) {
  return scratch_status(folder, ol_os_create_scratch(folder, descriptor));
}

ol_status ol_scratch_append(int descriptor, const char *folder, ol_bytes bytes) {
  size_t count;
  return scratch_status(folder, ol_os_append(descriptor, bytes, &count));
}

ol_status ol_scratch_map(int descriptor, const char *folder, ol_bytes *mapping) {
  *mapping = (ol_bytes){"", 0};
  return map_descriptor(descriptor, folder, mapping, NULL);
}

ol_status ol_file_map(const char *path, ol_bytes *mapping) {
  return ol_file_map_identified(path, mapping, NULL);
}

void ol_file_unmap(ol_bytes mapping) {
  if (mapping.size) ol_os_unmap(mapping);
}

void ol_file_evict(ol_bytes part) {
  ol_os_evict(part);
}
