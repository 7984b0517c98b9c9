/* A run's options: its adapters, cancelling, and its timeout. */
#include "api/arguments.h"
#include "base/memory.h"
#include "lora/run.h"

orlop_status *orlop_run_options_create(orlop_run_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_run_options_release(orlop_run_options *options) {
  if (!options) return;
  orlop_run_options_clear_adapters(options);
  ol_arena_release(&options->arena);
  ol_free(options);
}

orlop_status *orlop_run_options_add_adapter(orlop_run_options *options,
                                            const orlop_adapter *adapter, double scale) {
  OL_REQUIRE(options);
  OL_REQUIRE(adapter);
  ol_scaled_adapter scaled = {adapter, scale};
  OL_TRY(ol_check_scale(scaled));
  if (!OL_PUSH(&options->arena, options->adapters, scaled)) return ol_out_of_memory();
  ol_adapter_retain(adapter);
  return NULL;
}

void orlop_run_options_clear_adapters(orlop_run_options *options) {
  while (options && options->adapters.count)
    ol_adapter_release((ol_adapter *)options->adapters.items[--options->adapters.count].adapter);
}

void orlop_run_options_cancel(orlop_run_options *options, int cancelled) {
  if (options) atomic_store(&options->cancelled, cancelled != 0);
}

orlop_status *orlop_run_options_set_timeout(orlop_run_options *options, double seconds) {
  OL_REQUIRE(options);
  if (!(seconds >= 0)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "the timeout is %g, but must be 0 or more", seconds);
  }
  atomic_store(&options->timeout, seconds);
  return NULL;
}
