/* Descriptions of types: OrtTensorTypeAndShapeInfo, and OrtTypeInfo with its nested kinds. */
#ifndef OL_COMPAT_TYPE_INFO_H
#define OL_COMPAT_TYPE_INFO_H

#include "compat/ort.h"
#include "tensor/type.h"

typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;

/* ONNX Runtime numbers the newest element types otherwise than ONNX. Both give 0 for one that the
 * other side lacks. */
int ol_ort_element_type(orlop_dtype dtype);
orlop_dtype ol_ort_dtype(int element_type);

/* The rank and the dimensions of `type` may be unknown. */
ol_status ol_ort_shape_info_create(const ol_type *type, OrtTensorTypeAndShapeInfo **info);
ol_status ol_ort_shape_info_read(const OrtTensorTypeAndShapeInfo *info, ol_type *type);
void ol_ort_shape_info_release(OrtTensorTypeAndShapeInfo *info);

/* Of a value of a model, as it is declared, with the names of its dimensions. */
ol_status ol_ort_type_info_create(const orlop_value_info *value, OrtTypeInfo **info);

#endif
