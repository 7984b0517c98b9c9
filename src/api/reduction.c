#include "api/arguments.h"
#include "train/pass/reducer.h"

orlop_status *orlop_trainer_set_reduction(orlop_trainer *trainer,
                                          const orlop_reduction *reduction) {
  OL_REQUIRE(trainer);
  ol_reducer *reducer = NULL;
  if (reduction) {
    orlop_reduction whole;
    OL_READ_SIZED(reduction, whole, bucket_size);
    OL_REQUIRE(whole.start);
    OL_REQUIRE(whole.wait);
    if (whole.rank >= whole.ranks) {
      return ol_error(ORLOP_INVALID_ARGUMENT, "'rank' must be less than 'ranks'");
    }
    OL_TRY(ol_reducer_create(trainer, &whole, &reducer));
  }
  ol_trainer_cancel_forward(trainer);
  ol_reducer_destroy(trainer->reducer);
  trainer->reducer = reducer;
  return NULL;
}

orlop_status *orlop_trainer_set_share(orlop_trainer *trainer, double share) {
  OL_REQUIRE(trainer);
  if (!trainer->reducer) return ol_error(ORLOP_INVALID_ARGUMENT, "the trainer has no reduction");
  if (!(share >= 0 && share <= 1)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "a share is from 0 to 1, not %g", share);
  }
  trainer->reducer->share = (float)share;
  return NULL;
}
