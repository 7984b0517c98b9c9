/* Times as parts of files' names. */
#ifndef OL_BASE_STAMP_H
#define OL_BASE_STAMP_H

#include "base/common.h"

typedef struct {
  char text[48];
} ol_stamp;

/* The local time to the millisecond, as "2024-09-30_17-05-59_250", for nanoseconds since 1970. */
ol_stamp ol_time_stamp(uint64_t nanoseconds);

#endif
