/* OrtThreadingOptions, which describe the threads that an environment's sessions share. */
#ifndef OL_COMPAT_THREADING_H
#define OL_COMPAT_THREADING_H

#include "compat/ort.h"

typedef struct {
  int threads; /* for one operator; 0 for as many as there are CPUs */
} OrtThreadingOptions;

#endif
