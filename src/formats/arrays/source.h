/* A data file's bytes, read from front to back, whether plain or gzipped. */
#ifndef OL_FORMATS_ARRAYS_SOURCE_H
#define OL_FORMATS_ARRAYS_SOURCE_H

#include "formats/arrays/gzip.h"
#include "tensor/tensor.h"

typedef struct {
  ol_bytes bytes;   /* what is left of plain data; all of gzipped data */
  ol_buffer *owner; /* if not NULL, holds the bytes, so that tensors may point into them */
  ol_gzip *gzip;
  const char *scratch_folder; /* NULL, or where large arrays go that cannot be views */
} ol_source;

/* How an array's elements are stored. */
typedef struct {
  ol_type type;
  bool big_endian;
  bool column_major;
  orlop_dtype character; /* of strings: uint8 or uint32 */
  int64_t string_width;  /* in characters */
} ol_array_layout;

/* `owner` may be NULL. The source is to be closed even after a failure. */
ol_status ol_source_open(ol_source *source, ol_bytes bytes, ol_buffer *owner);
void ol_source_close(ol_source *source);

/* Fails if fewer than `size` bytes are left. */
ol_status ol_source_read_header(ol_source *source, void *target, size_t size);

/* Reads the rest of the source, which must be exactly one array. */
ol_status ol_source_read_array(ol_source *source, const ol_array_layout *layout,
                               ol_tensor **tensor);

#endif
