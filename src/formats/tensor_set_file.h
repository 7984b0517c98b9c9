/* Files that hold named tensors, in whichever format their content shows. */
#ifndef OL_FORMATS_TENSOR_SET_FILE_H
#define OL_FORMATS_TENSOR_SET_FILE_H

#include "formats/tensor_set.h"

/* The tensors keep `file` alive. After an error *set is empty. */
ol_status ol_tensor_set_read(ol_buffer *file, ol_tensor_set *set);

/* Also takes a file of one array, and calls that "". */
ol_status ol_data_set_read(ol_buffer *file, const char *scratch_folder, ol_tensor_set *set);

#endif
