#include "formats/arrays/spill.h"

#include "base/file.h"
#include "base/memory.h"

#define PIECE_SIZE ((size_t)1 << 20)
#define LARGEST_IN_MEMORY (4 * PIECE_SIZE)

static ol_status write_pieces(int file, const char *folder, size_t size, ol_piece_fn *next,
                              void *context) {
  void *piece = ol_alloc_aligned(PIECE_SIZE);
  ol_status status = piece ? NULL : ol_out_of_memory();
  for (size_t done = 0; !status && done < size; done += PIECE_SIZE) {
    ol_bytes bytes = {piece, OL_MIN(PIECE_SIZE, size - done)};
    status = next(context, piece, bytes.size);
    if (!status) status = ol_scratch_append(file, folder, bytes);
  }
  ol_free_aligned(piece, PIECE_SIZE);
  return status;
}

ol_status ol_tensor_from_pieces(const ol_type *type, const char *scratch_folder, ol_piece_fn *next,
                                void *context, ol_tensor **tensor) {
  size_t size = ol_type_size(type);
  if (!scratch_folder || size <= LARGEST_IN_MEMORY) {
    OL_TRY(ol_tensor_create(type, tensor));
    return next(context, (*tensor)->data, size);
  }
  int file;
  ol_bytes mapping;
  OL_TRY(ol_scratch_create(scratch_folder, &file));
  ol_status status = write_pieces(file, scratch_folder, size, next, context);
  if (!status) status = ol_scratch_map(file, scratch_folder, &mapping);
  if (status) {
    ol_file_close(file);
    return status;
  }
  ol_buffer *buffer;
  OL_TRY(ol_buffer_of_open_file(file, mapping, &buffer));
  status = ol_tensor_view(type, buffer, buffer->data, tensor);
  ol_buffer_release(buffer);
  return status;
}
