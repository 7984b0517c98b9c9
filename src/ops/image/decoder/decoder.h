/* Image files to uint8 tensors of [rows, columns, RGB]. This folder is built only with the option
 * ORLOP_IMAGE_DECODER. */
#ifndef OL_OPS_IMAGE_DECODER_DECODER_H
#define OL_OPS_IMAGE_DECODER_DECODER_H

#include "tensor/tensor.h"

/* A few bytes can claim any size. */
#define OL_MOST_DECODED_PIXELS (INT64_C(1) << 27)

typedef struct {
  ol_tensor *pixels; /* the caller releases it, whatever happens */
  bool complete;     /* stays false for a damaged file, which is no error */
} ol_picture;

/* Both sizes are positive. The second checks them too, and allocates the pixels. */
ol_status ol_picture_check_size(int64_t rows, int64_t columns);
ol_status ol_picture_start(ol_picture *picture, int64_t rows, int64_t columns);

/* The file starts with its format's signature. */
typedef ol_status ol_decode_fn(const uint8_t *file, size_t size, ol_picture *picture);

ol_decode_fn ol_decode_bmp, ol_decode_jpeg, ol_decode_png, ol_decode_pnm;

#endif
