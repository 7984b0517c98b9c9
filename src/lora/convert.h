/* Weights in another element type or orientation. The source may be unaligned. */
#ifndef OL_LORA_CONVERT_H
#define OL_LORA_CONVERT_H

#include "tensor/tensor.h"

/* A new tensor of `dtype`. */
ol_status ol_copy_weight(const ol_tensor *tensor, orlop_dtype dtype, ol_tensor **copy);

/* An aligned tensor of `dtype`, which is `tensor` itself if that is one. */
ol_status ol_convert_weight(const ol_tensor *tensor, orlop_dtype dtype, ol_tensor **converted);

/* A new float32 tensor. */
ol_status ol_transpose_weight(const ol_tensor *matrix, ol_tensor **transposed);

#endif
