#include "passes/subgraphs.h"

#include "passes/import.h"

bool ol_emit_subgraph(ol_builder *b, const ol_graph *subgraph, ol_value *const *in,
                      ol_value *const *node_inputs, ol_value **out) {
  ol_value **mapped = ol_builder_alloc(b, subgraph->values.count, sizeof(ol_value *));
  if (b->status) return false;
  for (size_t i = 0; i < subgraph->inputs.count; i++) mapped[subgraph->inputs.items[i]->id] = in[i];
  for (size_t i = 0; i < subgraph->captures.count; i++) {
    const ol_value *capture = subgraph->captures.items[i];
    mapped[capture->id] = node_inputs[capture->outer_input];
  }

  const ol_node *holder = b->origin;
  ol_values results = {subgraph->outputs.items, subgraph->outputs.count};
  bool complete = ol_import_stage(b, b->model, subgraph, results, mapped).count == 0 && !b->status;
  b->origin = holder;
  for (size_t i = 0; complete && i < results.count; i++) {
    out[i] = mapped[results.items[i]->id];
    complete = ol_is_typed(out[i]);
  }
  return complete;
}
