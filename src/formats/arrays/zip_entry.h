/* Where a zip archive's entry lies. On 64-bit Linux minizip 1.1 overlooks the zip64 field, which
 * NumPy uses from 2 GB on, and so cannot tell. */
#ifndef OL_FORMATS_ARRAYS_ZIP_ENTRY_H
#define OL_FORMATS_ARRAYS_ZIP_ENTRY_H

#include "base/common.h"

/* `record` is the offset of its record in the directory. False if the archive is damaged. */
bool ol_zip_entry_bytes(ol_bytes archive, uint64_t record, ol_bytes *bytes);

#endif
