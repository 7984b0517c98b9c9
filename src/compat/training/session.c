/* OrtTrainingSession: making one, the names of its values, its parameters, and its export. */
#include "base/memory.h"
#include "compat/environment/allocator.h"
#include "compat/sessions/options.h"
#include "compat/training/training.h"
#include "compat/values/value.h"

enum { TRAINING, EVALUATION, OPTIMIZER, GRAPHS };

/* With neither, the graph is not given. */
typedef struct {
  const char *path;
  ol_bytes bytes;
} source;

static ol_status create_trainer(const OrtEnv *env, const OrtSessionOptions *options,
                                const source *sources, OrtTrainingSession *session) {
  orlop_model *models[GRAPHS] = {0};
  ol_ort_setup setup;
  ol_status status = ol_ort_setup_init(&setup, env, options);
  if (!status) status = ol_ort_profile_start(&session->profile, &setup);
  for (size_t i = 0; !status && i < GRAPHS; i++) {
    const source *from = &sources[i];
    if (from->path || (from->bytes.data && from->bytes.size))
      status = ol_ort_load_model(&setup, from->path, from->bytes, &models[i]);
  }
  if (!status && !models[TRAINING]) status = ol_ort_error(ORT_FAIL, "no training graph was given");
  if (!status) {
    status =
        orlop_trainer_create_from_artifacts(session->state, models[TRAINING], models[EVALUATION],
                                            models[OPTIMIZER], setup.running, &session->trainer);
  }
  for (size_t i = 0; i < GRAPHS; i++) orlop_model_release(models[i]);
  ol_ort_setup_release(&setup);
  return status ? status : orlop_trainer_allow_not_finite(session->trainer, true);
}

static void ReleaseTrainingSession(OrtTrainingSession *session) {
  if (!session) return;
  ol_ort_profile_release(&session->profile, /*was_used=*/session->trainer != NULL);
  orlop_trainer_release(session->trainer);
  ol_free(session);
}

static ol_status create_session(const OrtEnv *env, const OrtSessionOptions *options,
                                const OrtCheckpointState *checkpoint, const source *sources,
                                OrtTrainingSession **out) {
  OrtTrainingSession *session = ol_alloc(1, sizeof *session);
  if (!session) return ol_out_of_memory();
  session->state = checkpoint->state;
  ol_status status = create_trainer(env, options, sources, session);
  if (status) ReleaseTrainingSession(session);
  *out = status ? NULL : session;
  return ol_ort_thrown(status);
}

/* Clients that cannot pass NULL for a string pass an empty one. */
static source at_path(const char *path) {
  return (source){path && *path ? path : NULL};
}

static ol_status CreateTrainingSession(const OrtEnv *env, const OrtSessionOptions *options,
                                       OrtCheckpointState *checkpoint, const ORTCHAR_T *training,
                                       const ORTCHAR_T *evaluation, const ORTCHAR_T *optimizer,
                                       OrtTrainingSession **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(env);
  OL_REQUIRE(checkpoint);
  const ORTCHAR_T *const paths[GRAPHS] = {training, evaluation, optimizer};
  ol_utf8_path utf8[GRAPHS];
  source sources[GRAPHS];
  for (size_t i = 0; i < GRAPHS; i++) {
    OL_TRY(ol_path_from_system(paths[i], &utf8[i]));
    sources[i] = at_path(utf8[i].text);
  }
  return create_session(env, options, checkpoint, sources, out);
}

static ol_status CreateTrainingSessionFromBuffer(
    const OrtEnv *env, const OrtSessionOptions *options, OrtCheckpointState *checkpoint,
    const void *training, size_t training_size, const void *evaluation, size_t evaluation_size,
    const void *optimizer, size_t optimizer_size, OrtTrainingSession **out) {
  OL_REQUIRE_RESULT(out);
  OL_REQUIRE(env);
  OL_REQUIRE(checkpoint);
  const source sources[GRAPHS] = {{.bytes = {training, training_size}},
                                  {.bytes = {evaluation, evaluation_size}},
                                  {.bytes = {optimizer, optimizer_size}}};
  return create_session(env, options, checkpoint, sources, out);
}

static ol_status give_name(const orlop_value_info *value, size_t index, OrtAllocator *allocator,
                           char **name) {
  if (!value) return ol_ort_error(ORT_RUNTIME_EXCEPTION, "the index %zu is out of range", index);
  return ol_ort_give_string(allocator, orlop_value_name(value), name);
}

