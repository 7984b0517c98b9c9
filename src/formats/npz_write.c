#include "formats/npz.h"

#ifdef OL_MINIMAL

void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                  size_t count) {
  ol_sink_fail(sink, ol_error(ORLOP_UNSUPPORTED,
                              "the minimal build of Orlop cannot write .npz; save each tensor as "
                              ".npy"));
}

#else

#include <minizip/zip.h>
#include <string.h>

#include "base/map.h"
#include "base/text.h"
#include "formats/npy.h"

#define SUFFIX ".npy"
#define MAX_NAME_LENGTH (UINT16_MAX - strlen(SUFFIX))
#define MAX_PIECE ((size_t)1 << 30) /* minizip counts a write in 32 bits */
#define FLAG_UTF8_NAME (1u << 11)
#define METHOD_STORE 0
#define DEFAULT_MEMORY_LEVEL 8

/* A sink as minizip's seekable stream. Writes always seem to succeed, since the sink keeps the
 * error, and minizip does not clean up after every failure. */
typedef struct {
  ol_sink *sink;
  uint64_t position;
} stream;

static void *stream_open(void *context, const void *name, int mode) {
  return context;
}

static uLong stream_write(void *context, void *handle, const void *bytes, uLong size) {
  stream *out = handle;
  if (out->position + size <= out->sink->size) {
    /* minizip goes back to fill in each entry's checksum and size. */
    ol_sink_overwrite(out->sink, out->position, bytes, size);
  } else {
    ol_sink_write(out->sink, bytes, size);
  }
  out->position += size;
  return size;
}

static ZPOS64_T stream_tell(void *context, void *handle) {
  return ((stream *)handle)->position;
}

static long stream_seek(void *context, void *handle, ZPOS64_T offset, int origin) {
  if (origin != ZLIB_FILEFUNC_SEEK_SET) return -1;
  ((stream *)handle)->position = offset;
  return 0;
}

static int stream_succeed(void *context, void *handle) {
  return 0;
}

static ol_status zip_status(int code) {
  return code == ZIP_OK ? NULL : ol_error(ORLOP_IO_ERROR, "minizip failed with code %d", code);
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

static ol_status open_entry(zipFile archive, const char *name, uint64_t size) {
  const zip_fileinfo earliest_date = {.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
  bool zip64 = size >= UINT32_MAX;
  ol_text file_name = {0};
  ol_text_add(&file_name, "%s" SUFFIX, name);
  ol_status status = file_name.failed ? ol_out_of_memory() : NULL;
  if (!status) {
    status = zip_status(zipOpenNewFileInZip4_64(
        archive, file_name.chars, &earliest_date, NULL, 0, NULL, 0, NULL, METHOD_STORE,
        Z_NO_COMPRESSION, /*raw=*/0, -MAX_WBITS, DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY,
        /*password=*/NULL, 0, /*versionMadeBy=*/0, FLAG_UTF8_NAME, zip64));
  }
  ol_text_release(&file_name);
  return status;
}

static ol_status write_bytes(zipFile archive, const char *bytes, size_t size) {
  for (size_t done = 0; done < size; done += MAX_PIECE) {
    unsigned piece = (unsigned)OL_MIN(size - done, MAX_PIECE);
    OL_TRY(zip_status(zipWriteInFileInZip(archive, bytes + done, piece)));
  }
  return NULL;
}

static ol_status write_entry(zipFile archive, const char *name, ol_tensor *tensor) {
  ol_npy_header header;
  ol_tensor *elements;
  OL_TRY(ol_npy_encode(tensor, &header, &elements));
  size_t size = ol_type_size(&elements->type);
  ol_status status = open_entry(archive, name, (uint64_t)header.size + size);
  if (!status) status = write_bytes(archive, header.bytes, header.size);
  if (!status) status = write_bytes(archive, elements->data, size);
  ol_tensor_release(elements);
  return status ? status : zip_status(zipCloseFileInZip(archive));
}

void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors,
                  size_t count) {
  ol_sink_fail(sink, check_names(names, count));
  if (sink->status) return;

  stream out = {sink, 0};
  zlib_filefunc64_def functions = {.zopen64_file = stream_open,
                                   .zwrite_file = stream_write,
                                   .ztell64_file = stream_tell,
                                   .zseek64_file = stream_seek,
                                   .zclose_file = stream_succeed,
                                   .zerror_file = stream_succeed,
                                   .opaque = &out};
  zipFile archive = zipOpen2_64("", APPEND_STATUS_CREATE, NULL, &functions);
  if (!archive) {
    ol_sink_fail(sink, ol_out_of_memory());
    return;
  }
  for (size_t i = 0; i < count && !sink->status; i++) {
    ol_status status = write_entry(archive, names[i], tensors[i]);
    ol_sink_fail(sink, OL_ANNOTATE(status, "tensor '%s'", names[i]));
  }
  ol_sink_fail(sink, zip_status(zipClose(archive, NULL)));
}

#endif
