/* Making tensors: in an allocator's memory, or over the client's. */
#include "base/memory.h"
#include "compat/values/layout.h"

/* Memory that goes back to a client's allocator. */
typedef struct {
  OrtAllocator *allocator;
  void *block;
} loan;

static void repay(void *context) {
  loan *owed = context;
  if (owed->block) owed->allocator->Free(owed->allocator, owed->block);
  ol_free(owed);
}

static ol_status make_type(int element_type, const int64_t *dims, size_t rank, ol_type *type) {
  orlop_dtype dtype = ol_ort_dtype(element_type);
  if (dtype == ORLOP_UNDEFINED)
    return ol_ort_error(ORT_NOT_IMPLEMENTED, "%d is not an element type", element_type);
  return ol_type_make(dtype, dims, rank, type);
}

/* `memory` may be NULL. Releases the value on failure. */
static ol_status label(const OrtMemoryInfo *memory, OrtValue **value) {
  if (!memory || memory == ol_ort_cpu_memory()) return NULL;
  ol_status status = ol_ort_memory_copy(memory, &(*value)->memory);
  if (status) {
    ol_ort_value_release(*value);
    *value = NULL;
  }
  return status;
}

/* `owner`, unless it is NULL, frees `data` after its last use. On failure nothing is freed. */
static ol_status borrow(const ol_type *type, void *data, OrtAllocator *owner,
                        const OrtMemoryInfo *memory, OrtValue **value) {
  static max_align_t no_elements;
  void *elements = ol_type_count(type) ? data : &no_elements;
  loan *owed = owner ? ol_alloc(1, sizeof *owed) : NULL;
  if (owner && !owed) return ol_out_of_memory();

  ol_buffer *buffer = NULL;
  ol_tensor *tensor = NULL;
  ol_status status = ol_buffer_borrow(elements, ol_type_size(type), NULL, owed, &buffer);
  if (!status) status = ol_tensor_view(type, buffer, elements, &tensor);
  if (!status) status = ol_ort_value_take(tensor, value);
  if (!status) status = label(memory, value);
  if (!status) (*value)->data = data;
  if (!status && owed) {
    *owed = (loan){owner, data};
    buffer->release = repay;
  } else {
    ol_free(owed);
  }
  ol_buffer_release(buffer);
  return status;
}

static const OrtMemoryInfo *memory_of(const OrtAllocator *allocator) {
  return allocator->Info ? allocator->Info(allocator) : NULL;
}

ol_status ol_ort_value_allocate(OrtAllocator *allocator, const ol_type *type, OrtValue **value) {
  const OrtMemoryInfo *memory = memory_of(allocator);
  if (memory) OL_TRY(ol_ort_check_memory(memory));

  /* Strings change their sizes, so they are on the heap with any allocator, as in ONNX Runtime. */
  if (ol_ort_is_own_allocator(allocator) || type->dtype == ORLOP_STRING) {
    OL_TRY(ol_ort_value_create(type, value));
    return label(memory, value);
  }
  OL_REQUIRE(allocator->Free);
  void *block;
  OL_TRY(ol_ort_allocate(allocator, ol_type_size(type), &block));
  if (block) memset(block, 0, ol_type_size(type));
  ol_status status = borrow(type, block, allocator, memory, value);
  if (status && block) allocator->Free(allocator, block);
  return status;
}

static ol_status CreateTensorAsOrtValue(OrtAllocator *allocator, const int64_t *dims, size_t rank,
                                        int element_type, OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(allocator);
  if (rank) OL_REQUIRE(dims);
  ol_type type;
  ol_status status = make_type(element_type, dims, rank, &type);
  if (status) return ol_ort_report_as(ORT_FAIL, status);
  return ol_ort_value_allocate(allocator, &type, out);
}

static ol_status check_data(const ol_type *type, const OrtMemoryInfo *memory, const void *data,
                            size_t size) {
  if (memory) OL_TRY(ol_ort_check_memory(memory));
  if (ol_type_count(type) == 0) return NULL;
  if (type->dtype == ORLOP_STRING) {
    return ol_ort_error(ORT_INVALID_ARGUMENT,
                        "strings cannot lie in the caller's memory: use CreateTensorAsOrtValue, "
                        "and then FillStringTensor");
  }
  if (size < ol_type_size(type)) {
    return ol_ort_error(ORT_INVALID_ARGUMENT, "%s needs %zu bytes, but the data has %zu",
                        ol_describe(type).text, ol_type_size(type), size);
  }
  if (data) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "the data for %s is NULL", ol_describe(type).text);
}

static ol_status CreateTensorWithDataAsOrtValue(const OrtMemoryInfo *memory, void *data,
                                                size_t size, const int64_t *dims, size_t rank,
                                                int element_type, OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(memory);
  if (rank) OL_REQUIRE(dims);
  ol_type type;
  OL_TRY(make_type(element_type, dims, rank, &type));
  OL_TRY(check_data(&type, memory, data, size));
  return borrow(&type, data, NULL, memory, out);
}

static ol_status CreateTensorWithDataAndDeleterAsOrtValue(OrtAllocator *deleter, void *data,
                                                          size_t size, const int64_t *dims,
                                                          size_t rank, int element_type,
                                                          OrtValue **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(deleter);
  OL_REQUIRE(deleter->Free);
  if (rank) OL_REQUIRE(dims);
  const OrtMemoryInfo *memory = memory_of(deleter);
  ol_type type;
  OL_TRY(make_type(element_type, dims, rank, &type));
  OL_TRY(check_data(&type, memory, data, size));

  /* One of our own allocators may be released before the value, and all free in the same way. */
  OrtAllocator *owner = ol_ort_is_own_allocator(deleter) ? ol_ort_default_allocator() : deleter;
  return borrow(&type, data, owner, memory, out);
}

const ol_ort_entry ol_ort_create_tensor_slots[] = {
    OL_SLOT(CreateTensorAsOrtValue),
    OL_SLOT(CreateTensorWithDataAsOrtValue),
    OL_SLOT(CreateTensorWithDataAndDeleterAsOrtValue),
    {0},
};
