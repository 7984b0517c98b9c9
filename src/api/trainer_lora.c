/* Training adapters. */
#include <math.h>

#include "api/arguments.h"
#include "ops/common.h"
#include "train/trainer.h"

static ol_status add_targets(orlop_trainer_options *options, const char *list,
                             ol_lora_target target) {
  for (const char *rest = list;; rest++) {
    rest += strspn(rest, " ");
    size_t length = strcspn(rest, ",");
    if (!length) return OL_BAD_INPUT("the LoRA targets '%s' have an empty name", list);
    target.pattern = ol_arena_substring(&options->arena, rest, length);
    if (!target.pattern || !OL_PUSH(&options->arena, options->lora_targets, target))
      return ol_out_of_memory();
    rest += length;
    if (!*rest) return NULL;
  }
}

orlop_status *orlop_trainer_options_add_lora(orlop_trainer_options *options, const char *targets,
                                             size_t rank, double alpha) {
  OL_REQUIRE(options);
  OL_REQUIRE(targets);
  if (rank < 1 || rank > INT32_MAX)
    return OL_BAD_INPUT("LoRA's rank is %zu, but must be from 1 to %d", rank, INT32_MAX);
  float scale = alpha == 0 ? 1 : (float)(alpha / (double)rank);
  if (!(scale > 0 && isfinite(scale)))
    return OL_BAD_INPUT("LoRA's alpha is %g, but must be a float32 above 0", alpha);
  size_t before = options->lora_targets.count;
  ol_status status = add_targets(options, targets, (ol_lora_target){NULL, (int64_t)rank, scale});
  if (status) options->lora_targets.count = before;
  return status;
}

orlop_status *orlop_trainer_options_set_adapter(orlop_trainer_options *options,
                                                const orlop_adapter *adapter) {
  OL_REQUIRE(options);
  ol_adapter *before = options->adapter;
  options->adapter = ol_adapter_retain(adapter);
  ol_adapter_release(before);
  return NULL;
}

orlop_status *orlop_trainer_options_set_lora_dropout(orlop_trainer_options *options, double ratio) {
  OL_REQUIRE(options);
  if (!(ratio >= 0 && (float)ratio < 1))
    return OL_BAD_INPUT("LoRA's dropout is %g, but must be from 0 to below 1", ratio);
  options->lora_dropout = (float)ratio;
  return NULL;
}

orlop_status *orlop_trainer_adapter(const orlop_trainer *trainer, orlop_adapter **adapter) {
  OL_REQUIRE_RESULT(adapter);
  OL_REQUIRE(trainer);
  if (!trainer->lora.base)
    return OL_BAD_INPUT("this trainer has no adapter: its options asked for no LoRA");
  return ol_trainer_adapter(trainer, adapter);
}
