/* A session's profile, which goes to a file that is named after its start. */
#ifndef OL_COMPAT_PROFILE_H
#define OL_COMPAT_PROFILE_H

#include <stdatomic.h>

#include "compat/sessions/options.h"

/* A zeroed one records nothing. */
typedef struct {
  orlop_profile *record;
  char *path;
  OrtLogger *logger; /* a reference */
  atomic_bool is_written;
} ol_ort_profile;

/* Has what is made with the setup record into it, if the options ask for that. */
ol_status ol_ort_profile_start(ol_ort_profile *profile, const ol_ort_setup *setup);

/* Stops recording and writes the file. *path is borrowed, and "" unless this call wrote it. */
ol_status ol_ort_profile_end(ol_ort_profile *profile, const char **path);

/* For a session that was made, this ends it first, and logs any error. */
void ol_ort_profile_release(ol_ort_profile *profile, bool was_used);

#endif
