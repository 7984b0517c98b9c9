/* Files that hold one array, in whichever format their content shows. */
#ifndef OL_FORMATS_ARRAY_FILE_H
#define OL_FORMATS_ARRAY_FILE_H

#include "tensor/tensor.h"

/* If `owner` is not NULL it holds `bytes`, and the tensor points into them where it can. */
ol_status ol_array_file_read(ol_bytes bytes, ol_buffer *owner, ol_tensor **tensor);

#endif
