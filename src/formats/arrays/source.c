#include "formats/arrays/source.h"

#include <string.h>

#include "base/file.h"
#include "formats/arrays/npy_strings.h"
#include "formats/arrays/spill.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are taken to be little-endian");

ol_status ol_source_open(ol_source *source, ol_bytes bytes, ol_buffer *owner) {
  *source = (ol_source){.bytes = bytes, .owner = owner};
  return ol_is_gzip(bytes) ? ol_gzip_open(bytes, &source->gzip) : NULL;
}

void ol_source_close(ol_source *source) {
  ol_gzip_close(source->gzip);
}

static const void *take(ol_bytes *bytes, size_t size) {
  const char *start = bytes->data;
  *bytes = (ol_bytes){start + size, bytes->size - size};
  return start;
}

static ol_status read_up_to(ol_source *source, void *target, size_t size, size_t *count) {
  if (source->gzip) return ol_gzip_read(source->gzip, target, size, count);
  *count = OL_MIN(size, source->bytes.size);
  memcpy(target, take(&source->bytes, *count), *count);
  return NULL;
}

ol_status ol_source_read_header(ol_source *source, void *target, size_t size) {
  size_t count;
  OL_TRY(read_up_to(source, target, size, &count));
  return count < size ? ol_error(ORLOP_INVALID_DATA, "the header is cut short") : NULL;
}

static ol_status cut_short(const ol_type *type) {
  return ol_error(ORLOP_INVALID_DATA,
                  "the data is cut short: its header promises %s, which takes %zu bytes",
                  ol_describe(type).text, ol_type_size(type));
}

static ol_status expect_end(ol_source *source, const ol_type *type) {
  char extra;
  size_t count;
  OL_TRY(read_up_to(source, &extra, 1, &count));
  if (count == 0) return NULL;
  return ol_error(ORLOP_INVALID_DATA, "the data goes on past the %s that its header promises",
                  ol_describe(type).text);
}

static size_t swap_width(const ol_array_layout *layout) {
  if (!layout->big_endian) return 1;
  size_t size = ol_dtype_size(layout->type.dtype);
  return ol_dtype_in(layout->type.dtype, OL_COMPLEX_TYPES) ? size / 2 : size;
}

static void swap_bytes(unsigned char *bytes, size_t size, size_t width) {
  for (unsigned char *word = bytes; word < bytes + size; word += width) {
    for (size_t low = 0, high = width - 1; low < high; low++, high--) {
      unsigned char kept = word[low];
      word[low] = word[high];
      word[high] = kept;
    }
  }
}

static const char *next_stored_byte(const ol_source *source) {
  return source->gzip ? ol_gzip_position(source->gzip) : source->bytes.data;
}

typedef struct {
  ol_source *source;
  const ol_array_layout *layout;
} element_reader;

static ol_status read_piece(void *context, void *target, size_t size) {
  const element_reader *reader = context;
  ol_source *source = reader->source;
  const char *first = next_stored_byte(source);
  size_t count;
  OL_TRY(read_up_to(source, target, size, &count));
  if (count < size) return cut_short(&reader->layout->type);
  size_t width = swap_width(reader->layout);
  if (width > 1) swap_bytes(target, size, width);
  if (source->owner && source->owner->kind == OL_BUFFER_MAPPED && size) {
    ol_file_evict((ol_bytes){first, (size_t)(next_stored_byte(source) - first)});
  }
  return NULL;
}

/* Gives the elements in the order in which they are stored, in this machine's byte order. */
static ol_status read_elements(ol_source *source, const ol_array_layout *layout,
                               ol_tensor **tensor) {
  const ol_type *type = &layout->type;
  size_t size = ol_type_size(type);
  size_t width = swap_width(layout);

  /* A header alone must not be able to claim memory. */
  size_t least_stored = source->gzip ? size / OL_GZIP_MAX_RATIO : size;
  if (least_stored > source->bytes.size) return cut_short(type);

  if (source->owner && !source->gzip && width == 1 &&
      ol_dtype_aligned(type->dtype, source->bytes.data)) {
    return ol_tensor_view(type, source->owner, take(&source->bytes, size), tensor);
  }
  return ol_tensor_from_pieces(type, source->scratch_folder, read_piece,
                               &(element_reader){source, layout}, tensor);
}

static ol_status read_strings(ol_source *source, const ol_array_layout *layout,
                              ol_tensor **tensor) {
  int64_t dims[] = {(int64_t)ol_type_count(&layout->type), layout->string_width};
  ol_array_layout characters = {.big_endian = layout->big_endian};
  ol_status status = ol_type_make(layout->character, dims, 2, &characters.type);
  status = ol_recode(status, ORLOP_INVALID_ARGUMENT, ORLOP_INVALID_DATA);
  ol_tensor *rows = NULL;
  if (!status) status = read_elements(source, &characters, &rows);
  if (!status) status = ol_strings_from_rows(rows, &layout->type, tensor);
  ol_tensor_release(rows);
  return status;
}

/* Walks a column-major tensor in row-major order. */
typedef struct {
  const ol_tensor *stored;
  size_t strides[OL_MAX_RANK];
  int64_t position[OL_MAX_RANK];
  size_t element;
} column_reader;

static ol_status reorder_piece(void *context, void *target, size_t size) {
  column_reader *r = context;
  const ol_type *type = &r->stored->type;
  size_t width = ol_dtype_size(type->dtype);
  for (size_t done = 0; done < size; done += width) {
    memcpy((char *)target + done, (const char *)r->stored->data + r->element * width, width);
    for (int axis = type->rank - 1; axis >= 0; axis--) {
      r->element += r->strides[axis];
      if (++r->position[axis] < type->dims[axis]) break;
      r->element -= r->strides[axis] * (size_t)r->position[axis];
      r->position[axis] = 0;
    }
  }
  ol_tensor_evict(r->stored);
  return NULL;
}

static ol_status to_row_major(const ol_tensor *stored, const char *scratch_folder,
                              ol_tensor **tensor) {
  const ol_type *type = &stored->type;
  column_reader reader = {stored, {1}};
  for (int axis = 1; axis < type->rank; axis++) {
    reader.strides[axis] = reader.strides[axis - 1] * (size_t)type->dims[axis - 1];
  }
  OL_TRY(ol_tensor_from_pieces(type, type->dtype == ORLOP_STRING ? NULL : scratch_folder,
                               reorder_piece, &reader, tensor));
  if (type->dtype != ORLOP_STRING) return NULL;

  /* The strings still point into `stored`. */
  ol_tensor *views = *tensor;
  *tensor = NULL;
  ol_status status = ol_tensor_from_data(type, views->data, tensor);
  ol_tensor_release(views);
  return status;
}

ol_status ol_source_read_array(ol_source *source, const ol_array_layout *layout,
                               ol_tensor **tensor) {
  *tensor = NULL;
  ol_tensor *stored = NULL;
  bool strings = layout->type.dtype == ORLOP_STRING;
  ol_status status = (strings ? read_strings : read_elements)(source, layout, &stored);
  if (!status) status = expect_end(source, &layout->type);
  if (!status) status = ol_check_booleans(stored);
  if (!status && layout->column_major && layout->type.rank > 1) {
    status = to_row_major(stored, source->scratch_folder, tensor);
  } else if (!status) {
    *tensor = ol_tensor_retain(stored);
  }
  ol_tensor_release(stored);
  if (status) {
    ol_tensor_release(*tensor);
    *tensor = NULL;
  }
  return status;
}
