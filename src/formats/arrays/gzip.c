#include "formats/arrays/gzip.h"

#include <string.h>

bool ol_is_gzip(ol_bytes bytes) {
  return bytes.size >= 2 && memcmp(bytes.data, "\x1f\x8b", 2) == 0;
}

#ifdef OL_MINIMAL

static ol_status unavailable(void) {
  return ol_error(ORLOP_UNSUPPORTED,
                  "the minimal build of Orlop cannot read gzipped data; unpack it with gunzip");
}

ol_status ol_gzip_open(ol_bytes bytes, ol_gzip **gzip) {
  *gzip = NULL;
  return unavailable();
}

ol_status ol_gzip_read(ol_gzip *gzip, void *target, size_t size, size_t *count) {
  *count = 0;
  return unavailable();
}

const void *ol_gzip_position(const ol_gzip *gzip) {
  return NULL;
}

void ol_gzip_close(ol_gzip *gzip) {}

#else

#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>

#include "base/memory.h"

/* Added to the window's size, this tells zlib to expect gzip's header and checksum. */
#define EXPECT_GZIP 16

struct ol_gzip {
  z_stream stream;
  const Bytef *end;
  bool finished, is_raw;
  uLong checksum, expected_checksum; /* of a raw stream */
};

static void *zlib_alloc(void *context, uInt count, uInt size) {
  return ol_alloc(count, size);
}

static void zlib_free(void *context, void *block) {
  ol_free(block);
}

static ol_status zlib_error(const z_stream *stream, int code) {
  if (code == Z_MEM_ERROR) return ol_out_of_memory();
  if (code == Z_BUF_ERROR) return ol_error(ORLOP_INVALID_DATA, "the gzip stream is cut short");
  return ol_error(ORLOP_INVALID_DATA, "the gzip stream is damaged (%s)",
                  stream->msg ? stream->msg : zError(code));
}

static ol_status open_stream(ol_bytes bytes, int window_bits, ol_gzip **gzip) {
  *gzip = NULL;
  ol_gzip *opened = ol_alloc(1, sizeof *opened);
  if (!opened) return ol_out_of_memory();
  opened->stream = (z_stream){.next_in = bytes.data, .zalloc = zlib_alloc, .zfree = zlib_free};
  opened->end = opened->stream.next_in + bytes.size;
  int code = inflateInit2(&opened->stream, window_bits);
  if (code != Z_OK) {
    ol_status status = zlib_error(&opened->stream, code);
    ol_free(opened);
    return status;
  }
  *gzip = opened;
  return NULL;
}

ol_status ol_gzip_open(ol_bytes bytes, ol_gzip **gzip) {
  return open_stream(bytes, MAX_WBITS + EXPECT_GZIP, gzip);
}

ol_status ol_gzip_open_raw(ol_bytes bytes, uint32_t checksum, ol_gzip **gzip) {
  ol_status status = open_stream(bytes, -MAX_WBITS, gzip);
  if (!*gzip) return status;
  (*gzip)->is_raw = true;
  (*gzip)->expected_checksum = checksum;
  return NULL;
}

const void *ol_gzip_position(const ol_gzip *gzip) {
  return gzip->stream.next_in;
}

/* A gzip file is a series of members, which zeros may pad. */
static int start_next_member(ol_gzip *gzip) {
  z_stream *stream = &gzip->stream;
  while (stream->next_in < gzip->end && *stream->next_in == 0) stream->next_in++;
  gzip->finished = stream->next_in == gzip->end;
  return inflateReset(stream);
}

ol_status ol_gzip_read(ol_gzip *gzip, void *target, size_t size, size_t *count) {
  z_stream *stream = &gzip->stream;
  stream->next_out = target;
  *count = 0;
  while (*count < size && !gzip->finished) {
    stream->avail_in = (uInt)OL_MIN((size_t)(gzip->end - stream->next_in), UINT_MAX);
    stream->avail_out = (uInt)OL_MIN(size - *count, UINT_MAX);
    int code = inflate(stream, Z_NO_FLUSH);
    *count = (size_t)(stream->next_out - (Bytef *)target);
    if (code == Z_STREAM_END && gzip->is_raw) gzip->finished = true;
    if (code == Z_STREAM_END) code = gzip->is_raw ? Z_OK : start_next_member(gzip);
    if (code != Z_OK) return zlib_error(stream, code);
  }
  if (!gzip->is_raw) return NULL;
  if (*count) gzip->checksum = crc32_z(gzip->checksum, target, *count);
  if (!gzip->finished || gzip->checksum == gzip->expected_checksum) return NULL;
  return ol_error(ORLOP_INVALID_DATA, "the data does not match its checksum");
}

void ol_gzip_close(ol_gzip *gzip) {
  if (gzip) inflateEnd(&gzip->stream);
  ol_free(gzip);
}

#endif
