/* OrtTrainingApi: its handles, and its slots in the released order. */
#ifndef OL_COMPAT_TRAINING_H
#define OL_COMPAT_TRAINING_H

#include "compat/sessions/profile.h"

/* No path starts like this, as it is not UTF-8. */
#define OL_ORT_STATE_TAG "\xff\xfestate"

typedef struct {
  char tag[sizeof OL_ORT_STATE_TAG]; /* tells a handle from a path; see SaveCheckpoint */
  orlop_ort_state *state;
} OrtCheckpointState;

typedef struct {
  orlop_trainer *trainer;
  orlop_ort_state *state; /* borrowed from the trainer */
  uint64_t seedings;      /* how many calls of SetSeed it has followed */
  ol_ort_profile profile;
} OrtTrainingSession;

enum {
  OL_SLOT_LoadCheckpoint,
  OL_SLOT_SaveCheckpoint,
  OL_SLOT_CreateTrainingSession,
  OL_SLOT_CreateTrainingSessionFromBuffer,
  OL_SLOT_TrainingSessionGetTrainingModelOutputCount,
  OL_SLOT_TrainingSessionGetEvalModelOutputCount,
  OL_SLOT_TrainingSessionGetTrainingModelOutputName,
  OL_SLOT_TrainingSessionGetEvalModelOutputName,
  OL_SLOT_LazyResetGrad,
  OL_SLOT_TrainStep,
  OL_SLOT_EvalStep,
  OL_SLOT_SetLearningRate,
  OL_SLOT_GetLearningRate,
  OL_SLOT_OptimizerStep,
  OL_SLOT_RegisterLinearLRScheduler,
  OL_SLOT_SchedulerStep,
  OL_SLOT_GetParametersSize,
  OL_SLOT_CopyParametersToBuffer,
  OL_SLOT_CopyBufferToParameters,
  OL_SLOT_ReleaseTrainingSession,
  OL_SLOT_ReleaseCheckpointState,
  OL_SLOT_ExportModelForInferencing,
  OL_SLOT_SetSeed,
  OL_SLOT_TrainingSessionGetTrainingModelInputCount,
  OL_SLOT_TrainingSessionGetEvalModelInputCount,
  OL_SLOT_TrainingSessionGetTrainingModelInputName,
  OL_SLOT_TrainingSessionGetEvalModelInputName,
  OL_SLOT_AddProperty,
  OL_SLOT_GetProperty,
  OL_SLOT_LoadCheckpointFromBuffer,
  OL_SLOT_GetParameterTypeAndShape,
  OL_SLOT_UpdateParameter,
  OL_SLOT_GetParameter
};

extern const ol_ort_entry ol_ort_state_slots[], ol_ort_training_session_slots[],
    ol_ort_step_slots[];

/* ONNX Runtime's trainer reports most errors like this or as ol_ort_thrown, whatever their cause.
 */
static inline ol_status ol_ort_failed(ol_status status) {
  return ol_ort_report_as(ORT_FAIL, status);
}

ol_status ol_ort_save_state(const orlop_ort_state *state, const ORTCHAR_T *path,
                            bool with_optimizer);

#endif
