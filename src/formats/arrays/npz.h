/* NumPy's .npz: a zip archive with one NAME.npy for each array. Orlop does not compress them. */
#ifndef OL_FORMATS_ARRAYS_NPZ_H
#define OL_FORMATS_ARRAYS_NPZ_H

#include "base/sink.h"
#include "formats/tensor_set.h"

bool ol_is_zip(ol_bytes bytes);

/* Adds the arrays to `set`. Fails in the minimal build. */
ol_status ol_npz_read(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set);

/* The sink must be empty. Equal tensors give equal bytes. Fails in the minimal build. */
void ol_npz_write(ol_sink *sink, const char *const *names, ol_tensor *const *tensors, size_t count);

#endif
