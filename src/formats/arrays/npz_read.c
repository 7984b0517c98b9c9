/* minizip reads the archive's directory. The entries are read where they lie in the mapped file. */
#include <string.h>

#include "base/text.h"
#include "formats/arrays/array_file.h"
#include "formats/arrays/npz.h"

/* An archive without entries is only its closing record: a signature, counts and places that are
 * all zero, and the length of a comment. minizip refuses it. */
static bool is_empty_zip(ol_bytes bytes) {
  static const char start[20] = "PK\5\6";
  return bytes.size >= sizeof start + sizeof(uint16_t) &&
         memcmp(bytes.data, start, sizeof start) == 0;
}

bool ol_is_zip(ol_bytes bytes) {
  return is_empty_zip(bytes) || (bytes.size >= 4 && memcmp(bytes.data, "PK\3\4", 4) == 0);
}

#ifdef OL_MINIMAL

ol_status ol_npz_read(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set) {
  return ol_error(ORLOP_UNSUPPORTED,
                  "the minimal build of Orlop cannot read .npz; unzip it, and use its .npy files");
}

#else

#include <errno.h>
#include <minizip/unzip.h>

#include "base/memory.h"
#include "formats/arrays/zip_entry.h"

#define SUFFIX ".npy"
#define NAME_ROOM ((size_t)UINT16_MAX + 1)
#define FLAG_ENCRYPTED 1U

typedef struct {
  const ol_buffer *file;
  uint64_t position;
} stream;

static void *stream_open(void *context, const void *name, int mode) {
  return context;
}

static uLong stream_read(void *context, void *handle, void *target, uLong size) {
  stream *in = handle;
  size_t count = (size_t)OL_MIN(size, in->file->size - in->position);
  memcpy(target, (const char *)in->file->data + in->position, count);
  in->position += count;
  return count;
}

static ZPOS64_T stream_tell(void *context, void *handle) {
  return ((const stream *)handle)->position;
}

static long stream_seek(void *context, void *handle, ZPOS64_T offset, int origin) {
  stream *in = handle;
  if (origin != ZLIB_FILEFUNC_SEEK_SET) {
    offset += origin == ZLIB_FILEFUNC_SEEK_END ? in->file->size : in->position;
  }
  if (offset > in->file->size) return -1;
  in->position = offset;
  return 0;
}

static int stream_is_fine(void *context, void *handle) {
  return 0;
}

/* minizip tells of a lack of memory only through errno. */
static ol_status damaged(void) {
  if (errno == ENOMEM) return ol_out_of_memory();
  return ol_error(ORLOP_INVALID_DATA, "this is a zip archive, but damaged or cut short");
}

static ol_status open_entry(const unz_file_info64 *info, ol_source *source) {
  bool is_deflated = info->compression_method == Z_DEFLATED;
  if ((info->flag & FLAG_ENCRYPTED) || (info->compression_method && !is_deflated)) {
    return ol_error(ORLOP_UNSUPPORTED, "it is encrypted, or compressed otherwise than NumPy does");
  }
  return is_deflated ? ol_gzip_open_raw(source->bytes, (uint32_t)info->crc, &source->gzip) : NULL;
}

/* `unclaimed` is the size of the file, less that of the entries so far. Entries that shared their
 * data could make it inflate to any size. */
static ol_status read_entry(unzFile archive, ol_source source, char *name, uint64_t *unclaimed,
                            ol_tensor_set *set) {
  unz_file_info64 info;
  ol_bytes file = {source.owner->data, source.owner->size};
  if (unzGetCurrentFileInfo64(archive, &info, name, NAME_ROOM, NULL, 0, NULL, 0) != UNZ_OK ||
      !ol_zip_entry_bytes(file, unzGetOffset64(archive), &source.bytes)) {
    return damaged();
  }
  if (source.bytes.size > *unclaimed) {
    return ol_error(ORLOP_INVALID_DATA, "this is a zip archive, but damaged: its entries overlap");
  }
  *unclaimed -= source.bytes.size;
  if (!ol_ends_with(name, SUFFIX)) {
    return ol_error(
        ORLOP_INVALID_DATA,
        "this is a zip archive, such as a PyTorch checkpoint, but no .npz: it holds '%s'", name);
  }
  name[strlen(name) - strlen(SUFFIX)] = '\0';
  ol_tensor *tensor = NULL;
  ol_status status = open_entry(&info, &source);
  if (!status) status = ol_array_read(&source, &tensor);
  if (!status) tensor->read_only = true;
  if (!status) status = ol_tensor_set_add(set, name, tensor);
  ol_tensor_release(tensor);
  ol_source_close(&source);
  return OL_ANNOTATE(status, "the array '%s'", name);
}

ol_status ol_npz_read(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set) {
  if (is_empty_zip((ol_bytes){file->data, file->size})) return NULL;
  zlib_filefunc64_def functions = {stream_open, stream_read,    NULL,           stream_tell,
                                   stream_seek, stream_is_fine, stream_is_fine, &(stream){file}};
  errno = 0;
  unzFile archive = unzOpen2_64("", &functions);
  if (!archive) return damaged();
  char *name = ol_alloc(NAME_ROOM, 1);
  ol_status status = name ? NULL : ol_out_of_memory();
  const ol_source source = {.owner = file, .scratch_folder = scratch_folder};
  uint64_t unclaimed = file->size;
  int code = unzGoToFirstFile(archive);
  for (; !status && code == UNZ_OK; code = unzGoToNextFile(archive)) {
    status = read_entry(archive, source, name, &unclaimed, set);
  }
  if (!status && code != UNZ_END_OF_LIST_OF_FILE) status = damaged();
  ol_free(name);
  unzClose(archive);
  return status;
}

#endif
