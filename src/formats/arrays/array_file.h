/* Files that hold one array, in whichever format their content shows. */
#ifndef OL_FORMATS_ARRAYS_ARRAY_FILE_H
#define OL_FORMATS_ARRAYS_ARRAY_FILE_H

#include "formats/arrays/source.h"

/* By its first bytes, which for a gzipped file say little. */
bool ol_is_array_file(ol_bytes bytes);

/* If `owner` is not NULL it holds `bytes`, and the tensor points into them where it can. */
ol_status ol_array_file_read(ol_bytes bytes, ol_buffer *owner, const char *scratch_folder,
                             ol_tensor **tensor);

/* The same from a source that is open. */
ol_status ol_array_read(ol_source *source, ol_tensor **tensor);

#endif
