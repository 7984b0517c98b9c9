#include "onnx/write_tensor.h"

#include <inttypes.h>

#include "base/file.h"
#include "onnx/fields.h"

/* Large external tensors start where any system can map them on their own. */
#define LARGE_EXTERNAL_SIZE ((size_t)1 << 20)
#define MAPPING_ALIGNMENT ((size_t)64 << 10)

/* No more than this of a mapped tensor is in memory at once. */
#define PIECE_SIZE ((size_t)4 << 20)

void ol_put_entry(ol_encoder *e, uint32_t field, const char *key, const char *value) {
  size_t entry = ol_begin_message(e, field);
  ol_put_string(e, ENTRY_KEY, key);
  ol_put_string(e, ENTRY_VALUE, value);
  ol_end_message(e, entry);
}

void ol_write_elements(ol_sink *sink, const ol_tensor *tensor) {
  size_t size = ol_type_size(&tensor->type);
  bool is_mapped = tensor->buffer && tensor->buffer->kind == OL_BUFFER_MAPPED;
  for (size_t done = 0; done < size && !sink->status; done += PIECE_SIZE) {
    ol_bytes piece = {(const char *)tensor->data + done, OL_MIN(size - done, PIECE_SIZE)};
    ol_sink_write(sink, piece.data, piece.size);
    if (is_mapped) ol_file_evict(piece);
  }
}

static void put_raw(ol_encoder *e, const ol_tensor *tensor) {
  size_t field = ol_begin_message(e, TENSOR_RAW_DATA);
  if (e->sink) {
    ol_write_elements(e->sink, tensor);
  } else {
    e->size += ol_type_size(&tensor->type);
  }
  ol_end_message(e, field);
}

static void put_external_number(ol_encoder *e, const char *key, uint64_t number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%" PRIu64, number);
  ol_put_entry(e, TENSOR_EXTERNAL_DATA, key, digits);
}

static void put_external(ol_onnx_writer *w, const ol_tensor *tensor) {
  static const char zeros[OL_ALIGNMENT];
  size_t size = ol_type_size(&tensor->type);
  uint64_t alignment = size >= LARGE_EXTERNAL_SIZE ? MAPPING_ALIGNMENT : OL_ALIGNMENT;
  uint64_t offset = (w->data_size + alignment - 1) / alignment * alignment;
  if (w->data) {
    for (uint64_t at = w->data_size; at < offset; at += sizeof zeros) {
      ol_sink_write(w->data, zeros, (size_t)OL_MIN(offset - at, sizeof zeros));
    }
    ol_write_elements(w->data, tensor);
  }
  w->data_size = offset + size;
  ol_put_entry(&w->e, TENSOR_EXTERNAL_DATA, "location", w->placement->data_file);
  put_external_number(&w->e, "offset", offset);
  put_external_number(&w->e, "length", size);
  ol_put_int(&w->e, TENSOR_LOCATION, LOCATION_EXTERNAL);
}

static bool goes_outside(const ol_onnx_writer *w, size_t size) {
  const ol_placement *placement = w->placement;
  if (!placement->data_file || (w->depth && !placement->includes_nested)) return false;
  return size > 0 && size >= placement->smallest;
}

void ol_put_tensor(ol_onnx_writer *w, uint32_t field, const ol_tensor *tensor, const char *name,
                   ol_bytes extra) {
  ol_encoder *e = &w->e;
  const ol_type *type = &tensor->type;
  size_t message = ol_begin_message(e, field);
  for (int i = 0; i < type->rank; i++) ol_put_int(e, TENSOR_DIMS, type->dims[i]);
  ol_put_int(e, TENSOR_DTYPE, type->dtype);
  ol_put_nonempty(e, TENSOR_NAME, name);
  if (type->dtype == ORLOP_STRING) {
    const ol_string *strings = tensor->data;
    size_t count = ol_type_count(type);
    for (size_t i = 0; i < count; i++) ol_put_bytes(e, TENSOR_STRING_DATA, strings[i]);
  } else if (goes_outside(w, ol_type_size(type))) {
    put_external(w, tensor);
  } else {
    put_raw(e, tensor);
  }
  ol_put_encoded(e, extra);
  ol_end_message(e, message);
}
