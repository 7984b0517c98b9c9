#include "base/stamp.h"

#include <stdio.h>
#include <time.h>

ol_stamp ol_time_stamp(uint64_t nanoseconds) {
  uint64_t milliseconds = nanoseconds / 1000000;
  time_t seconds = (time_t)(milliseconds / 1000);
  struct tm local = {0};
  localtime_r(&seconds, &local);
  ol_stamp stamp;
  size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%d_%H-%M-%S", &local);
  (void)snprintf(stamp.text + length, sizeof stamp.text - length, "_%03u",
                 (unsigned)(milliseconds % 1000));
  return stamp;
}
