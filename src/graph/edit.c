#include "graph/edit.h"

#include "base/memory.h"

int64_t ol_ir_version_for(int64_t opset) {
  /* The newest opset of each IR version, from the first with constants on. */
  static const int64_t newest_opsets[] = {9, 10, 11, 14, 18, 20, 22, 23, 24, 27};
  size_t later = 0;
  while (later < OL_COUNT(newest_opsets) && newest_opsets[later] < opset) later++;
  return OL_FIRST_IR_WITH_CONSTANTS + (int64_t)later;
}

void ol_value_forget_type(ol_value *value) {
  value->type = (ol_type){.rank = OL_UNKNOWN};
  value->dim_names = NULL;
  value->declaration = (ol_bytes){0};
}

static bool list_initializers_as_inputs(ol_graph *graph) {
  for (size_t i = 0; i < graph->initializers.count; i++) {
    ol_value *value = graph->initializers.items[i];
    if (value->is_input) continue;
    value->is_input = true;
    if (!OL_PUSH(&graph->arena, graph->inputs, value)) return false;
  }
  return true;
}

static ol_status forget_stale_types(ol_graph *graph, const ol_map *edited) {
  bool *stale = ol_alloc(graph->values.count, sizeof *stale);
  if (!stale) return ol_out_of_memory();
  for (size_t i = 0; i < graph->values.count; i++) {
    stale[i] = ol_map_get(edited, graph->values.items[i]->name) != NULL;
  }
  for (const ol_node *node = graph->first; node; node = node->next) {
    bool reads_stale = false;
    for (size_t i = 0; i < node->input_count; i++) {
      if (node->in[i] && stale[node->in[i]->id]) reads_stale = true;
    }
    for (size_t i = 0; i < node->output_count; i++) {
      ol_value *value = node->out[i];
      if (!value || !(reads_stale || stale[value->id])) continue;
      stale[value->id] = true;
      ol_value_forget_type(value);
    }
  }
  ol_free(stale);
  return NULL;
}

ol_status ol_model_finish_edit(ol_model *model, const ol_map *edited) {
  OL_TRY(ol_model_prune(model));
  if (model->ir_version < OL_FIRST_IR_WITH_CONSTANTS &&
      !list_initializers_as_inputs(model->graph)) {
    return ol_out_of_memory();
  }
  OL_TRY(ol_model_finish(model));
  return forget_stale_types(model->graph, edited);
}
