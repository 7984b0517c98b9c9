/* Translating OrtSessionOptions into Orlop's own, and loading a model with them. */
#include "base/file.h"
#include "base/path.h"
#include "compat/sessions/option_fields.h"
#include "onnx/fields.h"
#include "onnx/wire.h"

static ol_status add_plugins(ol_ort_setup *setup) {
  ol_ort_operator_source *source;
  for (size_t i = 0; (source = ol_ort_options_source(setup->options, i)); i++) {
    orlop_plugin *plugin = NULL;
    OL_TRY(source->make_plugin(source, setup->options, setup->logger, &plugin));
    ol_status status = plugin ? orlop_load_options_add_plugin(setup->loading, plugin) : NULL;
    orlop_plugin_release(plugin);
    OL_TRY(status);
  }
  return NULL;
}

static ol_status set_up_loading(ol_ort_setup *setup) {
  const OrtSessionOptions *options = setup->options;
  const char *folder =
      ol_ort_config_entry(options, "session.model_external_initializers_file_folder_path");
  if (folder && *folder) OL_TRY(orlop_load_options_set_data_folder(setup->loading, folder));
  OL_TRY(ol_ort_supply_weights(options, setup->loading));
  return add_plugins(setup);
}

static ol_status set_up_running(ol_ort_setup *setup, const OrtEnv *env) {
  const ol_ort_switches *switches = &setup->options->switches;
  if (switches->skips_rewrites)
    OL_TRY(orlop_session_options_disable_rewrite(setup->running, "all"));
  (void)env;
  return orlop_session_options_set_threads(setup->running, switches->threads);
}

ol_status ol_ort_setup_init(ol_ort_setup *setup, const OrtEnv *env,
                            const OrtSessionOptions *options) {
  *setup = (ol_ort_setup){.options = options};
  OL_TRY(ol_ort_logger_create(env, options ? &options->log : NULL, &setup->logger));
  OL_TRY(orlop_load_options_create(&setup->loading));
  OL_TRY(orlop_session_options_create(&setup->running));
  if (!options) return NULL;
  OL_TRY(set_up_running(setup, env));
  return set_up_loading(setup);
}

void ol_ort_setup_release(ol_ort_setup *setup) {
  orlop_session_options_release(setup->running);
  orlop_load_options_release(setup->loading);
  ol_ort_logger_release(setup->logger);
  *setup = (ol_ort_setup){0};
}

/* The code for bytes that did not load, by how far they are from being a model. */
static OrtErrorCode code_for_bytes(ol_bytes bytes) {
  ol_fields fields = ol_fields_of(bytes);
  bool has_graph = false;
  while (ol_next_numbered(&fields, MODEL_GRAPH)) has_graph = true;
  if (fields.fault) return ORT_INVALID_PROTOBUF;
  return has_graph ? ORT_FAIL : ORT_INVALID_ARGUMENT;
}

static OrtErrorCode code_for_file(const char *path) {
  if (!ol_path_exists(path)) return ORT_NO_SUCHFILE;
  ol_bytes mapping;
  ol_status unreadable = ol_file_map(path, &mapping);
  if (unreadable) {
    ol_status_free(unreadable);
    return ORT_FAIL;
  }
  OrtErrorCode code = code_for_bytes(mapping);
  ol_file_unmap(mapping);
  return code == ORT_INVALID_ARGUMENT ? ORT_FAIL : code;
}

ol_status ol_ort_load_model(const ol_ort_setup *setup, const char *path, ol_bytes bytes,
                            orlop_model **model) {
  ol_status status =
      path ? orlop_model_load_with(path, setup->loading, model)
           : orlop_model_load_buffer_with(bytes.data, bytes.size, setup->loading, model);
  if (!status || (!path && !bytes.data)) return status;
  return ol_ort_report_as(path ? code_for_file(path) : code_for_bytes(bytes), status);
}
