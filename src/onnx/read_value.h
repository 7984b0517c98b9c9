/* Reading the messages that hold one value by itself, as ONNX's test data does. */
#ifndef OL_ONNX_READ_VALUE_H
#define OL_ONNX_READ_VALUE_H

#include "tensor/tensor.h"

/* The result may point into `source`, and then retains it. `path` is where the bytes came from, or
 * NULL; without one there can be no external data. */
ol_status ol_onnx_read_value(ol_buffer *source, const char *path, orlop_proto kind,
                             ol_tensor **value);

#endif
