/* OrtTensorTypeAndShapeInfo: an element type and a shape, which clients may also put together. */
#include "base/arena.h"
#include "base/memory.h"
#include "compat/values/type_info.h"

/* ONNX Runtime took these three up in another order than ONNX, and has none after them. */
enum { ORT_UINT2 = 24, ORT_INT2, ORT_FLOAT8E8M0 };

struct OrtTensorTypeAndShapeInfo {
  int element_type;
  bool has_shape;
  size_t rank;
  int64_t *dims;
  const char **names; /* "" for a dimension that has none */
  ol_arena arena;
};

int ol_ort_element_type(orlop_dtype dtype) {
  if (dtype == ORLOP_UINT2) return ORT_UINT2;
  if (dtype == ORLOP_INT2) return ORT_INT2;
  if (dtype == ORLOP_FLOAT8E8M0) return ORT_FLOAT8E8M0;
  return dtype <= ORLOP_FLOAT4E2M1 ? (int)dtype : 0;
}

orlop_dtype ol_ort_dtype(int element_type) {
  if (element_type == ORT_UINT2) return ORLOP_UINT2;
  if (element_type == ORT_INT2) return ORLOP_INT2;
  if (element_type == ORT_FLOAT8E8M0) return ORLOP_FLOAT8E8M0;
  bool is_shared = element_type > 0 && element_type <= ORLOP_FLOAT4E2M1;
  return is_shared ? (orlop_dtype)element_type : ORLOP_UNDEFINED;
}

void ol_ort_shape_info_release(OrtTensorTypeAndShapeInfo *info) {
  if (!info) return;
  ol_arena_release(&info->arena);
  ol_free(info);
}

/* Adds unknown dimensions up to `rank`. As in ONNX Runtime, no setter lowers it. */
static ol_status raise_rank(OrtTensorTypeAndShapeInfo *info, size_t rank) {
  if (rank > info->rank) {
    int64_t *dims = OL_NEW(&info->arena, int64_t, rank);
    const char **names = OL_NEW(&info->arena, const char *, rank);
    if (!dims || !names) return ol_out_of_memory();
    for (size_t i = 0; i < rank; i++) {
      dims[i] = i < info->rank ? info->dims[i] : OL_UNKNOWN;
      names[i] = i < info->rank ? info->names[i] : "";
    }
    info->dims = dims;
    info->names = names;
    info->rank = rank;
  }
  info->has_shape = true;
  return NULL;
}

static ol_status set_dims(OrtTensorTypeAndShapeInfo *info, const int64_t *dims, size_t count) {
  OL_TRY(raise_rank(info, count));
  for (size_t i = 0; i < info->rank; i++)
    info->dims[i] = i < count ? OL_MAX(dims[i], OL_UNKNOWN) : OL_UNKNOWN;
  return NULL;
}

ol_status ol_ort_shape_info_name(OrtTensorTypeAndShapeInfo *info, const char *const *names,
                                 size_t count) {
  OL_TRY(raise_rank(info, count));
  for (size_t i = 0; i < info->rank; i++) {
    const char *name = i < count && names[i] ? ol_arena_string(&info->arena, names[i]) : "";
    if (!name) return ol_out_of_memory();
    info->names[i] = name;
  }
  return NULL;
}

ol_status ol_ort_shape_info_copy(const OrtTensorTypeAndShapeInfo *info,
                                 OrtTensorTypeAndShapeInfo **copy) {
  *copy = ol_alloc(1, sizeof **copy);
  if (!*copy) return ol_out_of_memory();
  (*copy)->element_type = info->element_type;
  ol_status status = info->has_shape ? set_dims(*copy, info->dims, info->rank) : NULL;
  if (!status && info->names) status = ol_ort_shape_info_name(*copy, info->names, info->rank);
  if (status) {
    ol_ort_shape_info_release(*copy);
    *copy = NULL;
  }
  return status;
}

ol_status ol_ort_shape_info_create(const ol_type *type, OrtTensorTypeAndShapeInfo **info) {
  OrtTensorTypeAndShapeInfo view = {.element_type = ol_ort_element_type(type->dtype),
                                    .has_shape = type->rank >= 0,
                                    .rank = (size_t)OL_MAX(type->rank, 0),
                                    .dims = (int64_t *)type->dims};
  return ol_ort_shape_info_copy(&view, info);
}

