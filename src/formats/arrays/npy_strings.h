/* NumPy's strings: rows of one width, padded with zeros, of bytes or of UTF-32. Orlop's are UTF-8.
 * A byte that is not UTF-8 becomes a lone surrogate and back, as with Python's surrogateescape. */
#ifndef OL_FORMATS_ARRAYS_NPY_STRINGS_H
#define OL_FORMATS_ARRAYS_NPY_STRINGS_H

#include "tensor/tensor.h"

/* `rows` is a uint8 or uint32 matrix, with a row for each element of `type`. */
ol_status ol_strings_from_rows(const ol_tensor *rows, const ol_type *type, ol_tensor **strings);

/* *rows is a uint32 matrix with at least one column. */
ol_status ol_strings_to_rows(const ol_tensor *strings, ol_tensor **rows);

#endif
