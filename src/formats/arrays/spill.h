/* Making a tensor piece by piece: in memory, or if it is large, in a scratch file. */
#ifndef OL_FORMATS_ARRAYS_SPILL_H
#define OL_FORMATS_ARRAYS_SPILL_H

#include "tensor/tensor.h"

/* Writes the next `size` bytes, which are whole elements. */
typedef ol_status ol_piece_fn(void *context, void *target, size_t size);

/* Without a `scratch_folder`, it stays in memory. Release *tensor even if this fails. */
ol_status ol_tensor_from_pieces(const ol_type *type, const char *scratch_folder, ol_piece_fn *next,
                                void *context, ol_tensor **tensor);

#endif
