#include <math.h>

#include "api/arguments.h"
#include "base/memory.h"
#include "lora/files/files.h"
#include "lora/merge.h"

static const ol_adapter_options default_options;

orlop_status *orlop_adapter_options_create(orlop_adapter_options **options) {
  OL_REQUIRE_RESULT(options);
  *options = ol_alloc(1, sizeof **options);
  return *options ? NULL : ol_out_of_memory();
}

void orlop_adapter_options_release(orlop_adapter_options *options) {
  if (options) ol_arena_release(&options->arena);
  ol_free(options);
}

orlop_status *orlop_adapter_options_set_config(orlop_adapter_options *options, const char *json,
                                               size_t size) {
  OL_REQUIRE(options);
  OL_REQUIRE(json);
  const char *copy = ol_arena_substring(&options->arena, json, size);
  if (!copy) return ol_out_of_memory();
  options->config = (ol_bytes){copy, size};
  return NULL;
}

orlop_status *orlop_adapter_options_set_alpha(orlop_adapter_options *options, double alpha) {
  OL_REQUIRE(options);
  if (!isfinite(alpha)) {
    return ol_error(ORLOP_INVALID_ARGUMENT, "alpha must be finite, not %g", alpha);
  }
  options->has_alpha = true;
  options->alpha = alpha;
  return NULL;
}

orlop_status *orlop_adapter_options_set_part(orlop_adapter_options *options, const char *prefix) {
  OL_REQUIRE(options);
  OL_REQUIRE(prefix);
  const char *copy = ol_arena_string(&options->arena, prefix);
  if (!copy) return ol_out_of_memory();
  options->part = copy;
  return NULL;
}

orlop_status *orlop_adapter_options_map(orlop_adapter_options *options, const char *module,
                                        const char *target) {
  OL_REQUIRE(options);
  OL_REQUIRE(module);
  OL_REQUIRE(target);
  ol_arena *arena = &options->arena;
  ol_mapping mapping = {ol_arena_string(arena, module), ol_arena_string(arena, target)};
  bool added = mapping.module && mapping.target && OL_PUSH(arena, options->map, mapping);
  return added ? NULL : ol_out_of_memory();
}

orlop_status *orlop_adapter_load(const char *path, const orlop_adapter_options *options,
                                 orlop_adapter **adapter) {
  OL_REQUIRE_RESULT(adapter);
  OL_REQUIRE(path);
  return ol_adapter_load(path, options ? options : &default_options, adapter);
}

orlop_status *orlop_adapter_load_buffer(const void *bytes, size_t size,
                                        const orlop_adapter_options *options,
                                        orlop_adapter **adapter) {
  OL_REQUIRE_RESULT(adapter);
  if (size) OL_REQUIRE(bytes);
  return ol_adapter_read((ol_bytes){bytes, size}, options ? options : &default_options, adapter);
}

orlop_status *orlop_adapter_save(const orlop_adapter *adapter, const char *folder) {
  OL_REQUIRE(adapter);
  OL_REQUIRE(folder);
  return ol_adapter_save(adapter, folder);
}

orlop_status *orlop_adapter_save_buffer(const orlop_adapter *adapter, void **weights, size_t *size,
                                        char **config) {
  OL_REQUIRE_RESULT(weights);
  OL_REQUIRE_RESULT(size);
  OL_REQUIRE_RESULT(config);
  OL_REQUIRE(adapter);
  ol_sink weights_sink = {0};
  ol_sink config_sink = {0};
  ol_sink_fail(&config_sink, ol_adapter_write(adapter, &weights_sink, &config_sink));
  ol_sink_write(&config_sink, "", 1);

  void *text;
  size_t length;
  ol_sink_fail(&weights_sink, ol_sink_finish_memory(&config_sink, &text, &length));
  ol_status status = ol_sink_finish_memory(&weights_sink, weights, size);
  if (status) ol_free(text);
  *config = status ? NULL : text;
  return status;
}

void orlop_adapter_release(orlop_adapter *adapter) {
  ol_adapter_release(adapter);
}

orlop_status *orlop_model_merge_adapters(const orlop_model *model,
                                         const orlop_adapter *const *adapters, const double *scales,
                                         size_t count, orlop_model **merged) {
  OL_REQUIRE_RESULT(merged);
  OL_REQUIRE(model);
  OL_REQUIRE_EACH(adapters, count);
  if (count) OL_REQUIRE(scales);
  ol_scaled_adapter *scaled = ol_alloc(count, sizeof *scaled);
  if (!scaled) return ol_out_of_memory();
  for (size_t i = 0; i < count; i++) scaled[i] = (ol_scaled_adapter){adapters[i], scales[i]};
  ol_status status = ol_merge(model, scaled, count, merged);
  ol_free(scaled);
  return status;
}

orlop_status *orlop_model_merge_adapter(const orlop_model *model, const orlop_adapter *adapter,
                                        double scale, orlop_model **merged) {
  OL_REQUIRE_RESULT(merged);
  OL_REQUIRE(model);
  OL_REQUIRE(adapter);
  return ol_merge(model, &(ol_scaled_adapter){adapter, scale}, 1, merged);
}
