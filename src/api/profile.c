#include "api/arguments.h"
#include "runtime/engine.h"
#include "runtime/trace.h"

orlop_status *orlop_profile_create(orlop_profile **profile) {
  OL_REQUIRE_RESULT(profile);
  return ol_profile_create(profile);
}

void orlop_profile_release(orlop_profile *profile) {
  ol_profile_release(profile);
}

orlop_status *orlop_session_options_set_profile(orlop_session_options *options,
                                                orlop_profile *profile) {
  OL_REQUIRE(options);
  ol_profile *earlier = options->profile;
  options->profile = ol_profile_retain(profile);
  ol_profile_release(earlier);
  return NULL;
}

uint64_t orlop_profile_start_time(const orlop_profile *profile) {
  return profile ? profile->start_since_1970 : 0;
}

void orlop_profile_stop(orlop_profile *profile) {
  if (profile) ol_profile_stop(profile);
}

/* The total of whole runs comes first, and is no entry. */
enum { FIRST_ENTRY = 1 };

size_t orlop_profile_entry_count(const orlop_profile *profile) {
  if (!profile) return 0;
  ol_lock_object(profile);
  size_t count = profile->totals.count - FIRST_ENTRY;
  ol_unlock_object(profile);
  return count;
}

orlop_status *orlop_profile_read_entry(const orlop_profile *profile, size_t index,
                                       orlop_profile_entry *entry) {
  OL_CLEAR_SIZED(entry, bytes);
  OL_REQUIRE(profile);
  if (index >= orlop_profile_entry_count(profile))
    return ol_error(ORLOP_INVALID_ARGUMENT, "the profile has no entry %zu", index);
  ol_lock_object(profile);
  ol_total total = profile->totals.items[FIRST_ENTRY + index];
  ol_unlock_object(profile);
  const ol_activity *a = total.activity;
  orlop_profile_entry whole = {entry->size,
                               a->name,
                               a->op_type ? a->op_type : a->name,
                               a->kernel ? a->kernel : a->name,
                               total.calls,
                               1e-9 * (double)total.nanoseconds,
                               1e-9 * (double)total.shortest,
                               a->operations,
                               a->bytes,
                               a->device ? a->device : "cpu"};
  memcpy(entry, &whole, OL_MIN(entry->size, sizeof whole));
  return NULL;
}

void orlop_profile_clear(orlop_profile *profile) {
  if (profile) ol_profile_clear(profile);
}

orlop_status *orlop_profile_save(const orlop_profile *profile, const char *path) {
  OL_REQUIRE(profile);
  OL_REQUIRE(path);
  ol_sink sink = {0};
  ol_sink_open_file(&sink, path);
  ol_write_trace(profile, &sink);
  return ol_sink_finish_file(&sink);
}

orlop_status *orlop_profile_save_buffer(const orlop_profile *profile, char **json) {
  OL_REQUIRE_RESULT(json);
  OL_REQUIRE(profile);
  ol_sink sink = {0};
  ol_write_trace(profile, &sink);
  ol_sink_write(&sink, "", 1);
  void *bytes;
  size_t size;
  OL_TRY(ol_sink_finish_memory(&sink, &bytes, &size));
  *json = bytes;
  return NULL;
}
