#include "models/adapters.h"

#include <stdlib.h>
#include <string.h>

#include "arguments/named_files.h"
#include "base/console.h"
#include "base/format.h"
#include "base/memory.h"
#include "models/adapter_metadata.h"

static void add_mapping(const options *given, orlop_adapter_options *settings, const char *text) {
  const char *equals = strchr(text, '=');
  if (!equals || equals == text || !equals[1]) {
    fail_usage(given->command, "--map takes MODULE=NAME, not '%s'", text);
  }
  char *module = format_text("%.*s", (int)(equals - text), text);
  check(orlop_adapter_options_map(settings, module, equals + 1));
  free(module);
}

orlop_adapter *open_adapter(const options *given, const char *path) {
  orlop_adapter_options *settings;
  check(orlop_adapter_options_create(&settings));
  if (given->adapter_alpha > 0) {
    check(orlop_adapter_options_set_alpha(settings, given->adapter_alpha));
  }
  if (given->adapter_part) check(orlop_adapter_options_set_part(settings, given->adapter_part));
  for (size_t i = 0; i < given->adapter_map.count; i++) {
    add_mapping(given, settings, given->adapter_map.items[i]);
  }
  orlop_adapter *adapter;
  check(orlop_adapter_load(path, settings, &adapter));
  orlop_adapter_options_release(settings);
  return adapter;
}

static orlop_adapter *open_scaled(const options *given, const char *argument, double *scale) {
  char *path = split_scale(argument, scale);
  orlop_adapter *adapter = open_adapter(given, path);
  free(path);
  return adapter;
}

orlop_run_options *run_options(const options *given) {
  orlop_run_options *settings;
  check(orlop_run_options_create(&settings));
  check(orlop_run_options_set_timeout(settings, given->timeout));
  for (size_t i = 0; i < given->adapters.count; i++) {
    double scale;
    orlop_adapter *adapter = open_scaled(given, given->adapters.items[i], &scale);
    check(orlop_run_options_add_adapter(settings, adapter, scale));
    orlop_adapter_release(adapter);
  }
  return settings;
}

orlop_model *merge_adapters(orlop_model *model, const options *given, string_list arguments) {
  size_t count = arguments.count;
  if (count == 0) return model;
  orlop_adapter **adapters = (orlop_adapter **)allocate(count, sizeof(orlop_adapter *));
  double *scales = allocate(count, sizeof *scales);
  for (size_t i = 0; i < count; i++)
    adapters[i] = open_scaled(given, arguments.items[i], &scales[i]);
  orlop_model *merged;
  check(orlop_model_merge_adapters(model, (const orlop_adapter *const *)adapters, scales, count,
                                   &merged));
  for (size_t i = 0; i < count; i++) orlop_adapter_release(adapters[i]);
  free((void *)adapters);
  free(scales);
  orlop_model_release(model);
  return with_metadata_of_adapters(merged, arguments);
}
