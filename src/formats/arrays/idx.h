/* IDX, the format of MNIST: two zero bytes, a type code and a rank, then the dimensions as 32-bit
 * numbers, then the elements. Everything is big-endian. */
#ifndef OL_FORMATS_ARRAYS_IDX_H
#define OL_FORMATS_ARRAYS_IDX_H

#include "formats/arrays/source.h"

bool ol_is_idx(const unsigned char magic[4]);

/* Reads the header that follows `magic`. */
ol_status ol_idx_read_header(ol_source *source, const unsigned char magic[4],
                             ol_array_layout *layout);

#endif
