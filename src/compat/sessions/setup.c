/* Translating OrtSessionOptions into Orlop's own, and loading a model with them. */
#include "compat/sessions/option_fields.h"

static ol_status add_custom_operators(ol_ort_setup *setup) {
  const ol_ort_operator_source *source = ol_ort_options_source(setup->options, 0);
  if (!source) return NULL;
  orlop_plugin *plugin;
  OL_TRY(source->make_plugin(setup->options, setup->logger, &plugin));
  ol_status status = orlop_load_options_add_plugin(setup->loading, plugin);
  orlop_plugin_release(plugin);
  return status;
}

static ol_status fix_dimensions(const OrtSessionOptions *options, orlop_load_options *loading) {
  for (size_t i = 0; i < options->dimensions.count; i++) {
    ol_ort_fixed_dimension fixed = options->dimensions.items[i];
    OL_TRY(fixed.is_denotation
               ? orlop_load_options_fix_denoted_dimension(loading, fixed.name, fixed.size)
               : orlop_load_options_fix_dimension(loading, fixed.name, fixed.size));
  }
  return NULL;
}

static ol_status set_up_loading(ol_ort_setup *setup) {
  const OrtSessionOptions *options = setup->options;
  OL_TRY(fix_dimensions(options, setup->loading));
  OL_TRY(ol_ort_supply_weights(options, setup->loading));
  return add_custom_operators(setup);
}

static ol_status set_up_running(ol_ort_setup *setup, const OrtEnv *env) {
  const ol_ort_switches *switches = &setup->options->switches;
  OL_TRY(orlop_session_options_set_device(setup->running, setup->options->device));
  if (switches->skips_rewrites)
    OL_TRY(orlop_session_options_disable_rewrite(setup->running, "all"));
  if (!switches->uses_global_threads)
    return orlop_session_options_set_threads(setup->running, switches->threads);
  orlop_thread_pool *pool = ol_ort_env_threads(env);
  if (pool) return orlop_session_options_set_thread_pool(setup->running, pool);
  return ol_ort_error(ORT_FAIL,
                      "the session is to have no threads of its own, but the environment has none "
                      "to share; make it with CreateEnvWithGlobalThreadPools");
}

static ol_status check_allocator(const OrtEnv *env, const OrtSessionOptions *options) {
  const char *key = "session.use_env_allocators", *shares = ol_ort_config_entry(options, key);
  if (!shares || strcmp(shares, "1") != 0 || !ol_ort_env_has_custom_allocator(env)) return NULL;
  return ol_ort_error(ORT_NOT_IMPLEMENTED,
                      "Orlop's sessions cannot draw on an allocator from RegisterAllocator; "
                      "unregister it, or leave %s unset",
                      key);
}

ol_status ol_ort_setup_init(ol_ort_setup *setup, const OrtEnv *env,
                            const OrtSessionOptions *options) {
  *setup = (ol_ort_setup){.options = options};
  OL_TRY(ol_ort_logger_create(env, options ? &options->log : NULL, &setup->logger));
  OL_TRY(orlop_load_options_create(&setup->loading));
  OL_TRY(orlop_session_options_create(&setup->running));
  if (!options) return NULL;
  OL_TRY(check_allocator(env, options));
  OL_TRY(set_up_running(setup, env));
  return set_up_loading(setup);
}

void ol_ort_setup_release(ol_ort_setup *setup) {
  orlop_session_options_release(setup->running);
  orlop_load_options_release(setup->loading);
  ol_ort_logger_release(setup->logger);
  *setup = (ol_ort_setup){0};
}

/* For a model in memory; one in a file has its own folder. NULL if there is none. */
static const char *data_folder(const ol_ort_setup *setup) {
  const char *folder =
      ol_ort_config_entry(setup->options, "session.model_external_initializers_file_folder_path");
  return folder && *folder ? folder : NULL;
}

ol_status ol_ort_load_model(const ol_ort_setup *setup, const char *path, ol_bytes bytes,
                            orlop_model **model) {
  OL_TRY(orlop_load_options_set_data_folder(setup->loading, path ? NULL : data_folder(setup)));
  ol_status status =
      path ? orlop_model_load_with(path, setup->loading, model)
           : orlop_model_load_buffer_with(bytes.data, bytes.size, setup->loading, model);
  bool is_empty_file = path && status && status->cause == OL_NO_GRAPH;
  return is_empty_file ? ol_ort_report_as(ORT_FAIL, status) : status;
}
