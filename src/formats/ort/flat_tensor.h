/* Tensors as ONNX Runtime's FlatBuffers hold them: a type's number, dimensions, and raw bytes. */
#ifndef OL_FORMATS_ORT_FLAT_TENSOR_H
#define OL_FORMATS_ORT_FLAT_TENSOR_H

#include "formats/ort/flatbuffer.h"
#include "formats/tensor_set.h"

/* `shape` is a vector of int64. */
ol_status ol_flat_tensor_type(int32_t dtype, ol_flat_vector shape, ol_type *type);

/* Adds a read-only view of `data`, which lies in `file` and must have the type's size. */
ol_status ol_add_flat_tensor(ol_tensor_set *set, const char *name, const ol_type *type,
                             ol_buffer *file, ol_bytes data);

#endif
