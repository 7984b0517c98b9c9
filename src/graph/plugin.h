/* A plug-in: a counted set of operator records, which is immutable once it is shared.
 *
 * A record may be the first member of a larger struct, which its hooks reach through the node's
 * `op`. A model holds its plug-ins, and so they outlive the working graphs that borrow from it. */
#ifndef OL_GRAPH_PLUGIN_H
#define OL_GRAPH_PLUGIN_H

#include "graph/model.h"
#include "graph/op.h"

struct orlop_plugin {
  atomic_size_t references;
  ol_arena arena; /* for the records, and what they point to */
  OL_LIST(const ol_op *) records;
  ol_cleanup cleanup; /* called with the last reference, before the arena is freed */

  /* Optional. Makes what its operators keep for one session or trainer of a runnable model. That
   * is released with them, even if this fails. See ol_call_plugin_state. */
  ol_status (*start)(const orlop_plugin *plugin, const ol_model *model, ol_cleanup *state);
};

/* An empty plug-in. `release` may be NULL; if memory runs out, it is called at once. */
ol_status ol_plugin_create(orlop_release_fn *release, void *context, orlop_plugin **plugin);

/* Adds a record that lives as long as the plug-in, and gives it a serial number. Where several
 * serve one name and version, the last is used. */
ol_status ol_plugin_add(orlop_plugin *plugin, ol_op *record);

/* Never 0, and never the same twice. For a record that no model names, such as a gradient's. */
uint64_t ol_new_record_serial(void);

orlop_plugin *ol_plugin_retain(const orlop_plugin *plugin);
void ol_plugin_release(orlop_plugin *plugin);

/* Gives an unfinished model a reference to each. Later ones go before earlier ones. */
ol_status ol_model_add_plugins(ol_model *model, orlop_plugin *const *plugins, size_t count);

/* The record that the model's plug-ins have for one of its nodes, or NULL. If the model imports no
 * version of the node's domain, the newest is meant. */
const ol_op *ol_plugin_record_of(const ol_model *model, const ol_node *node);

#endif
