/* Descriptions of types: OrtTensorTypeAndShapeInfo, and OrtTypeInfo with its nested kinds. */
#ifndef OL_COMPAT_TYPE_INFO_H
#define OL_COMPAT_TYPE_INFO_H

#include "compat/ort.h"
#include "tensor/type.h"

typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;

typedef enum {
  ONNX_TYPE_UNKNOWN,
  ONNX_TYPE_TENSOR,
  ONNX_TYPE_SEQUENCE,
  ONNX_TYPE_MAP,
  ONNX_TYPE_OPAQUE,
  ONNX_TYPE_SPARSETENSOR,
  ONNX_TYPE_OPTIONAL
} ONNXType;

/* ONNX Runtime numbers the newest element types otherwise than ONNX. Both give 0 for one that the
 * other side lacks. */
int ol_ort_element_type(orlop_dtype dtype);
orlop_dtype ol_ort_dtype(int element_type);

/* The rank and the dimensions of `type` may be unknown. */
ol_status ol_ort_shape_info_create(const ol_type *type, OrtTensorTypeAndShapeInfo **info);
ol_status ol_ort_shape_info_read(const OrtTensorTypeAndShapeInfo *info, ol_type *type);
ol_status ol_ort_shape_info_copy(const OrtTensorTypeAndShapeInfo *info,
                                 OrtTensorTypeAndShapeInfo **copy);
void ol_ort_shape_info_release(OrtTensorTypeAndShapeInfo *info);

/* Replaces the names of the dimensions. NULL stands for "". */
ol_status ol_ort_shape_info_name(OrtTensorTypeAndShapeInfo *info, const char *const *names,
                                 size_t count);

/* Of a value of a model, as it is declared, with the names of its dimensions. */
ol_status ol_ort_type_info_create(const orlop_value_info *value, OrtTypeInfo **info);

/* Accepts NULL. */
void ol_ort_type_info_release(OrtTypeInfo *info);

#endif