ol_status ol_ort_shape_info_read(const OrtTensorTypeAndShapeInfo *info, ol_type *type) {
  if (info->rank > OL_MAX_RANK) {
    return ol_error(ORLOP_UNSUPPORTED, "rank %zu is above the limit of %d", info->rank,
                    OL_MAX_RANK);
  }
  *type = (ol_type){.dtype = ol_ort_dtype(info->element_type),
                    .rank = info->has_shape ? (int)info->rank : OL_UNKNOWN};
  for (size_t i = 0; i < info->rank; i++) type->dims[i] = info->dims[i];
  return ol_type_check_size(type);
}

static ol_status CreateTensorTypeAndShapeInfo(OrtTensorTypeAndShapeInfo **out) {
  OL_REQUIRE_RESULT(out);
  return ol_ort_shape_info_create(&(ol_type){.dtype = ORLOP_FLOAT32, .rank = OL_UNKNOWN}, out);
}

static ol_status SetTensorElementType(OrtTensorTypeAndShapeInfo *info, int element_type) {
  OL_REQUIRE(info);
  info->element_type = element_type;
  return NULL;
}

static ol_status SetDimensions(OrtTensorTypeAndShapeInfo *info, const int64_t *dims, size_t rank) {
  OL_REQUIRE(info);
  if (rank) OL_REQUIRE(dims);
  for (size_t i = 0; i < rank; i++) {
    if (dims[i] >= OL_UNKNOWN) continue;
    return ol_ort_error(ORT_INVALID_ARGUMENT, "dimension %zu is neither a size nor -1", i);
  }
  return set_dims(info, dims, rank);
}

static ol_status SetSymbolicDimensions(OrtTensorTypeAndShapeInfo *info, const char *const *names,
                                       size_t count) {
  OL_REQUIRE(info);
  OL_REQUIRE_EACH(names, count);
  return ol_ort_shape_info_name(info, names, count);
}

static ol_status GetTensorElementType(const OrtTensorTypeAndShapeInfo *info, int *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  *out = info->element_type;
  return NULL;
}

static bool TensorTypeAndShape_HasShape(const OrtTensorTypeAndShapeInfo *info) {
  return info && info->has_shape;
}

static ol_status GetDimensionsCount(const OrtTensorTypeAndShapeInfo *info, size_t *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  *out = info->rank;
  return NULL;
}

static ol_status GetDimensions(const OrtTensorTypeAndShapeInfo *info, int64_t *dims, size_t room) {
  OL_REQUIRE(info);
  for (size_t i = 0; i < OL_MIN(info->rank, room); i++) {
    OL_REQUIRE(dims);
    dims[i] = info->dims[i];
  }
  return NULL;
}

static ol_status GetSymbolicDimensions(const OrtTensorTypeAndShapeInfo *info, const char **names,
                                       size_t room) {
  OL_REQUIRE(info);
  for (size_t i = 0; i < OL_MIN(info->rank, room); i++) {
    OL_REQUIRE(names);
    names[i] = info->names[i];
  }
  return NULL;
}

static ol_status GetTensorShapeElementCount(const OrtTensorTypeAndShapeInfo *info, size_t *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  int64_t count = info->has_shape ? 1 : 0;
  for (size_t i = 0; i < info->rank; i++) {
    if (!ol_known(info->dims[i]))
      return ol_ort_error(ORT_FAIL, "the elements cannot be counted: dimension %zu is dynamic", i);
    if (!OL_CHECKED_MUL(count, info->dims[i], &count))
      return ol_ort_error(ORT_FAIL, "the shape has too many elements to count");
  }
  *out = (size_t)count;
  return NULL;
}

const ol_ort_entry ol_ort_shape_info_slots[] = {
    OL_SLOT(CreateTensorTypeAndShapeInfo),
    OL_SLOT(SetTensorElementType),
    OL_SLOT(SetDimensions),
    OL_SLOT(SetSymbolicDimensions),
    OL_SLOT(GetTensorElementType),
    OL_SLOT(TensorTypeAndShape_HasShape),
    OL_SLOT(GetDimensionsCount),
    OL_SLOT(GetDimensions),
    OL_SLOT(GetSymbolicDimensions),
    OL_SLOT(GetTensorShapeElementCount),
    OL_SLOT_WITH(ReleaseTensorTypeAndShapeInfo, ol_ort_shape_info_release),
    {0},
};
