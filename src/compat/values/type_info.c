/* OrtTypeInfo: a chain of containers that ends in a tensor.
 *
 * The infos of a sequence, a map and an optional are the OrtTypeInfo itself under another name.
 * They are only ever borrowed from it, so the slots that release them have nothing to do. */
#include "base/memory.h"
#include "compat/values/layout.h"
#include "onnx/contents.h"

struct OrtTypeInfo {
  ONNXType kind;
  OrtTensorTypeAndShapeInfo *shape; /* of a tensor */
  orlop_dtype key;                  /* of a map */
  OrtTypeInfo *inner;               /* of a container */
  size_t denotation_size;
  char denotation[];
};

void ol_ort_type_info_release(OrtTypeInfo *info) {
  if (!info) return;
  ol_ort_type_info_release(info->inner);
  ol_ort_shape_info_release(info->shape);
  ol_free(info);
}

/* The functions that build a chain leave what they have made in *info, for this to release. */
static ol_status finish(ol_status status, OrtTypeInfo **info) {
  if (!status) return NULL;
  ol_ort_type_info_release(*info);
  *info = NULL;
  return status;
}

static ol_status make_link(ONNXType kind, ol_bytes denotation, OrtTypeInfo **info) {
  *info = ol_alloc(1, sizeof **info + denotation.size + 1);
  if (!*info) return ol_out_of_memory();
  (*info)->kind = kind;
  (*info)->denotation_size = denotation.size;
  if (denotation.size) memcpy((*info)->denotation, denotation.data, denotation.size);
  return NULL;
}

static ol_status copy_chain(const OrtTypeInfo *from, OrtTypeInfo **info) {
  OL_TRY(make_link(from->kind, (ol_bytes){from->denotation, from->denotation_size}, info));
  (*info)->key = from->key;
  if (from->shape) return ol_ort_shape_info_copy(from->shape, &(*info)->shape);
  return copy_chain(from->inner, &(*info)->inner);
}

static ol_status chain_declared(const ol_value *value, int depth, OrtTypeInfo **info) {
  OL_TRY(ol_check_type_depth(depth));
  if (value->is_optional) {
    OL_TRY(make_link(ONNX_TYPE_OPTIONAL, ol_outer_denotation(value), info));
    info = &(*info)->inner;
  }
  const ol_type *type = &value->type;
  ONNXType kind = type->dtype == ORLOP_SEQUENCE ? ONNX_TYPE_SEQUENCE
                  : type->dtype == ORLOP_MAP    ? ONNX_TYPE_MAP
                                                : ONNX_TYPE_TENSOR;
  OL_TRY(make_link(kind, ol_denotation(value), info));
  if (kind == ONNX_TYPE_TENSOR) {
    OL_TRY(ol_ort_shape_info_create(type, &(*info)->shape));
    if (!value->dim_names || type->rank <= 0) return NULL;
    return ol_ort_shape_info_name((*info)->shape, value->dim_names, (size_t)type->rank);
  }
  ol_arena arena = {0};
  ol_value_list contents = {0};
  ol_status status = ol_read_contents(&arena, value, &contents);
  if (!status && kind == ONNX_TYPE_MAP) (*info)->key = contents.items[0]->type.dtype;
  if (!status)
    status = chain_declared(contents.items[contents.count - 1], depth + 1, &(*info)->inner);
  ol_arena_release(&arena);
  return status;
}

ol_status ol_ort_type_info_create(const orlop_value_info *value, OrtTypeInfo **info) {
  *info = NULL;
  return finish(chain_declared(value, 0, info), info);
}

static ol_status chain_actual(const OrtValue *value, OrtTypeInfo **info) {
  const ol_bytes none = {0};
  ol_ort_nesting nesting = value->nesting;
  if (nesting.kind == ONNX_TYPE_SEQUENCE) {
    OL_TRY(make_link(ONNX_TYPE_SEQUENCE, none, info));
    info = &(*info)->inner;
  }
  if (nesting.kind == ONNX_TYPE_MAP || nesting.key != ORLOP_UNDEFINED) {
    OL_TRY(make_link(ONNX_TYPE_MAP, none, info));
    (*info)->key = nesting.key;
    info = &(*info)->inner;
  }
  OL_TRY(make_link(ONNX_TYPE_TENSOR, none, info));
  const ol_type *type = &value->tensor->type;
  ol_type shapeless = {.dtype = nesting.element, .rank = OL_UNKNOWN};
  return ol_ort_shape_info_create(ol_dtype_valid(type->dtype) ? type : &shapeless, &(*info)->shape);
}

ol_status ol_ort_type_info_of(const OrtValue *value, OrtTypeInfo **info) {
  *info = NULL;
  return finish(chain_actual(value, info), info);
}

static ol_status GetOnnxTypeFromTypeInfo(const OrtTypeInfo *info, ONNXType *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  *out = info->kind;
  return NULL;
}

static ol_status GetDenotationFromTypeInfo(const OrtTypeInfo *info, const char **text,
                                           size_t *size) {
  OL_REQUIRE_RESULT(text);
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE(info);
  *text = info->denotation;
  *size = info->denotation_size;
  return NULL;
}

static ol_status CastTypeInfoToTensorInfo(const OrtTypeInfo *info,
                                          const OrtTensorTypeAndShapeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  *out = info->shape;
  return NULL;
}

/* Another kind gives NULL, and is no error. */
static ol_status cast_type_info(const OrtTypeInfo *info, ONNXType kind, const OrtTypeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  if (info->kind == kind) *out = info;
  return NULL;
}

static ol_status CastTypeInfoToSequenceTypeInfo(const OrtTypeInfo *info, const OrtTypeInfo **out) {
  return cast_type_info(info, ONNX_TYPE_SEQUENCE, out);
}

static ol_status CastTypeInfoToMapTypeInfo(const OrtTypeInfo *info, const OrtTypeInfo **out) {
  return cast_type_info(info, ONNX_TYPE_MAP, out);
}

static ol_status CastTypeInfoToOptionalTypeInfo(const OrtTypeInfo *info, const OrtTypeInfo **out) {
  return cast_type_info(info, ONNX_TYPE_OPTIONAL, out);
}

static ol_status GetMapKeyType(const OrtTypeInfo *info, int *out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  *out = ol_ort_element_type(info->key);
  return NULL;
}

static ol_status get_inner_type(const OrtTypeInfo *info, OrtTypeInfo **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(info);
  OL_REQUIRE(info->inner);
  return finish(copy_chain(info->inner, out), out);
}

const ol_ort_entry ol_ort_type_info_slots[] = {
    OL_SLOT(GetOnnxTypeFromTypeInfo),
    OL_SLOT(GetDenotationFromTypeInfo),
    OL_SLOT(CastTypeInfoToTensorInfo),
    OL_SLOT(CastTypeInfoToSequenceTypeInfo),
    OL_SLOT(CastTypeInfoToMapTypeInfo),
    OL_SLOT(CastTypeInfoToOptionalTypeInfo),
    OL_SLOT(GetMapKeyType),
    OL_SLOT_WITH(GetMapValueType, get_inner_type),
    OL_SLOT_WITH(GetSequenceElementType, get_inner_type),
    OL_SLOT_WITH(GetOptionalContainedTypeInfo, get_inner_type),
    OL_SLOT_WITH(ReleaseTypeInfo, ol_ort_type_info_release),
    {0},
};
