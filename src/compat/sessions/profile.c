#include "compat/sessions/profile.h"

#include "base/memory.h"
#include "base/stamp.h"
#include "base/text.h"
#include "compat/sessions/option_fields.h"

ol_status ol_ort_profile_start(ol_ort_profile *profile, const ol_ort_setup *setup) {
  const char *prefix = setup->options ? setup->options->profile_prefix : NULL;
  if (!prefix) return NULL;
  profile->logger = ol_ort_logger_retain(setup->logger);
  OL_TRY(orlop_profile_create(&profile->record));
  OL_TRY(orlop_session_options_set_profile(setup->running, profile->record));
  ol_text path = {0};
  ol_text_add(&path, "%s_%s.json", prefix,
              ol_time_stamp(orlop_profile_start_time(profile->record)).text);
  return ol_text_take(&path, &profile->path);
}

ol_status ol_ort_profile_end(ol_ort_profile *profile, const char **path) {
  *path = "";
  if (!profile->path || atomic_exchange(&profile->is_written, true)) return NULL;
  orlop_profile_stop(profile->record);
  ol_status status = orlop_profile_save(profile->record, profile->path);
  if (status) {
    atomic_store(&profile->is_written, false);
    return status;
  }
  *path = profile->path;
  return NULL;
}

void ol_ort_profile_release(ol_ort_profile *profile, bool was_used) {
  const char *path;
  ol_status unwritten = was_used ? ol_ort_profile_end(profile, &path) : NULL;
  if (unwritten) ol_ort_log(profile->logger, ORT_LOG_ERROR, "%s", unwritten->message);
  ol_status_free(unwritten);
  ol_ort_logger_release(profile->logger);
  orlop_profile_release(profile->record);
  ol_free(profile->path);
}
