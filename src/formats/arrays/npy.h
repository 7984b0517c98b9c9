/* NumPy's .npy: a signature, a version, a length, and that much text in the form
 * {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }, then the elements. */
#ifndef OL_FORMATS_ARRAYS_NPY_H
#define OL_FORMATS_ARRAYS_NPY_H

#include "base/sink.h"
#include "formats/arrays/source.h"

bool ol_is_npy(const unsigned char magic[4]);

/* Reads the header that follows the first four bytes. Takes versions 1 to 3. */
ol_status ol_npy_read_header(ol_source *source, ol_array_layout *layout);

typedef struct {
  char bytes[448]; /* enough for OL_MAX_RANK dimensions of any size */
  size_t size;
} ol_npy_header;

/* A file's two parts. *elements is a reference. Fails if NumPy lacks the element type. */
ol_status ol_npy_encode(ol_tensor *tensor, ol_npy_header *header, ol_tensor **elements);

void ol_npy_write(ol_sink *sink, ol_tensor *tensor);

#endif
