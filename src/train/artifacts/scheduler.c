/* ONNX Runtime's linear scheduler. Unlike a schedule, it changes the rate only when it is told to.
 * Its arithmetic is in float32, since programs compare the rates exactly. */
#include <math.h>

#include "ops/common.h"
#include "train/artifacts/artifacts.h"

ol_status ol_set_linear_scheduler(ol_trainer *t, int64_t warmup_steps, int64_t total_steps,
                                  float rate) {
  ol_artifacts *a = t->artifacts;
  if (!a) return OL_BAD_INPUT("a trainer of a plain model has a schedule in its options instead");
  if (warmup_steps < 0 || total_steps < 0) return OL_BAD_INPUT("a number of steps is negative");
  OL_TRY(ol_trainer_set_rate(t, rate));
  a->state->content.initial_rate = rate;
  a->has_scheduler = true;
  a->warmup_steps = warmup_steps;
  a->total_steps = total_steps;
  return NULL;
}

ol_status ol_step_scheduler(ol_trainer *t) {
  const ol_artifacts *a = t->artifacts;
  if (!a || !a->has_scheduler) return OL_BAD_INPUT("no scheduler has been registered");
  const ol_ort_checkpoint *content = &a->state->content;
  float steps_left = (float)(a->total_steps - content->step);
  float share = content->step < a->warmup_steps
                    ? (float)content->step / (float)a->warmup_steps
                    : fmaxf(0, steps_left / fmaxf(1, (float)(a->total_steps - a->warmup_steps)));
  return ol_trainer_set_rate(t, content->initial_rate * share);
}
