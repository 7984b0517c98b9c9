#include "compat/environment/threading.h"

#include "base/memory.h"

static ol_status CreateThreadingOptions(OrtThreadingOptions **options) {
  OL_REQUIRE(options);
  *options = ol_alloc(1, sizeof(**options));
  return *options ? NULL : ol_out_of_memory();
}

static ol_status SetGlobalIntraOpNumThreads(OrtThreadingOptions *options, int threads) {
  OL_REQUIRE(options);
  options->threads = threads;
  return NULL;
}

/* A hint: operators run one after another. */
static ol_status SetGlobalInterOpNumThreads(OrtThreadingOptions *options, int threads) {
  OL_REQUIRE(options);
  return NULL;
}

/* A hint: workers spin briefly and then sleep. */
static ol_status SetGlobalSpinControl(OrtThreadingOptions *options, int may_spin) {
  OL_REQUIRE(options);
  if (may_spin == 0 || may_spin == 1) return NULL;
  return ol_ort_error(ORT_INVALID_ARGUMENT, "spin control is 0 or 1, not %d", may_spin);
}

/* A hint: denormals count as 0 in products, and nowhere else. */
static ol_status SetGlobalDenormalAsZero(OrtThreadingOptions *options) {
  OL_REQUIRE(options);
  return NULL;
}

const ol_ort_entry ol_ort_threading_slots[] = {
    OL_SLOT(CreateThreadingOptions),
    OL_SLOT_WITH(ReleaseThreadingOptions, ol_free),
    OL_SLOT(SetGlobalIntraOpNumThreads),
    OL_SLOT(SetGlobalInterOpNumThreads),
    OL_SLOT(SetGlobalSpinControl),
    OL_SLOT(SetGlobalDenormalAsZero),
    {0},
};
