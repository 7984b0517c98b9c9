#include "graph/plugin.h"

#include <string.h>

#include "base/memory.h"

ol_status ol_plugin_create(orlop_release_fn *release, void *context, orlop_plugin **plugin) {
  *plugin = ol_alloc(1, sizeof **plugin);
  if (!*plugin) {
    if (release) release(context);
    return ol_out_of_memory();
  }
  **plugin = (orlop_plugin){.references = 1, .cleanup = {release, context}};
  return NULL;
}

uint64_t ol_new_record_serial(void) {
  static _Atomic uint64_t last_serial;
  return atomic_fetch_add(&last_serial, 1) + 1;
}

ol_status ol_plugin_add(orlop_plugin *plugin, ol_op *record) {
  record->serial = ol_new_record_serial();
  return OL_PUSH(&plugin->arena, plugin->records, record) ? NULL : ol_out_of_memory();
}

orlop_plugin *ol_plugin_retain(const orlop_plugin *plugin) {
  orlop_plugin *shared = (orlop_plugin *)plugin;
  if (shared) atomic_fetch_add(&shared->references, 1);
  return shared;
}

void ol_plugin_release(orlop_plugin *plugin) {
  if (!plugin || atomic_fetch_sub(&plugin->references, 1) != 1) return;
  if (plugin->cleanup.release) plugin->cleanup.release(plugin->cleanup.context);
  ol_arena_release(&plugin->arena);
  ol_free(plugin);
}

ol_status ol_model_add_plugins(ol_model *model, orlop_plugin *const *plugins, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!OL_PUSH(&model->graph->arena, model->plugins, plugins[i])) return ol_out_of_memory();
    ol_plugin_retain(plugins[i]);
  }
  return NULL;
}

static const ol_op *find_record(const orlop_plugin *plugin, const ol_node *node, int64_t opset) {
  const ol_op *newest = NULL;
  for (size_t i = plugin->records.count; i-- > 0;) {
    const ol_op *op = plugin->records.items[i];
    if (strcmp(op->name, node->op_type) != 0) continue;
    if (strcmp(op->domain ? op->domain : "", node->domain) != 0) continue;
    if (opset == 0) {
      if (!newest || op->since > newest->since) newest = op;
    } else if (opset >= op->since && (op->until == 0 || opset <= op->until)) {
      return op;
    }
  }
  return newest;
}

const ol_op *ol_plugin_record_of(const ol_model *model, const ol_node *node) {
  for (size_t i = model->plugins.count; i-- > 0;) {
    const ol_op *op = find_record(model->plugins.items[i], node, ol_node_opset(model, node));
    if (op) return op;
  }
  return NULL;
}
