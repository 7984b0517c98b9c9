#include "tensor/tensor.h"

#include <string.h>

#include "api/arguments.h"
#include "base/memory.h"

const char *orlop_dtype_name(orlop_dtype dtype) {
  return ol_dtype_name(dtype);
}

size_t orlop_dtype_bits(orlop_dtype dtype) {
  return ol_dtype_bits(dtype);
}

static ol_status make_type(orlop_dtype dtype, const int64_t *dims, size_t rank, ol_type *type) {
  if (dtype == ORLOP_STRING) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "make a string tensor with orlop_tensor_create_strings");
  }
  return ol_type_make(dtype, dims, rank, type);
}

orlop_status *orlop_tensor_create(orlop_dtype dtype, const int64_t *dims, size_t rank,
                                  const void *data, orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  if (rank) OL_REQUIRE(dims);
  ol_type type;
  OL_TRY(make_type(dtype, dims, rank, &type));
  return ol_tensor_from_data(&type, data, tensor);
}

orlop_status *orlop_tensor_borrow(orlop_dtype dtype, const int64_t *dims, size_t rank, void *data,
                                  orlop_release_fn *release, void *context, orlop_tensor **tensor) {
  static max_align_t no_elements;
  OL_REQUIRE_RESULT(tensor);
  if (rank) OL_REQUIRE(dims);
  ol_type type;
  OL_TRY(make_type(dtype, dims, rank, &type));
  if (ol_type_count(&type) == 0) data = &no_elements;
  OL_REQUIRE(data);
  if (!ol_dtype_aligned(dtype, data)) {
    return ol_error(ORLOP_INVALID_ARGUMENT,
                    "the data is not aligned for %s; orlop_tensor_create would copy it",
                    ol_dtype_name(dtype));
  }

  ol_buffer *buffer;
  OL_TRY(ol_buffer_borrow(data, ol_type_size(&type), release, context, &buffer));
  ol_status status = ol_tensor_view(&type, buffer, data, tensor);
  if (status) buffer->release = NULL;
  ol_buffer_release(buffer);
  return status;
}

orlop_status *orlop_tensor_create_strings(const int64_t *dims, size_t rank,
                                          const char *const *strings, const size_t *sizes,
                                          orlop_tensor **tensor) {
  OL_REQUIRE_RESULT(tensor);
  if (rank) OL_REQUIRE(dims);
  ol_type type;
  OL_TRY(ol_type_make(ORLOP_STRING, dims, rank, &type));
  size_t count = ol_type_count(&type);
  OL_REQUIRE_EACH(strings, count);
  ol_string *views = ol_alloc(count, sizeof *views);
  if (!views) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++)
    views[i] = (ol_string){strings[i], sizes ? sizes[i] : strlen(strings[i])};
  ol_status status = ol_tensor_from_data(&type, views, tensor);
  ol_free(views);
  return status;
}

orlop_status *orlop_sequence_create(orlop_tensor *const *items, size_t count,
                                    orlop_tensor **sequence) {
  OL_REQUIRE_RESULT(sequence);
  OL_REQUIRE_EACH(items, count);
  for (size_t i = 0; i < count; i++) {
    orlop_dtype dtype = items[i]->type.dtype;
    if (!ol_dtype_in(dtype, OL_TENSOR_TYPES | OL_MAP_TYPE) || dtype != items[0]->type.dtype) {
      return ol_error(ORLOP_INVALID_ARGUMENT,
                      "item %zu is %s, but a sequence holds maps, or tensors of one type", i,
                      ol_dtype_name(dtype));
    }
  }
  return ol_tensor_from_items(ORLOP_SEQUENCE, items, count, sequence);
}

orlop_status *orlop_map_create(orlop_tensor *keys, orlop_tensor *values, orlop_tensor **map) {
  OL_REQUIRE_RESULT(map);
  OL_REQUIRE(keys);
  OL_REQUIRE(values);
  if (!ol_dtype_in(keys->type.dtype, OL_BIT(ORLOP_INT64) | OL_STRING_TYPE) ||
      !ol_dtype_in(values->type.dtype, OL_PLAIN_TYPES) || keys->type.rank != 1 ||
      !ol_shapes_equal(&keys->type, &values->type)) {
    return ol_error(
        ORLOP_INVALID_ARGUMENT,
        "a map needs a vector of int64 or string keys and as many values, not %s and %s",
        ol_describe(&keys->type).text, ol_describe(&values->type).text);
  }
  return ol_tensor_from_items(ORLOP_MAP, (ol_tensor *[]){keys, values}, 2, map);
}

orlop_status *orlop_none_create(orlop_tensor **none) {
  OL_REQUIRE_RESULT(none);
  return ol_tensor_create(&OL_NONE_TYPE, none);
}

orlop_tensor *orlop_tensor_retain(orlop_tensor *tensor) {
  return ol_tensor_retain(tensor);
}

void orlop_tensor_release(orlop_tensor *tensor) {
  ol_tensor_release(tensor);
}

orlop_dtype orlop_tensor_dtype(const orlop_tensor *tensor) {
  return tensor ? tensor->type.dtype : ORLOP_UNDEFINED;
}

size_t orlop_tensor_rank(const orlop_tensor *tensor) {
  return tensor ? (size_t)tensor->type.rank : 0;
}

const int64_t *orlop_tensor_dims(const orlop_tensor *tensor) {
  return tensor ? tensor->type.dims : NULL;
}

size_t orlop_tensor_count(const orlop_tensor *tensor) {
  return tensor ? ol_type_count(&tensor->type) : 0;
}

size_t orlop_tensor_size(const orlop_tensor *tensor) {
  return tensor ? ol_type_size(&tensor->type) : 0;
}

const char *orlop_tensor_string(const orlop_tensor *tensor, size_t index, size_t *size) {
  if (size) *size = 0;
  if (orlop_tensor_dtype(tensor) != ORLOP_STRING || index >= orlop_tensor_count(tensor))
    return NULL;
  const ol_string *string = (const ol_string *)tensor->data + index;
  if (size) *size = string->size;
  return string->size ? string->data : "";
}

orlop_tensor *orlop_tensor_item(const orlop_tensor *tensor, size_t index) {
  bool has_items = ol_dtype_in(orlop_tensor_dtype(tensor), OL_SEQUENCE_TYPE | OL_MAP_TYPE);
  return has_items && index < orlop_tensor_count(tensor) ? ol_tensor_items(tensor)[index] : NULL;
}

const void *orlop_tensor_data(const orlop_tensor *tensor) {
  return tensor && !ol_dtype_in(tensor->type.dtype, OL_POINTER_TYPES) ? tensor->data : NULL;
}

void *orlop_tensor_mutable_data(orlop_tensor *tensor) {
  return orlop_tensor_data(tensor) && !tensor->read_only ? tensor->data : NULL;
}
