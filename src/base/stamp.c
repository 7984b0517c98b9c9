#include "base/stamp.h"

#include <stdio.h>

#include "base/os.h"

ol_stamp ol_time_stamp(uint64_t nanoseconds) {
  uint64_t milliseconds = nanoseconds / 1000000;
  struct tm local = ol_os_local_time((time_t)(milliseconds / 1000));
  ol_stamp stamp;
  size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%d_%H-%M-%S", &local);
  (void)snprintf(stamp.text + length, sizeof stamp.text - length, "_%03u",
                 (unsigned)(milliseconds % 1000));
  return stamp;
}
