#include "api/plugin.h"

#include "api/arguments.h"
#include "onnx/load_options.h"
#include "ops/plugin/plugin.h"

static ol_status add_operator(orlop_plugin *plugin, const orlop_operator *given) {
  const size_t first_size = offsetof(orlop_operator, gradient) + sizeof given->gradient;
  orlop_operator copy;
  OL_TRY(ol_read_sized("orlop_operator", given, first_size, &copy, sizeof copy));
  return ol_plugin_add_operator(plugin, &copy);
}

static ol_status keep_unless(ol_status status, orlop_plugin *made, orlop_plugin **plugin) {
  if (status) ol_plugin_release(made);
  if (plugin) *plugin = status ? NULL : made;
  return status;
}

orlop_status *orlop_plugin_create(const orlop_operator *const *operators, size_t count,
                                  orlop_release_fn *release, void *context, orlop_plugin **plugin) {
  orlop_plugin *made;
  ol_status status = ol_plugin_create(release, context, &made);
  if (!status && !plugin) status = ol_null_argument(__func__, "plugin");
  for (size_t i = 0; !status && i < count; i++) {
    status = !operators      ? ol_null_argument(__func__, "operators")
             : !operators[i] ? ol_null_argument(__func__, "operators[i]")
                             : add_operator(made, operators[i]);
  }
  return keep_unless(status, made, plugin);
}

ol_status ol_plugin_from_library(ol_library *library, orlop_plugin_fn *list,
                                 orlop_plugin **plugin) {
  orlop_plugin *made;
  ol_status status = ol_plugin_create(ol_library_close, library, &made);
  for (size_t i = 0; !status; i++) {
    const orlop_operator *given = list(i);
    if (!given) break;
    status = add_operator(made, given);
  }
  return keep_unless(status, made, plugin);
}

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
