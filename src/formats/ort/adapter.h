/* ONNX Runtime's .onnx_adapter: a FlatBuffer of tensors, each named after an input of a model. */
#ifndef OL_FORMATS_ORT_ADAPTER_H
#define OL_FORMATS_ORT_ADAPTER_H

#include "formats/tensor_set.h"

bool ol_is_ort_adapter(ol_bytes bytes);

/* The tensors are views that keep `file` alive. After an error *set is empty. */
ol_status ol_ort_adapter_read(ol_buffer *file, ol_tensor_set *set);

#endif
