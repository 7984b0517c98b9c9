#include "graph/plugin.h"

#include "api/arguments.h"
#include "onnx/load_options.h"

void orlop_plugin_release(orlop_plugin *plugin) {
  ol_plugin_release(plugin);
}

orlop_status *orlop_load_options_add_plugin(orlop_load_options *options,
                                            const orlop_plugin *plugin) {
  OL_REQUIRE(options);
  OL_REQUIRE(plugin);
  if (!OL_PUSH(&options->arena, options->plugins, (orlop_plugin *)plugin)) {
    return ol_out_of_memory();
  }
  ol_plugin_retain(plugin);
  return NULL;
}
