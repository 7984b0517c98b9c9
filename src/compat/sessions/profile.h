/* A session's profile, which goes to a file that is named after its start. */
#ifndef OL_COMPAT_PROFILE_H
#define OL_COMPAT_PROFILE_H

#include <stdatomic.h>

#include "compat/ort.h"

/* A zeroed one records nothing. */
typedef struct {
  orlop_profile *record;
  char *path;
  atomic_bool is_written;
} ol_ort_profile;

ol_status ol_ort_profile_start(ol_ort_profile *profile, const char *prefix);

/* Stops recording and writes the file. *path is borrowed, and "" unless this call wrote it. */
ol_status ol_ort_profile_end(ol_ort_profile *profile, const char **path);

void ol_ort_profile_release(ol_ort_profile *profile);

#endif
