#include "runtime/engine.h"

#include "base/memory.h"
#include "base/system.h"
#include "graph/plugin.h"
#include "passes/check.h"

static ol_status start_plugins(ol_engine *engine) {
  const ol_model *model = engine->model;
  if (model->plugins.count == 0) return NULL;
  engine->plugin_states = ol_alloc(model->plugins.count, sizeof(ol_cleanup));
  if (!engine->plugin_states) return ol_out_of_memory();
  for (size_t i = 0; i < model->plugins.count; i++) {
    const orlop_plugin *plugin = model->plugins.items[i];
    if (plugin->start) OL_TRY(plugin->start(plugin, model, &engine->plugin_states[i]));
  }
  return NULL;
}

static void stop_plugins(ol_engine *engine) {
  for (size_t i = 0; engine->plugin_states && i < engine->model->plugins.count; i++) {
    const ol_cleanup *state = &engine->plugin_states[i];
    if (state->release) state->release(state->context);
  }
  ol_free(engine->plugin_states);
}

/* These lay out or join work in ways that only the CPU's kernels know. */
static ol_rewrites rewrites_for_cpu_alone(void) {
  return ol_rewrites_named("pack-weights") | ol_rewrites_named("winograd") |
         ol_rewrites_named("fuse-attention");
}

ol_status ol_engine_init(ol_engine *engine, const ol_model *model,
                         const orlop_session_options *options) {
  static const orlop_session_options defaults = {0};
  if (!options) options = &defaults;
  *engine = (ol_engine){.written = ol_model_retain(model),
                        .disabled_rewrites = options->disabled_rewrites,
                        .profile = ol_profile_retain(options->profile),
                        .device = ol_device_retain(options->device),
                        .interrupt = options->interrupt};
  if (engine->device) engine->disabled_rewrites |= rewrites_for_cpu_alone();
  OL_TRY(ol_model_runnable(model, &engine->model));
  OL_TRY(ol_choose_kernels(&engine->kernels));
  OL_TRY(ol_check_model(model));
  OL_TRY(start_plugins(engine));
  OL_TRY(ol_account_create(engine->model, options->memory_limit, &engine->account));
  engine->pool = ol_pool_retain(options->pool);
  return engine->pool ? NULL : ol_pool_create(options->threads, &engine->pool);
}

void ol_engine_release(ol_engine *engine) {
  stop_plugins(engine);
  ol_account_destroy(engine->account);
  ol_pool_release(engine->pool);
  ol_profile_release(engine->profile);
  ol_device_trim(engine->device);
  ol_device_release(engine->device);
  ol_model_release(engine->written);
}

/* Asking may be slow, as where it takes Python's lock. */
#define NANOSECONDS_BETWEEN_ASKS 100000000

ol_status ol_check_going_on(const ol_engine *engine) {
  static _Thread_local uint64_t next_ask;
  OL_TRY(ol_check_stop(&engine->stop));
  if (!engine->interrupt.ask) return NULL;
  uint64_t now = ol_coarse_nanoseconds();
  if (now < next_ask) return NULL;
  next_ask = now + NANOSECONDS_BETWEEN_ASKS;
  if (!engine->interrupt.ask(engine->interrupt.user)) return NULL;
  return ol_error(ORLOP_CANCELLED, "the run was interrupted");
}
