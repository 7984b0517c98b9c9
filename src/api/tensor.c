#include "tensor/tensor.h"

#include "api/arguments.h"

const char *orlop_dtype_name(orlop_dtype dtype) {
  return ol_dtype_name(dtype);
}

size_t orlop_dtype_bits(orlop_dtype dtype) {
  return ol_dtype_bits(dtype);
}

static ol_status make_type(orlop_dtype dtype, const int64_t *dims, size_t rank, ol_type *type) {
  if (dtype == ORLOP_STRING) {
    return ol_error(ORLOP_UNSUPPORTED, "a string tensor cannot be made from raw bytes");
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

const void *orlop_tensor_data(const orlop_tensor *tensor) {
  return tensor ? tensor->data : NULL;
}

void *orlop_tensor_mutable_data(orlop_tensor *tensor) {
  return tensor && !tensor->read_only ? tensor->data : NULL;
}
