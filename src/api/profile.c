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
