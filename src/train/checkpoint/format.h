/* What saving and loading a checkpoint share. Stored files depend on each name and digest here, so
 * none may ever change. */
#ifndef OL_TRAIN_CHECKPOINT_FORMAT_H
#define OL_TRAIN_CHECKPOINT_FORMAT_H

#include <string.h>

#include "base/text.h"
#include "train/checkpoint/checkpoint.h"

#define OL_CHECKPOINT_FORMAT "checkpoint"
#define OL_CHECKPOINT_VERSION "1"

/* Keys of the metadata. Those that end in a slash are followed by a name. */
#define OL_KEY_PREFIX "orlop."
#define OL_KEY_FORMAT OL_KEY_PREFIX "format"
#define OL_KEY_VERSION OL_KEY_PREFIX "version"
#define OL_KEY_CHECKSUM OL_KEY_PREFIX "checksum"
#define OL_KEY_OPTIMIZER OL_KEY_PREFIX "optimizer"
#define OL_KEY_SCHEDULE OL_KEY_PREFIX "schedule"
#define OL_KEY_FROZEN OL_KEY_PREFIX "frozen/"
#define OL_KEY_OUTPUT OL_KEY_PREFIX "output/"

/* Names of the tensors that are not under a weight's own name, likewise. */
#define OL_NAME_PREFIX "orlop/"
#define OL_NAME_WEIGHT OL_NAME_PREFIX "weight/"
#define OL_NAME_PROPERTY OL_NAME_PREFIX "property/"
#define OL_NAME_TEXT OL_NAME_PREFIX "text/"
#define OL_NAME_GRADIENT OL_NAME_PREFIX "gradient/"
#define OL_NAME_GRADIENT_BATCHES OL_NAME_PREFIX "gradient_batches"
#define OL_NAME_STEPS OL_NAME_PREFIX "steps"
#define OL_NAME_SEED OL_NAME_PREFIX "random/seed"
#define OL_NAME_BATCHES OL_NAME_PREFIX "random/batches"
#define OL_NAME_EPOCH OL_NAME_PREFIX "position/epoch"
#define OL_NAME_OFFSET OL_NAME_PREFIX "position/offset"
#define OL_NAME_LOSS_SAMPLES OL_NAME_PREFIX "position/loss_samples"
#define OL_NAME_LOSS_SUM OL_NAME_PREFIX "position/loss_sum"
#define OL_NAME_AT_END OL_NAME_PREFIX "position/at_end"
#define OL_NAME_EVALUATED OL_NAME_PREFIX "position/evaluated"
#define OL_NAME_SCHEDULE OL_NAME_PREFIX "schedule/"
#define OL_NAME_PLANNED_STEPS OL_NAME_SCHEDULE "planned_steps"

/* The hyperparameters that a checkpoint holds, if its schedule has them. */
#define OL_SCHEDULE_SETTINGS {OL_RATE, OL_WARMUP_STEPS, OL_TOTAL_STEPS, OL_STEP_SIZE, OL_GAMMA}

/* What comes before a weight's name in one of the optimizer's stores. */
static inline const char *ol_state_prefix(ol_optimizer_kind kind, size_t index) {
  if (kind == OL_SGD) return OL_NAME_PREFIX "optimizer/velocity/";
  return index == 0 ? OL_NAME_PREFIX "optimizer/mean/" : OL_NAME_PREFIX "optimizer/square/";
}

/* ---- In digest.c ---- */

typedef struct {
  char text[9];
} ol_digest;

/* Of all tensors, and of Orlop's metadata but the checksum itself. */
ol_digest ol_checkpoint_checksum(const ol_tensor_set *set);

/* Reads at most 64 KiB. */
ol_digest ol_weight_digest(const ol_tensor *tensor);

/* How each value of a runnable model's graph is computed, by id. They lie in `arena`. */
ol_status ol_graph_digests(const ol_graph *graph, ol_arena *arena, const uint32_t **digests);

ol_digest ol_digest_of(uint32_t crc);

/* ---- In properties.c ---- */

ol_status ol_add_properties(const ol_tensor_set *properties, ol_arena *arena, ol_tensor_set *file);
ol_status ol_read_properties(const ol_tensor_set *file, ol_tensor_set *properties);

/* ---- In weights.c ---- */

/* The weights that a file gives a trainer. */
typedef struct {
  const ol_tensor **sources; /* by id, for what the trainer has in its stores */
  ol_tensor_set overrides;   /* as the trainer's */
} ol_loaded_weights;

typedef enum {
  OL_MATCH_EXACT,   /* the same graph, and the same weights train */
  OL_MATCH_WEIGHTS, /* the same weights */
  OL_MATCH_PLAIN    /* a file that is no checkpoint has at least the weights that train */
} ol_strictness;

/* Checks that the file is for the trainer's model. Clear the overrides even if this fails. */
ol_status ol_match_weights(const ol_trainer *t, const ol_tensor_set *file, ol_strictness match,
                           ol_arena *arena, ol_loaded_weights *weights);

#endif
