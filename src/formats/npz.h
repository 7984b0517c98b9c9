/* NumPy's .npz: a zip archive with one uncompressed NAME.npy for each array. */
#ifndef OL_FORMATS_NPZ_H
#define OL_FORMATS_NPZ_H

#include "base/sink.h"
#include "tensor/tensor.h"

/* The sink must be empty. Equal tensors give equal bytes. Fails in the minimal build. */
void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors, size_t count);

#endif
