#include "adapters.h"

#include <stdlib.h>
#include <string.h>

#include "console.h"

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
