#include "runtime/engine.h"

#include "passes/import.h"

ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options) {
  static const orlop_session_options defaults = {0};
  if (!options) options = &defaults;
  *engine = (ol_engine){.written = ol_model_retain(model),
                        .disabled_rewrites = options->disabled_rewrites,
                        .profile = ol_profile_retain(options->profile)};
  OL_TRY(ol_model_runnable(model, &engine->model));
  OL_TRY(ol_choose_kernels(&engine->kernels));
  OL_TRY(ol_check_model(model));
  OL_TRY(ol_account_create(engine->model, options->memory_limit, &engine->account));
  engine->pool = ol_pool_retain(options->pool);
  return engine->pool ? NULL : ol_pool_create(options->threads, &engine->pool);
}

void ol_engine_release(ol_engine *engine) {
  ol_account_destroy(engine->account);
  ol_pool_release(engine->pool);
  ol_profile_release(engine->profile);
  ol_model_release(engine->written);
}
