/* An .npz is a zip archive, here of stored entries. minizip does not write it, because it crashes
 * when memory runs out. */
#include "formats/arrays/npz.h"

#ifdef OL_MINIMAL

void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                  size_t count) {
  ol_sink_fail(sink, ol_error(ORLOP_UNSUPPORTED,
                              "the minimal build of Orlop cannot write .npz; save each tensor as "
                              ".npy"));
}

#else

#include <string.h>

#include "base/crc32.h"
#include "base/map.h"
#include "base/memory.h"
#include "formats/arrays/npy.h"

#define SUFFIX ".npy"
#define MAX_NAME_LENGTH (UINT16_MAX - strlen(SUFFIX))

#define ENTRY_SIGNATURE "PK\3\4"
#define DIRECTORY_SIGNATURE "PK\1\2"
#define END_SIGNATURE "PK\5\6"
#define ZIP64_END_SIGNATURE "PK\6\6"
#define ZIP64_LOCATOR_SIGNATURE "PK\6\7"

#define PLAIN_VERSION 20
#define ZIP64_VERSION 45
#define ZIP64_FIELD 1
#define ZIP64_END_SIZE 44
#define FLAG_UTF8_NAME (1u << 11)
#define METHOD_STORE 0
#define EARLIEST_DATE (1u << 5 | 1u) /* the first day of 1980 */

typedef struct {
  const char *name;
  uint64_t offset, size;
  uint32_t checksum;
} entry;

static void put_text(ol_sink *sink, const char *text) {
  ol_sink_write(sink, text, strlen(text));
}

static void put(ol_sink *sink, uint64_t number, size_t size) {
  unsigned char bytes[sizeof number];
  for (size_t i = 0; i < size; i++) bytes[i] = (unsigned char)(number >> 8 * i);
  ol_sink_write(sink, bytes, size);
}

/* The numbers of such an entry are in a field after its name, and their usual places are full. */
static bool needs_zip64(const entry *e) {
  return e->offset >= UINT32_MAX || e->size >= UINT32_MAX;
}

/* An entry's own header, or its record in the directory, which adds a few fields. */
static void put_header(ol_sink *sink, const entry *e, bool in_directory) {
  bool is_zip64 = needs_zip64(e);
  unsigned version = is_zip64 ? ZIP64_VERSION : PLAIN_VERSION;
  size_t zip64_size = (in_directory ? 3 : 2) * sizeof(uint64_t);
  put_text(sink, in_directory ? DIRECTORY_SIGNATURE : ENTRY_SIGNATURE);
  if (in_directory) put(sink, version, 2);
  put(sink, version, 2);
  put(sink, FLAG_UTF8_NAME, 2);
  put(sink, METHOD_STORE, 2);
  put(sink, 0, 2); /* midnight */
  put(sink, EARLIEST_DATE, 2);
  put(sink, e->checksum, 4);
  put(sink, is_zip64 ? UINT32_MAX : e->size, 4); /* packed */
  put(sink, is_zip64 ? UINT32_MAX : e->size, 4);
  put(sink, strlen(e->name) + strlen(SUFFIX), 2);
  put(sink, is_zip64 ? 4 + zip64_size : 0, 2);
  if (in_directory) {
    put(sink, 0, 4); /* no comment, and the first disk */
    put(sink, 0, 6); /* no attributes */
    put(sink, is_zip64 ? UINT32_MAX : e->offset, 4);
  }
  put_text(sink, e->name);
  put_text(sink, SUFFIX);
  if (!is_zip64) return;
  put(sink, ZIP64_FIELD, 2);
  put(sink, zip64_size, 2);
  put(sink, e->size, 8);
  put(sink, e->size, 8);
  if (in_directory) put(sink, e->offset, 8);
}

static void put_zip64_end(ol_sink *sink, size_t count, uint64_t start, uint64_t end) {
  put_text(sink, ZIP64_END_SIGNATURE);
  put(sink, ZIP64_END_SIZE, 8);
  put(sink, ZIP64_VERSION, 2);
  put(sink, ZIP64_VERSION, 2);
  put(sink, 0, 8);     /* this disk and the directory's are the first */
  put(sink, count, 8); /* on this disk */
  put(sink, count, 8);
  put(sink, end - start, 8);
  put(sink, start, 8);

  put_text(sink, ZIP64_LOCATOR_SIGNATURE);
  put(sink, 0, 4); /* on the first disk */
  put(sink, end, 8);
  put(sink, 1, 4); /* of one */
}

static void put_directory(ol_sink *sink, const entry *entries, size_t count) {
  uint64_t start = sink->size;
  for (size_t i = 0; i < count; i++) put_header(sink, &entries[i], /*in_directory=*/true);
  uint64_t end = sink->size;
  if (count >= UINT16_MAX || end >= UINT32_MAX) put_zip64_end(sink, count, start, end);
  put_text(sink, END_SIGNATURE);
  put(sink, 0, 4);                         /* this disk and the directory's are the first */
  put(sink, OL_MIN(count, UINT16_MAX), 2); /* on this disk */
  put(sink, OL_MIN(count, UINT16_MAX), 2);
  put(sink, OL_MIN(end - start, UINT32_MAX), 4);
  put(sink, OL_MIN(start, UINT32_MAX), 4);
  put(sink, 0, 2); /* no comment */
}

static ol_status put_entry(ol_sink *sink, const char *name, ol_tensor *tensor, entry *e) {
  ol_npy_header header;
  ol_tensor *elements;
  OL_TRY(ol_npy_encode(tensor, &header, &elements));
  size_t size = ol_type_size(&elements->type);
  *e = (entry){name, sink->size, (uint64_t)header.size + size};
  e->checksum = ol_crc32(ol_crc32(0, header.bytes, header.size), elements->data, size);
  put_header(sink, e, /*in_directory=*/false);
  ol_sink_write(sink, header.bytes, header.size);
  ol_sink_write(sink, elements->data, size);
  ol_tensor_release(elements);
  return NULL;
}

static ol_status check_names(const char *const *names, size_t count) {
  ol_arena arena = {0};
  ol_map seen = {0};
  ol_status status = NULL;
  for (size_t i = 0; i < count && !status; i++) {
    if (strlen(names[i]) > MAX_NAME_LENGTH) {
      status = ol_error(ORLOP_INVALID_ARGUMENT, "the name '%.40s...' is too long", names[i]);
    } else if (ol_map_get(&seen, names[i])) {
      status = ol_error(ORLOP_INVALID_ARGUMENT, "two tensors are called '%s'", names[i]);
    } else if (!ol_map_put(&seen, &arena, names[i], (void *)names[i])) {
      status = ol_out_of_memory();
    }
  }
  ol_arena_release(&arena);
  return status;
}

void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                  size_t count) {
  entry *entries = ol_alloc(count, sizeof *entries);
  if (!entries) {
    ol_sink_fail(sink, ol_out_of_memory());
    return;
  }
  ol_sink_fail(sink, check_names(names, count));
  size_t done = 0;
  for (; done < count && !sink->status; done++) {
    ol_status status = put_entry(sink, names[done], tensors[done], &entries[done]);
    ol_sink_fail(sink, OL_ANNOTATE(status, "tensor '%s'", names[done]));
  }
  if (!sink->status) put_directory(sink, entries, done);
  ol_free(entries);
}

#endif