/* The two slots that count and name the inputs or outputs of one graph. */
#define DEFINE_LIST(Graph, Side, graph, side)                                                  \
  static ol_status TrainingSessionGet##Graph##Model##Side##Count(                              \
      const OrtTrainingSession *session, size_t *count) {                                      \
    OL_REQUIRE_RESULT(count);                                                                  \
    OL_REQUIRE(session);                                                                       \
    *count = orlop_trainer_##side##_count(session->trainer, graph);                            \
    return NULL;                                                                               \
  }                                                                                            \
  static ol_status TrainingSessionGet##Graph##Model##Side##Name(                               \
      const OrtTrainingSession *session, size_t index, OrtAllocator *allocator, char **name) { \
    OL_REQUIRE_RESULT(name);                                                                   \
    OL_REQUIRE(session);                                                                       \
    return give_name(orlop_trainer_##side(session->trainer, graph, index), index, allocator,   \
                     name);                                                                    \
  }

DEFINE_LIST(Training, Input, ORLOP_TRAINING_GRAPH, input)
DEFINE_LIST(Training, Output, ORLOP_TRAINING_GRAPH, output)
DEFINE_LIST(Eval, Input, ORLOP_EVALUATION_GRAPH, input)
DEFINE_LIST(Eval, Output, ORLOP_EVALUATION_GRAPH, output)

static orlop_flat flat_kind(bool trainable_only) {
  return trainable_only ? ORLOP_FLAT_PARAMETERS : ORLOP_FLAT_ORT_STATE;
}

static ol_status GetParametersSize(const OrtTrainingSession *session, size_t *count,
                                   bool trainable_only) {
  OL_REQUIRE_RESULT(count);
  OL_REQUIRE(session);
  *count = orlop_trainer_flat_count(session->trainer, flat_kind(trainable_only));
  return NULL;
}

static ol_status copy_flat(orlop_trainer *trainer, OrtValue *buffer, orlop_flat which,
                           bool into_buffer) {
  orlop_tensor *tensor;
  OL_TRY(ol_ort_value_content(buffer, &tensor));
  size_t count = orlop_tensor_count(tensor);
  ol_status status;
  if (orlop_tensor_dtype(tensor) != ORLOP_FLOAT32) {
    status = ol_ort_error(ORT_FAIL, "the buffer is %s, but must be float32",
                          orlop_dtype_name(orlop_tensor_dtype(tensor)));
  } else if (into_buffer) {
    status = orlop_trainer_read_flat(trainer, which, orlop_tensor_mutable_data(tensor), count);
    /* The content of a buffer that is not aligned is a copy. */
    if (!status) status = ol_ort_value_write(buffer, orlop_tensor_data(tensor));
  } else {
    status = orlop_trainer_write_flat(trainer, which, orlop_tensor_data(tensor), count);
  }
  orlop_tensor_release(tensor);
  return ol_ort_failed(status);
}

static ol_status CopyParametersToBuffer(OrtTrainingSession *session, OrtValue *buffer,
                                        bool trainable_only) {
  OL_REQUIRE(session);
  OL_REQUIRE(buffer);
  return copy_flat(session->trainer, buffer, flat_kind(trainable_only), /*into_buffer=*/true);
}

static ol_status CopyBufferToParameters(OrtTrainingSession *session, OrtValue *buffer,
                                        bool trainable_only) {
  OL_REQUIRE(session);
  OL_REQUIRE(buffer);
  return copy_flat(session->trainer, buffer, flat_kind(trainable_only), /*into_buffer=*/false);
}

static ol_status ExportModelForInferencing(const OrtTrainingSession *session, const ORTCHAR_T *path,
                                           size_t count, const char *const *names) {
  OL_REQUIRE(session);
  OL_REQUIRE(path);
  OL_REQUIRE_EACH(names, count);
  ol_utf8_path utf8;
  OL_TRY(ol_path_from_system(path, &utf8));
  if (count == 0) return ol_ort_error(ORT_INVALID_ARGUMENT, "no output is named");
  for (size_t i = 0; i < count; i++) {
    if (!*names[i]) return ol_ort_error(ORT_INVALID_ARGUMENT, "the name of output %zu is empty", i);
  }
  return ol_ort_failed(orlop_trainer_export_file(session->trainer, names, count, NULL, utf8.text));
}

const ol_ort_entry ol_ort_training_session_slots[] = {
    OL_SLOT(CreateTrainingSession),
    OL_SLOT(CreateTrainingSessionFromBuffer),
    OL_SLOT(ReleaseTrainingSession),
    OL_SLOT(TrainingSessionGetTrainingModelInputCount),
    OL_SLOT(TrainingSessionGetTrainingModelInputName),
    OL_SLOT(TrainingSessionGetTrainingModelOutputCount),
    OL_SLOT(TrainingSessionGetTrainingModelOutputName),
    OL_SLOT(TrainingSessionGetEvalModelInputCount),
    OL_SLOT(TrainingSessionGetEvalModelInputName),
    OL_SLOT(TrainingSessionGetEvalModelOutputCount),
    OL_SLOT(TrainingSessionGetEvalModelOutputName),
    OL_SLOT(GetParametersSize),
    OL_SLOT(CopyParametersToBuffer),
    OL_SLOT(CopyBufferToParameters),
    OL_SLOT(ExportModelForInferencing),
    {0},
};
