/* Inflating gzip data, no further than the caller asks. */
#ifndef OL_FORMATS_ARRAYS_GZIP_H
#define OL_FORMATS_ARRAYS_GZIP_H

#include "base/status.h"

/* Deflate's best case is two bits for a match of 258 bytes. */
#define OL_GZIP_MAX_RATIO 1032

typedef struct ol_gzip ol_gzip;

bool ol_is_gzip(ol_bytes bytes);

/* `bytes` must outlive *gzip. Fails in the minimal build. */
ol_status ol_gzip_open(ol_bytes bytes, ol_gzip **gzip);

/* For the bare stream of a zip archive's entry, whose checksum lies elsewhere. */
ol_status ol_gzip_open_raw(ol_bytes bytes, uint32_t checksum, ol_gzip **gzip);

/* The next compressed byte. */
const void *ol_gzip_position(const ol_gzip *gzip);

/* Sets *count to `size`, or to less once the data has ended and passed its checksum. */
ol_status ol_gzip_read(ol_gzip *gzip, void *target, size_t size, size_t *count);

/* Accepts NULL. */
void ol_gzip_close(ol_gzip *gzip);

#endif
