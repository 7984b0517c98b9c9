#include "formats/arrays/array_file.h"

#include <string.h>

#include "formats/arrays/idx.h"
#include "formats/arrays/npy.h"

bool ol_is_array_file(ol_bytes bytes) {
  return ol_is_gzip(bytes) || (bytes.size >= 4 && (ol_is_npy(bytes.data) || ol_is_idx(bytes.data)));
}

static ol_status read_header(ol_source *source, ol_array_layout *layout) {
  unsigned char magic[4];
  OL_TRY(ol_source_read_header(source, magic, sizeof magic));
  if (ol_is_npy(magic)) return ol_npy_read_header(source, layout);
  if (ol_is_idx(magic)) return ol_idx_read_header(source, magic, layout);
  if (memcmp(magic, "PK\x03\x04", sizeof magic) == 0) {
    return ol_error(ORLOP_UNSUPPORTED,
                    "this is a zip archive, such as .npz, which holds a set of named arrays");
  }
  return ol_error(ORLOP_INVALID_DATA, "this is neither a NumPy .npy file nor an IDX file");
}

ol_status ol_array_read(ol_source *source, ol_tensor **tensor) {
  ol_array_layout layout = {0};
  OL_TRY(read_header(source, &layout));
  ol_status too_large = ol_type_check_size(&layout.type);
  if (too_large) {
    ol_status_free(too_large);
    return ol_error(ORLOP_INVALID_DATA, "the header promises %s, which is too large",
                    ol_describe(&layout.type).text);
  }
  return ol_source_read_array(source, &layout, tensor);
}

ol_status ol_array_file_read(ol_bytes bytes, ol_buffer *owner, const char *scratch_folder,
                             ol_tensor **tensor) {
  *tensor = NULL;
  if (bytes.size == 0) return ol_error(ORLOP_INVALID_DATA, "the file is empty");
  ol_source source;
  ol_status status = ol_source_open(&source, bytes, owner);
  source.scratch_folder = scratch_folder;
  if (!status) status = ol_array_read(&source, tensor);
  ol_source_close(&source);
  return status;
}
