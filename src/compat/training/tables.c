/* The two layouts of OrtTrainingApi. Releases 1.13 to 1.15 lacked CreateTrainingSessionFromBuffer,
 * which was later put in the middle, and all that follows GetProperty. */
#include "base/library.h"
#include "base/thread.h"
#include "compat/training/training.h"

#define FIRST_RELEASED_VERSION 16
#define JAVA_VERSION 14

/* Both are longer than any client's, which copies as much as it was built for. */
#define TABLE_SIZE 48

static ol_ort_fn *released[TABLE_SIZE];
static ol_ort_fn *preview[TABLE_SIZE];

static ol_status lacks_slot(void) {
  return ol_ort_error(ORT_NOT_IMPLEMENTED, "this version of OrtTrainingApi has no such function");
}

/* Until 1.14 it took a path and a session, and from 1.15 a state and a path. Clients of both kinds
 * ask for version 13, so the first argument has to tell. */
static ol_status SaveCheckpoint(const void *first, const void *second, bool with_optimizer) {
  OL_REQUIRE(first);
  OL_REQUIRE(second);
  if (strncmp(first, OL_ORT_STATE_TAG, sizeof OL_ORT_STATE_TAG) == 0)
    return ol_ort_save_state(((const OrtCheckpointState *)first)->state, second, with_optimizer);
  return ol_ort_save_state(((const OrtTrainingSession *)second)->state, first, with_optimizer);
}

static void fill_tables(void) {
  for (size_t i = 0; i < TABLE_SIZE; i++) released[i] = preview[i] = (ol_ort_fn *)lacks_slot;
  ol_ort_fill(released, ol_ort_state_slots);
  ol_ort_fill(released, ol_ort_training_session_slots);
  ol_ort_fill(released, ol_ort_step_slots);

  ol_ort_fn **next = preview;
  for (int slot = 0; slot <= OL_SLOT_GetProperty; slot++) {
    if (slot != OL_SLOT_CreateTrainingSessionFromBuffer) *next++ = released[slot];
  }
  preview[OL_SLOT_SaveCheckpoint] = (ol_ort_fn *)SaveCheckpoint;
}

/* Java's client asks for version 14 in every release, whichever layout it was built for. Its native
 * half tells which, by a function that it gained in 1.16. */
static bool serves_java_with_released_layout(void) {
  ol_library *jni = ol_library_find(OL_LIBRARY_FILE("onnxruntime4j_jni"));
  const char *added = "Java_ai_onnxruntime_OrtSession_00024SessionOptions_addInitializer";
  bool found = jni && ol_library_function(jni, added);
  ol_library_close(jni);
  return found;
}

static ol_ort_fn *const *GetTrainingApi(uint32_t version) {
  static ol_once_flag once = OL_ONCE_INITIALIZER;
  ol_once(&once, fill_tables);
  if (version == 0 || version > OL_ORT_VERSION) return NULL;
  if (version == JAVA_VERSION && serves_java_with_released_layout()) return released;
  return version < FIRST_RELEASED_VERSION ? preview : released;
}

const ol_ort_entry ol_ort_training_slots[] = {OL_SLOT(GetTrainingApi), {0}};
